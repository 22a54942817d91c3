//! Translates the types into Pulumi's package schema.

use serde_json::{Value, json};

use super::{Field, NamedTypes, Record, Signature, Type, capitalized, singular};
use crate::{property::Object, units::is_zero};

/// The token of the provider's one method.
pub const TERRAFORM_CONFIG: &str = "pulumi:providers:nomad/terraformConfig";

/// Where a nested type stands. That decides its token, and which of its fields the SDKs treat as always present.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Config,
    Provider,
    Input,
    Output,
    Result,
}

pub fn package(options: &Record, resources: &[&Signature], functions: &[&Signature], named: &NamedTypes) -> Value {
    let mut types = Types::default();
    for (name, record) in named {
        let token = types.define(record, name, Side::Input);
        let definition = types.0.get_mut(&token).and_then(Value::as_object_mut);
        definition.into_iter().for_each(|it| drop(it.insert("description".into(), record.description.as_str().into())));
    }
    let variables = types.properties(options, "", Side::Config);
    let options = types.properties(options, "Provider", Side::Provider);
    let resources: Object = resources.iter().map(|it| (it.token.to_owned(), types.resource(it))).collect();
    let mut functions: Object = functions.iter().map(|it| (it.token.to_owned(), types.function(it))).collect();
    functions.insert(TERRAFORM_CONFIG.into(), terraform_config());

    json!({
        "name": "nomad",
        "displayName": "HashiCorp Nomad",
        "version": crate::version::PACKAGE_VERSION,
        "description": env!("CARGO_PKG_DESCRIPTION"),
        "license": env!("CARGO_PKG_LICENSE"),
        "keywords": ["pulumi", "nomad", "category/cloud", "kind/native"],
        "meta": { "moduleFormat": "(.*)(?:/[^/]*)" },
        "language": languages(),
        "config": { "variables": variables },
        "provider": {
            "description": "A connection to one Nomad cluster. Resources that name no provider use the stack's `nomad:` configuration.",
            "inputProperties": options,
            "properties": options,
            "methods": { "terraformConfig": TERRAFORM_CONFIG },
        },
        "resources": resources,
        "functions": functions,
        "types": types.0,
    })
}

/// These keep generated SDKs at the import paths, and with the names, that existing programs use.
fn languages() -> Value {
    json!({
        "csharp": { "compatibility": "tfbridge20", "packageReferences": { "Pulumi": "3.*" }, "respectSchemaVersion": true },
        "go": {
            "importBasePath": "github.com/pulumi/pulumi-nomad/sdk/v2/go/nomad",
            "generateExtraInputTypes": true,
            "generateResourceContainerTypes": true,
            "respectSchemaVersion": true,
        },
        "nodejs": { "compatibility": "tfbridge20", "disableUnionOutputTypes": true, "respectSchemaVersion": true },
        "python": { "compatibility": "tfbridge20", "pyproject": { "enabled": true }, "respectSchemaVersion": true },
    })
}

fn terraform_config() -> Value {
    json!({
        "description": "Gives the provider's configuration under Terraform's option names, to hand to a Terraform module. Every value is secret.",
        "inputs": {
            "type": "object",
            // No SDK shows this input. Pulumi respells `#/provider` for a language host, which then warns of that spelling.
            "properties": { "__self__": { "$ref": "pulumi.json#/Any", "description": "The provider." } },
            "required": ["__self__"],
        },
        "outputs": {
            "type": "object",
            "properties": {
                "result": {
                    "type": "object",
                    "additionalProperties": { "$ref": "pulumi.json#/Any" },
                    "description": "The options, keyed in snake_case.",
                },
            },
            "required": ["result"],
        },
    })
}

/// Collects nested types as they are met. One Rust type may stand under several tokens.
#[derive(Default)]
struct Types(Object);

impl Types {
    fn resource(&mut self, signature: &Signature) -> Value {
        let Signature { inputs, outputs, .. } = signature;
        let name = signature.name();
        let input_properties = self.properties(inputs, name, Side::Input);
        let mut state = self.properties(outputs, name, Side::Output);
        state.extend(input_properties.clone());
        let mut properties = state.clone();
        properties.retain(|name, _| inputs.fields.get(name).is_none_or(|input| !input.no_output));
        for property in properties.values_mut().filter_map(Value::as_object_mut) {
            property.remove("willReplaceOnChanges");
        }
        let mut required = [names(inputs, is_always_set), names(outputs, |_| true)].concat();
        required.sort_unstable();
        without_empties(json!({
            "description": inputs.description,
            "deprecationMessage": inputs.deprecated,
            "inputProperties": input_properties,
            "requiredInputs": names(inputs, |field| field.required),
            "properties": properties,
            "required": required,
            "stateInputs": { "type": "object", "description": "What is known of an existing object that is looked up by its ID.", "properties": state },
        }))
    }

    fn function(&mut self, signature: &Signature) -> Value {
        let Signature { inputs, outputs, .. } = signature;
        let name = signature.name();
        let arguments = self.properties(inputs, name, Side::Input);
        let mut results = arguments.clone();
        results.extend(self.properties(outputs, name, Side::Result));
        let mut required = [names(inputs, is_always_set), names(outputs, |_| true)].concat();
        required.sort_unstable();
        required.dedup();
        let takes =
            json!({ "type": "object", "properties": arguments, "required": names(inputs, |field| field.required) });
        without_empties(json!({
            "description": inputs.description,
            "deprecationMessage": inputs.deprecated,
            "inputs": (!arguments.is_empty()).then(|| without_empties(takes)),
            "outputs": { "type": "object", "properties": results, "required": required },
        }))
    }

