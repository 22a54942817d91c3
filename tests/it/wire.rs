//! Holds `proto/` against the descriptors in Pulumi's Python SDK.

use std::process::Command;

use prost::Message;
use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorSet};

use crate::support::tools;

const DUMP_DESCRIPTORS: &str = "
import sys
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from pulumi.runtime.proto import engine_pb2, plugin_pb2, provider_pb2

files = FileDescriptorSet()
for module in (engine_pb2, plugin_pb2, provider_pb2):
    module.DESCRIPTOR.CopyToProto(files.file.add())
sys.stdout.buffer.write(files.SerializeToString())
";

#[test]
fn every_declaration_of_ours_is_one_of_pulumis() {
    let dump = Command::new(tools::python()).args(["-c", DUMP_DESCRIPTORS]).output().unwrap();
    assert!(dump.status.success(), "{}", String::from_utf8_lossy(&dump.stderr));
    let theirs = declarations(&dump.stdout);

    let mut ours = declarations(include_bytes!(concat!(env!("OUT_DIR"), "/pulumirpc.bin")));
    assert!(ours.contains(&"DiffRequest.ignoreChanges = 5: Repeated String ".to_owned()), "{ours:#?}");
    ours.retain(|declaration| !theirs.contains(declaration));
    assert!(ours.is_empty(), "Pulumi has none of {ours:#?}");
}

/// One line for each method, field and enum value of `pulumirpc`, with all that the wire depends on.
fn declarations(descriptors: &[u8]) -> Vec<String> {
    let mut lines = Vec::new();
    for file in FileDescriptorSet::decode(descriptors).unwrap().file.iter().filter(|file| file.package() == "pulumirpc")
    {
        for service in &file.service {
            lines.extend(service.method.iter().map(|method| {
                let streams = (method.client_streaming(), method.server_streaming());
                let (input, output) = (method.input_type(), method.output_type());
                format!("{}.{}({input}) -> {output}, streams {streams:?}", service.name(), method.name())
            }));
        }
        add_types("", &file.message_type, &file.enum_type, &mut lines);
    }
    lines
}

fn add_types(scope: &str, messages: &[DescriptorProto], enums: &[EnumDescriptorProto], lines: &mut Vec<String>) {
    for message in messages {
        let scope = format!("{scope}{}.", message.name());
        lines.extend(message.field.iter().map(|field| {
            let (label, kind) = (field.label(), field.r#type());
            format!("{scope}{} = {}: {label:?} {kind:?} {}", field.name(), field.number(), field.type_name())
        }));
        add_types(&scope, &message.nested_type, &message.enum_type, lines);
    }
    for choice in enums {
        let values = choice.value.iter();
        lines.extend(values.map(|value| format!("{scope}{}.{} = {}", choice.name(), value.name(), value.number())));
    }
}
