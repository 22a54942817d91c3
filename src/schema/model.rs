//! The shape of a Rust type, read from the JSON Schema that `schemars` derives for it.

use std::collections::BTreeMap;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

use crate::units::{GoDuration, is_zero};

/// The marks that are true or false, and those that hold text. `choices` holds a list.
const SWITCHES: &str =
    "alwaysOutput autoName computed inputType nanoseconds noOutput replace secret volatile writeOnly";
const TEXTS: &str = "deprecated named nomad since typeName";

/// The keywords of JSON Schema that `schemars` writes by itself.
const KEYWORDS: &str = "$defs $ref $schema additionalProperties allOf anyOf const default description enum format items \
    maxItems maximum minItems minimum oneOf pattern patternProperties prefixItems properties required title type \
    unevaluatedProperties uniqueItems";

/// What a resource or a function takes and gives.
pub struct Signature {
    pub token: &'static str,
    pub inputs: Record,
    /// Only what comes on top of the inputs, which are always repeated.
    pub outputs: Record,
}

#[derive(Debug, Default)]
pub struct Record {
    pub description: String,
    pub deprecated: Option<String>,
    pub fields: BTreeMap<String, Field>,
}

#[derive(Debug, Default)]
pub enum Type {
    #[default]
    Any,
    Boolean,
    Integer,
    Number,
    String,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Record(Record),
    /// One of the [`NamedTypes`]. Whoever declares it checks its values, which pass through here as plain JSON.
    Named(String),
}

/// Types that stand in many places under one name. Only the package schema and the reference need them.
pub type NamedTypes = BTreeMap<String, Record>;

/// The marks are explained in the module's documentation.
#[derive(Debug, Default)]
pub struct Field {
    pub kind: Type,
    pub description: String,
    /// Whether a program must give it.
    pub required: bool,
    /// Whether it is an `Option` of a scalar or a collection.
    pub nullable: bool,
    pub default: Option<Value>,
    pub secret: bool,
    pub replace: bool,
    pub computed: bool,
    pub auto_name: bool,
    pub always_output: bool,
    pub no_output: bool,
    pub write_only: bool,
    pub volatile: bool,
    pub deprecated: Option<String>,
    pub input_type: bool,
    pub type_name: Option<String>,
    pub nomad: Option<String>,
    pub is_duration: bool,
    pub nanoseconds: bool,
    pub since: Option<String>,
    pub choices: Vec<Value>,
    /// The values of an enum that the SDKs offer beside plain text.
    pub known_values: Vec<String>,
}

impl Signature {
    pub fn of<Inputs: JsonSchema, Outputs: JsonSchema>(token: &'static str) -> Self {
        Self { token, inputs: Record::of::<Inputs>(), outputs: Record::of::<Outputs>() }
    }

    /// The last part of the token, such as `AclPolicy`.
    pub fn name(&self) -> &'static str {
        self.token.rsplit(':').next().unwrap_or(self.token)
    }
}

impl Record {
    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
        Self::parse(settings.into_generator().into_root_schema_for::<T>().as_value())
    }

    /// The fields that programs and SDKs know of.
    pub fn public(&self) -> impl Iterator<Item = (&str, &Field)> {
        self.fields.iter().map(|(name, field)| (name.as_str(), field)).filter(|(name, _)| !name.starts_with("__"))
    }

    /// The names of the fields that we keep for ourselves.
    pub fn hidden(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().map(String::as_str).filter(|name| name.starts_with("__"))
    }

    fn parse(schema: &Value) -> Self {
        debug_assert_eq!(stray_mark(schema), None, "a struct has a mark that is misspelt or has the wrong type");
        let required = |name: &str| list(schema, "required").iter().any(|entry| entry == name);
        let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        let field = |(name, field): (&String, &Value)| {
            let mut field = Field::parse(field, required(name));
            field.volatile |= schema.get("volatile").is_some();
            (name.clone(), field)
        };
        Self {
            description: text(schema, "description").unwrap_or_default(),
            deprecated: text(schema, "deprecated"),
            fields: properties.map(field).collect(),
        }
    }
}

