//! The package schema: held against the official package's, and against Pulumi's own checks.

use std::{collections::BTreeMap, fs, sync::LazyLock};

use serde_json::Value;

use crate::support::{Stack, data};

static OURS: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(&pulumi_resource_nomad::package::catalog().schema()).unwrap());

/// The sections whose entries are named by a token.
const SECTIONS: [&str; 3] = ["resources", "functions", "types"];

/// The properties that we have and the official 2.6.1 has not, by their owner. Some are our own, and the rest are
/// inputs of older official releases, which programs may still pass.
const ADDITIONS: &[(&str, &[&str])] = &[
    ("config", &["adoptExisting", "onDrift", "includeParsedJob", "failureLogLines", "consulToken", "vaultToken"]),
    ("provider", &["adoptExisting", "onDrift", "includeParsedJob", "failureLogLines", "consulToken", "vaultToken"]),
    (
        "nomad:index/job:Job",
        &["spec", "namespace", "preserveResources", "restartTriggers", "hcl1", "consulToken", "vaultToken"],
    ),
    ("nomad:index/namespace:Namespace", &["requiredExtraClaims", "optionalExtraClaims"]),
    ("nomad:index/schedulerConfig:SchedulerConfig", &["nodeLimitForFeasibilityChecks"]),
    ("nomad:index/JobHcl2:JobHcl2", &["varFiles", "baseDir", "enabled"]),
    ("nomad:index/variable:Variable", &["modifyIndex"]),
    ("nomad:index/csiVolume:CsiVolume", &["secretsWo", "secretsWoVersion"]),
    ("nomad:index/CsiVolumeMountOptions:CsiVolumeMountOptions", &["mountFlagsWo", "mountFlagsWoVersion"]),
    ("nomad:index/csiVolumeRegistration:CsiVolumeRegistration", &["secretsWo", "secretsWoVersion"]),
    (
        "nomad:index/CsiVolumeRegistrationMountOptions:CsiVolumeRegistrationMountOptions",
        &["mountFlagsWo", "mountFlagsWoVersion"],
    ),
    ("nomad:index/externalVolume:ExternalVolume", &["secretsWo", "secretsWoVersion"]),
    ("nomad:index/ExternalVolumeMountOptions:ExternalVolumeMountOptions", &["mountFlagsWo", "mountFlagsWoVersion"]),
    ("nomad:index/volume:Volume", &["secretsWo", "secretsWoVersion"]),
    ("nomad:index/VolumeMountOptions:VolumeMountOptions", &["mountFlagsWo", "mountFlagsWoVersion"]),
];

/// What a package says about itself and its build, two values that no SDK shows, and the one input that
/// we no longer require.
const OWN_BUSINESS: [&str; 9] = [
    "description",
    "displayName",
    "keywords",
    "license",
    "version",
    "language nodejs devDependencies",
    "functions pulumi:providers:nomad/terraformConfig inputs type",
    "functions pulumi:providers:nomad/terraformConfig inputs properties __self__",
    "resources nomad:index/job:Job requiredInputs jobspec",
];

