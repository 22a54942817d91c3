//! Writes the generated pages of `docs/reference/` from the schema's types. It is compiled for tests alone.

use std::{collections::BTreeMap, env, fs, path::Path};

use crate::{
    provider::{Catalog, Options},
    schema::{Field, NamedTypes, Record, Signature, Type},
};

const NOTICE: &str = "<!-- Generated from the doc comments in src/ by `make schema`. -->\n\n";

const TOPICS: &str = "\
- [Commands](commands.md), and the supported versions
- [Configuration](configuration.md), and [the provider's options](provider.md)
- [Permissions](permissions.md)
- [Jobspecs](jobspecs.md) and [typed jobs](typed-jobs.md)
- [Differences from the official provider](official-provider.md)
- [Troubleshooting](troubleshooting.md)
- [Performance](performance.md)
";

const LEGEND: &str = "\
Names are spelt as in TypeScript and YAML. Python has them in snake_case, and Go with a capital. `a[].b` is the field `b`
of each element of the list `a`. The order of a set never matters.

| Note | Meaning |
| --- | --- |
| required | The program must give it, or for a nested field, must give it if it gives the object |
| replaces | A change replaces the resource |
| computed | Nomad chooses it when it is left out |
| secret | Always stored encrypted |
";

#[test]
fn the_checked_in_reference_is_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference");
    let wanted = pages(&super::catalog());
    let read =
        |entry: fs::DirEntry| (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap());
    let generated = || -> BTreeMap<_, _> {
        fs::read_dir(&folder).unwrap().flatten().map(read).filter(|(_, text)| text.starts_with(NOTICE)).collect()
    };
    if env::var_os("UPDATE_SCHEMA").is_some() {
        generated().keys().for_each(|name| fs::remove_file(folder.join(name)).unwrap());
        wanted.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    }
    assert!(generated() == wanted, "docs/reference/ is stale: run `make schema`");
}

fn pages(catalog: &Catalog) -> BTreeMap<String, String> {
    let resources: Vec<_> = catalog.resources.iter().map(|resource| resource.signature()).collect();
    let functions: Vec<_> = catalog.functions.iter().map(|function| function.signature()).collect();

    let mut pages: BTreeMap<_, _> = resources.iter().map(|it| (format!("{}.md", it.name()), resource(it))).collect();
    let sections: String = functions.iter().map(|it| function(it)).collect();
    let about = "Each result repeats the arguments, and has a string `id`. It is secret as a whole if an argument is.";
    pages.insert("functions.md".into(), format!("# Functions\n\n{about}\n{sections}"));
    let about = "[Configuration](configuration.md) explains how to set these, and how they work together.";
    pages
        .insert("provider.md".into(), format!("# Provider\n\n{about}\n{}", inputs("Option", &Record::of::<Options>())));
    pages.insert("JobSpec.md".into(), named_types(&(catalog.named_types)()));
    let index = format!(
        "# Reference\n\n{TOPICS}{}{}\n## Reading the tables\n\n{LEGEND}",
        contents("Resource", &resources, |name| format!("{name}.md")),
        contents("Function", &functions, |name| format!("functions.md#{}", name.to_lowercase())),
    );
    pages.insert("README.md".into(), index);
    pages.into_iter().map(|(name, text)| (name, format!("{NOTICE}{text}"))).collect()
}

fn contents(kind: &str, signatures: &[&Signature], link: impl Fn(&str) -> String) -> String {
    let row = |signature: &&Signature| {
        let text = cell(signature.inputs.description.split("\n\n").next().unwrap_or_default());
        let sentence = text.split_inclusive(". ").next().unwrap_or_default().trim_end();
        let mark = if signature.inputs.deprecated.is_some() { " Deprecated." } else { "" };
        format!("| [{0}]({1}) | {sentence}{mark} |\n", signature.name(), link(signature.name()))
    };
    format!("\n| {kind} | Summary |\n| --- | --- |\n{}", signatures.iter().map(row).collect::<String>())
}

