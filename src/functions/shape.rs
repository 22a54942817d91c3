//! Brings Nomad's replies into the shapes of results.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{error::Result, schema::from_nomad};

/// [`from_nomad`] for each item, with the type looked at only once.
pub fn each<T: DeserializeOwned + JsonSchema>(items: Vec<Value>) -> Result<Vec<T>> {
    #[derive(Deserialize, JsonSchema)]
    struct List<T> {
        items: Vec<T>,
    }
    Ok(from_nomad::<List<T>>(&Value::from_iter([("items", items)]))?.items)
}

/// Replaces a member with what `change` makes of it. One that is missing counts as null.
pub fn rewrite(document: &mut Value, key: &str, change: impl FnOnce(Value) -> Value) {
    if let Some(members) = document.as_object_mut() {
        let member = members.entry(key).or_insert(Value::Null);
        *member = change(member.take());
    }
}

/// A map of objects as a list in the order of its keys, each key becoming its object's `Name`.
pub fn named(map: Value) -> Value {
    let Value::Object(members) = map else { return json!([]) };
    let with_name = |(name, mut member): (String, Value)| {
        rewrite(&mut member, "Name", |_| name.into());
        member
    };
    members.into_iter().filter(|(_, member)| member.is_object()).map(with_name).collect()
}

/// Each item as a map of strings. `fields` pairs each key with Nomad's name for it.
pub fn string_maps(items: &[Value], fields: &[(&str, &str)]) -> Vec<BTreeMap<String, String>> {
    let spell = |value: Option<&Value>| match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    };
    let map = |item: &Value| fields.iter().map(|(key, name)| ((*key).to_owned(), spell(item.get(name)))).collect();
    items.iter().map(map).collect()
}

/// Compact JSON with sorted keys, spelt as Go spells it, so that text from the official plugin compares equal.
pub fn go_json(mut value: Value) -> String {
    fn drop_zero_fractions(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
            Value::Object(members) => members.values_mut().for_each(drop_zero_fractions),
            Value::Number(number) if number.is_f64() => {
                if let Some(whole) = number.as_f64().and_then(|float| float.to_string().parse::<i64>().ok()) {
                    *value = whole.into();
                }
            }
            _ => {}
        }
    }
    drop_zero_fractions(&mut value);
    let escape = |text: String, letter: char| text.replace(letter, &format!("\\u{:04x}", u32::from(letter)));
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(value.to_string(), escape)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_spelt_as_in_go() {
        let value = json!({ "b": [70.0, 0.5, null], "a": "x > 1 && y" });
        assert_eq!(go_json(value), r#"{"a":"x \u003e 1 \u0026\u0026 y","b":[70,0.5,null]}"#);
        assert_eq!(go_json(Value::Null), "null");
    }

    #[test]
    fn a_map_becomes_a_sorted_list() {
        let map = json!({ "b": { "On": true }, "a": {}, "gone": null });
        assert_eq!(named(map), json!([{ "Name": "a" }, { "Name": "b", "On": true }]));
        assert_eq!(named(Value::Null), json!([]));
    }
}
