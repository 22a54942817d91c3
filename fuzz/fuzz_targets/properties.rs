//! The input is a `google.protobuf.Struct`, or the JSON of one, which a fuzzer finds easier to nest.

#![no_main]

use pulumi_resource_nomad::grpc::decode_properties;
use pulumi_resource_nomad::property::Properties;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let from_json = || serde_json::from_slice(bytes).ok().map(Properties::from_wire);
    let Some(properties) = from_json().or_else(|| decode_properties(bytes)) else { return };
    properties.secret_texts(|_| true);

    let again = Properties::from_wire(properties.clone().into_wire());
    assert!(again == properties, "a value or a mark was lost on the way out and back in");

    let mut outputs = Properties::from(properties.values.clone());
    outputs.inherit_secrets(&properties);
    let outputs = Properties::from_wire(outputs.into_wire());
    for key in properties.values.keys() {
        assert_eq!(outputs.is_secret(key), properties.is_secret(key));
    }
});