#[test]
#[cfg_attr(not(test_data), ignore = "needs NOMAD_TEST_DATA")]
fn all_that_we_declare_is_as_in_the_official_package() {
    let mut official = official();
    // The next test finds what is missing as a whole. A missing type shows here, in the property that refers to it.
    for section in SECTIONS {
        official[section].as_object_mut().unwrap().retain(|token, _| OURS[section].get(token).is_some());
    }
    // A resource, function or type that is ours alone changes no program.
    let mut shared = OURS.clone();
    for section in SECTIONS {
        shared[section].as_object_mut().unwrap().retain(|token, _| official[section].get(token).is_some());
    }
    let (ours, theirs) = (facts(&shared), facts(&official));

    let mut differences = Vec::new();
    for (place, value) in &theirs {
        match ours.get(place) {
            None => differences.push(format!("missing: {} = {value}", place.join(" "))),
            Some(own) if own != value => differences.push(format!("differs: {} = {own}, not {value}", place.join(" "))),
            Some(_) => {}
        }
    }
    let extra = ours.iter().filter(|(place, _)| !theirs.contains_key(*place) && !is_intended(place));
    differences.extend(extra.map(|(place, value)| format!("extra:   {} = {value}", place.join(" "))));
    assert_none("differences from the official package", &differences);
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs NOMAD_TEST_DATA")]
fn no_official_token_is_missing() {
    let official = official();
    let mut missing = Vec::new();
    for section in SECTIONS {
        let tokens = official[section].as_object().unwrap().keys();
        missing.extend(tokens.filter(|token| OURS[section].get(token).is_none()).cloned());
    }
    assert_none("official tokens that we lack", &missing);
}

#[test]
fn everything_has_a_description_and_each_resource_an_example() {
    let mut lacks = Vec::new();
    let has_text = |value: &Value| value["description"].as_str().is_some_and(|text| !text.trim().is_empty());
    let mut owners = vec![("config", &OURS["config"]), ("provider", &OURS["provider"])];
    for section in SECTIONS {
        for (token, entry) in OURS[section].as_object().unwrap() {
            owners.push((token, entry));
            if section != "types" && !has_text(entry) {
                lacks.push(format!("{token} has no description"));
            }
        }
    }
    for (owner, entry) in owners {
        for list in ["/variables", "/inputProperties", "/properties", "/inputs/properties", "/outputs/properties"] {
            let properties = entry.pointer(list).and_then(Value::as_object).into_iter().flatten();
            let bare = properties.filter(|(_, property)| !has_text(property));
            lacks.extend(bare.map(|(name, _)| format!("{owner}: `{name}` has no description")));
        }
    }
    for (token, resource) in OURS["resources"].as_object().unwrap() {
        let example = resource["description"].as_str().and_then(|text| text.split("```yaml\n").nth(1));
        let line = format!("type: nomad:{}\n", token.rsplit(':').next().unwrap());
        if !example.is_some_and(|example| example.contains(&line)) {
            lacks.push(format!("{token} has no YAML example with `{}`", line.trim()));
        }
    }
    lacks.sort();
    lacks.dedup();
    assert_none("gaps in the documentation", &lacks);
}

#[test]
fn pulumi_accepts_the_schema() {
    let stack = Stack::without_plugin(Value::Null);
    let file = stack.write("schema.json", OURS.to_string());
    let run = stack.pulumi(&["schema", "check", file.to_str().unwrap()]).success();
    assert_eq!(run.output().trim(), "", "the check has warnings");
}

fn official() -> Value {
    let file = data::folder().join("compat/pulumi-nomad-2.6.1-surface.json");
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// Every statement that a schema makes, by its place. Wording is left out: a deprecation is a mere mark.
fn facts(schema: &Value) -> BTreeMap<Vec<String>, Value> {
    fn collect(value: &Value, place: &mut Vec<String>, holds_names: bool, found: &mut BTreeMap<Vec<String>, Value>) {
        let mut note = |last: &str, value: Value| found.insert([place.as_slice(), &[last.to_owned()]].concat(), value);
        match value {
            // Lists of names have no order, and an empty one says something to the SDK generators.
            Value::Array(names) if !names.is_empty() => {
                for name in names {
                    note(name.as_str().unwrap(), true.into());
                }
            }
            Value::Object(members) => {
                if !holds_names && members.contains_key("deprecationMessage") {
                    note("deprecated", true.into());
                }
                let is_wording = |key: &str| !holds_names && ["description", "deprecationMessage"].contains(&key);
                for (key, member) in members.iter().filter(|(key, _)| !is_wording(key)) {
                    let names = !holds_names && ["properties", "inputProperties", "variables"].contains(&key.as_str());
                    place.push(key.clone());
                    collect(member, place, names, found);
                    place.pop();
                }
            }
            _ => drop(found.insert(place.clone(), value.clone())),
        }
    }
    let mut found = BTreeMap::new();
    collect(schema, &mut Vec::new(), false, &mut found);
    found.retain(|place, _| !OWN_BUSINESS.iter().any(|own| place.join(" ").starts_with(own)));
    found
}

/// Whether the fact is about one of the [`ADDITIONS`]. None of them may be required, but for an output.
fn is_intended(place: &[String]) -> bool {
    // The official package lists nothing.
    if place.get(2).is_some_and(|step| step == "listInputs") {
        return true;
    }
    ADDITIONS.iter().any(|(owner, names)| {
        let is_property = |pair: &[String]| {
            (pair[0] == "required" && pair[1] == "modifyIndex" || !pair[0].starts_with("required"))
                && names.contains(&pair[1].as_str())
        };
        place.iter().take(2).any(|step| step == owner) && place.windows(2).any(is_property)
    })
}

#[track_caller]
fn assert_none(what: &str, found: &[String]) {
    assert!(found.is_empty(), "{} {what}:\n{}", found.len(), found.join("\n"));
}