impl Field {
    fn parse(schema: &Value, required: bool) -> Self {
        debug_assert_eq!(stray_mark(schema), None, "a field has a mark that is misspelt or has the wrong type");
        let mark = |name: &str| schema.get(name).is_some_and(|value| value == true);
        let is_worth_filling = |default: &&Value| default.is_boolean() || default.is_number() || !is_zero(default);
        Self {
            kind: Type::parse(schema),
            description: text(schema, "description").unwrap_or_default(),
            required: required && !mark("autoName"),
            nullable: list(schema, "type").iter().any(|name| name == "null"),
            default: schema.get("default").filter(is_worth_filling).cloned(),
            secret: mark("secret"),
            replace: mark("replace"),
            computed: mark("computed"),
            auto_name: mark("autoName"),
            always_output: mark("alwaysOutput"),
            no_output: mark("noOutput"),
            write_only: mark("writeOnly"),
            volatile: mark("volatile"),
            deprecated: text(schema, "deprecated"),
            input_type: mark("inputType"),
            type_name: text(schema, "typeName"),
            nomad: text(schema, "nomad"),
            is_duration: schema.get("format").is_some_and(|format| format == GoDuration::FORMAT),
            nanoseconds: mark("nanoseconds"),
            since: text(schema, "since"),
            choices: list(schema, "choices").to_vec(),
            known_values: Vec::new(),
        }
    }
}

impl Type {
    fn parse(schema: &Value) -> Self {
        if let Some(name) = text(schema, "named") {
            return Self::Named(name);
        }
        // An `Option` adds null to the type or to its variants, and the variants of an enum all have one type.
        let mut variants = list(schema, "anyOf").iter().chain(list(schema, "oneOf"));
        if let Some(variant) = variants.find(|variant| variant.get("type").is_none_or(|name| name != "null")) {
            return Self::parse(variant);
        }
        let names = schema.get("type").into_iter().chain(list(schema, "type"));
        let element = |key: &str| Box::new(schema.get(key).map_or(Self::Any, Self::parse));
        match names.filter_map(Value::as_str).find(|name| *name != "null") {
            Some("boolean") => Self::Boolean,
            Some("integer") => Self::Integer,
            Some("number") => Self::Number,
            Some("string") => Self::String,
            Some("array") if schema.get("uniqueItems").is_some() => Self::Set(element("items")),
            Some("array") => Self::List(element("items")),
            Some("object") if schema.get("properties").is_some() => Self::Record(Record::parse(schema)),
            Some("object") => Self::Map(element("additionalProperties")),
            _ => Self::Any,
        }
    }
}

/// A mark that nothing reads. It is a fault in our own types, so any test that loads the package's schema fails on it.
fn stray_mark(schema: &Value) -> Option<&str> {
    let is_read = |name: &str, value: &Value| {
        let is_in = |words: &str| words.split(' ').any(|word| word == name);
        is_in(KEYWORDS)
            || (value.is_boolean() && is_in(SWITCHES))
            || (value.is_string() && is_in(TEXTS))
            || (value.is_array() && name == "choices")
    };
    schema.as_object()?.iter().find(|(name, value)| !is_read(name, value)).map(|(name, _)| name.as_str())
}

fn list<'a>(schema: &'a Value, key: &str) -> &'a [Value] {
    schema.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn text(schema: &Value, key: &str) -> Option<String> {
    schema.get(key).and_then(Value::as_str).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mark_counts_only_with_its_own_name_and_type() {
        for (schema, want) in [
            (json!({ "type": "string", "replace": true, "since": "1.6", "choices": ["a"] }), None),
            (json!({ "type": "string", "replce": true }), Some("replce")),
            (json!({ "secret": "true" }), Some("secret")),
            (json!({ "since": 1.6 }), Some("since")),
        ] {
            assert_eq!(stray_mark(&schema), want, "{schema}");
        }
    }

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic(expected = "replce")]
    fn a_misspelt_mark_fails_whatever_test_loads_its_type() {
        Record::parse(&json!({ "properties": { "name": { "type": "string", "replce": true } } }));
    }
}