    fn properties(&mut self, record: &Record, owner: &str, side: Side) -> Object {
        let property = |(name, field): (&str, &Field)| {
            let needs = field.since.iter().map(|release| format!(" Needs Nomad {release}.")).collect::<String>();
            let marks = json!({
                "description": format!("{}{needs}", field.description),
                "deprecationMessage": field.deprecated,
                "secret": field.secret,
                "willReplaceOnChanges": field.replace,
            });
            let side = if field.input_type { Side::Input } else { side };
            let type_name = type_name(owner, name, field, side);
            let mut property = self.reference(&field.kind, &type_name, side);
            if !field.known_values.is_empty() {
                property.insert("oneOf".into(), json!([{ "type": "string" }, self.define_enum(field, &type_name)]));
            }
            property.extend(without_empties(marks).as_object().cloned().unwrap_or_default());
            (name.to_owned(), property.into())
        };
        record.public().map(property).collect()
    }

    fn reference(&mut self, kind: &Type, name: &str, side: Side) -> Object {
        let reference = match kind {
            Type::Any => json!({ "$ref": "pulumi.json#/Any" }),
            Type::Boolean => json!({ "type": "boolean" }),
            Type::Integer => json!({ "type": "integer" }),
            Type::Number => json!({ "type": "number" }),
            Type::String => json!({ "type": "string" }),
            Type::List(item) | Type::Set(item) => json!({ "type": "array", "items": self.reference(item, name, side) }),
            Type::Map(item) => json!({ "type": "object", "additionalProperties": self.reference(item, name, side) }),
            Type::Named(name) => json!({ "$ref": format!("#/types/nomad:index/{name}:{name}") }),
            Type::Record(record) => json!({ "$ref": format!("#/types/{}", self.define(record, name, side)) }),
        };
        reference.as_object().cloned().unwrap_or_default()
    }

    /// It stands in a union with plain text, so that every SDK still takes a string, also one that only a newer Nomad knows.
    fn define_enum(&mut self, field: &Field, name: &str) -> Value {
        let members = field.known_values.iter().map(|value| json!({ "name": member_name(value), "value": value }));
        let token = format!("nomad:index/{name}:{name}");
        let definition =
            json!({ "type": "string", "description": field.description, "enum": Value::from_iter(members) });
        self.0.insert(token.clone(), definition);
        json!({ "$ref": format!("#/types/{token}") })
    }

    fn define(&mut self, record: &Record, name: &str, side: Side) -> String {
        let (given, always_set, all) =
            (names(record, |it| it.required), names(record, is_always_set), names(record, |_| true));
        let (required, nodejs) = match side {
            Side::Config => (given, Some(json!({ "requiredInputs": [] }))),
            Side::Provider => (given, Some(json!({ "requiredOutputs": [] }))),
            Side::Input if given == always_set => (given, None),
            Side::Input => (given, Some(json!({ "requiredOutputs": always_set }))),
            Side::Output => (Vec::new(), Some(json!({ "requiredOutputs": all }))),
            Side::Result if record.public().all(|(_, field)| field.nullable) => (given, None),
            Side::Result => (all, Some(json!({ "requiredInputs": [] }))),
        };
        let definition = without_empties(json!({
            "type": "object",
            "properties": self.properties(record, name, side),
            "required": required,
            "language": nodejs.map(|nodejs| json!({ "nodejs": nodejs })),
        }));
        let token = format!("nomad:{}/{name}:{name}", if side == Side::Config { "config" } else { "index" });
        self.0.insert(token.clone(), definition);
        token
    }
}

/// The name of an enum's value in the SDKs: `fail_all` is `FailAll`, and `>=` is `AtLeast`.
fn member_name(value: &str) -> String {
    let words = match value {
        "=" => "equal",
        "!=" => "not_equal",
        ">" => "greater",
        ">=" => "at_least",
        "<" => "less",
        "<=" => "at_most",
        words => words,
    };
    words.to_lowercase().split(['_', '-']).map(capitalized).collect()
}

fn is_always_set(field: &Field) -> bool {
    // The servers of Nomad 1 have nothing to fill such a field with.
    let needs_nomad_2 = field.since.as_ref().is_some_and(|release| release.starts_with("2."));
    field.required || (field.computed && !needs_nomad_2) || field.auto_name || field.always_output
}

fn names(record: &Record, keep: fn(&Field) -> bool) -> Vec<&str> {
    record.public().filter(|(_, field)| keep(field)).map(|(name, _)| name).collect()
}

/// The owner's name and then the field's, in the singular for a list: `taskGroups` of `Job` holds `JobTaskGroup`s.
fn type_name(owner: &str, name: &str, field: &Field, side: Side) -> String {
    if side == Side::Config {
        return name.to_owned();
    }
    if let Some(given) = &field.type_name {
        return format!("{owner}{given}");
    }
    let name = if matches!(field.kind, Type::List(_) | Type::Set(_)) { singular(name) } else { name.to_owned() };
    format!("{owner}{}", capitalized(&name))
}

fn without_empties(mut value: Value) -> Value {
    if let Some(members) = value.as_object_mut() {
        members.retain(|_, member| !is_zero(member));
    }
    value
}