fn resource(signature: &Signature) -> String {
    let Signature { token, inputs: record, .. } = signature;
    let deprecation = record.deprecated.as_ref().map(|text| format!("**Deprecated.** {text}\n\n")).unwrap_or_default();
    let (inputs, outputs) = (inputs("Input", record), outputs("Output", &signature.outputs));
    let besides = if outputs.is_empty() { "" } else { "\n## Outputs\n\nBesides `id` and the inputs:\n" };
    let (name, about) = (signature.name(), &record.description);
    format!("# {name}\n\n`{token}`\n\n{deprecation}{about}\n\n## Inputs\n{inputs}{besides}{outputs}")
}

fn named_types(types: &NamedTypes) -> String {
    let section = |(name, record): (&String, &Record)| {
        format!("\n## {name}\n\n{}\n{}", record.description, inputs("Field", record))
    };
    let about = "The types of a [Job](Job.md)'s `spec`. [Typed jobs](typed-jobs.md) explains how to use them.";
    format!("# Typed job reference\n\n{about}\n{}", types.iter().map(section).collect::<String>())
}

fn function(signature: &Signature) -> String {
    let (arguments, results) = (inputs("Argument", &signature.inputs), outputs("Result", &signature.outputs));
    format!("\n## {}\n\n{}\n{arguments}{results}", signature.name(), signature.inputs.description)
}

fn inputs(kind: &str, record: &Record) -> String {
    let row = |(path, field): &(String, &Field)| {
        let marks = [
            (field.required, "required"),
            (field.replace, "replaces"),
            (field.computed, "computed"),
            (field.secret, "secret"),
        ];
        let marks = marks.into_iter().filter(|(is_set, _)| *is_set).map(|(_, mark)| mark.to_owned());
        let notes: Vec<_> = marks.chain(field.default.iter().map(|value| format!("default `{value}`"))).collect();
        let kind = match field.known_values.as_slice() {
            [] => type_name(&field.kind),
            values => format!("string, or the enum of `{}`", values.join("`, `")),
        };
        format!("| `{path}` | {kind} | {} | {} |\n", notes.join(", "), description(field))
    };
    table(&[kind, "Type", "Notes", "Description"], flattened(record, "").iter().map(row).collect())
}

fn outputs(kind: &str, record: &Record) -> String {
    let row = |(path, field): &(String, &Field)| {
        let secret = if field.secret { ", secret" } else { "" };
        format!("| `{path}` | {}{secret} | {} |\n", type_name(&field.kind), description(field))
    };
    table(
        &[kind, "Type", "Description"],
        flattened(record, "").iter().filter(|(path, _)| path != "id").map(row).collect(),
    )
}

fn table(headings: &[&str], rows: String) -> String {
    if rows.is_empty() {
        return rows;
    }
    format!("\n| {} |\n|{}\n{rows}", headings.join(" | "), " --- |".repeat(headings.len()))
}

/// Every field under its path, each followed by those nested in it.
fn flattened<'a>(record: &'a Record, prefix: &str) -> Vec<(String, &'a Field)> {
    let mut fields = Vec::new();
    for (name, field) in record.public() {
        let (mut kind, mut path) = (&field.kind, format!("{prefix}{name}"));
        fields.push((path.clone(), field));
        while let Type::List(item) | Type::Set(item) = kind {
            (kind, path) = (item, path + "[]");
        }
        if let Type::Record(nested) = kind {
            fields.extend(flattened(nested, &format!("{path}.")));
        }
    }
    fields
}

fn type_name(kind: &Type) -> String {
    match kind {
        Type::Any => "any".into(),
        Type::Boolean => "boolean".into(),
        Type::Integer => "integer".into(),
        Type::Number => "number".into(),
        Type::String => "string".into(),
        Type::Record(_) => "object".into(),
        Type::Named(name) => format!("[{name}](JobSpec.md#{})", name.to_lowercase()),
        Type::List(item) => format!("list of {}", type_name(item)),
        Type::Set(item) => format!("set of {}", type_name(item)),
        Type::Map(item) => format!("map of {}", type_name(item)),
    }
}

fn description(field: &Field) -> String {
    let deprecation = field.deprecated.as_ref().map(|text| format!(" **Deprecated.** {text}")).unwrap_or_default();
    let needs = field.since.as_ref().map(|release| format!(" Needs Nomad {release}.")).unwrap_or_default();
    cell(&format!("{}{needs}{deprecation}", field.description))
}

fn cell(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")
}
