//! Stacks as the official plugin stores them.
//!
//! These are reconstructions: they follow its source and its bridge's, and none was exported from a run of it.
//! [`objects`] has what each resource holds, and this module puts it into each release's form.

mod objects;
mod volumes;

use std::os::unix::fs::symlink;

use serde_json::{Map, Value, json};

use super::{Clusters, SCHEMA, load, token};
use crate::{
    resources::with,
    support::{Stack, literal, provider, resource, tools},
};

type Version = (u32, u32, u32);

pub const LATEST: Version = (2, 6, 1);
const PROVIDER_ID: &str = "6f1c0a52-3b1e-4d0c-9a57-2f6a1d5c8e90";
const TIMEOUTS: &str = "e2bfb730-ecaa-11e6-8f88-34363bc7c4c0";

/// What the official plugin last did to the stack.
#[derive(Clone, Copy, PartialEq)]
pub enum After {
    Create,
    Refresh,
    Import,
}

/// The properties that not every release has: their resource, their names at any depth, the first release with them
/// and the first without.
const HISTORY: [(&str, &str, Version, Version); 15] = [
    ("Job", "hcl1 enabled", (2, 0, 0), (2, 4, 0)),
    ("Job", "consulToken vaultToken", (2, 0, 0), (2, 5, 0)),
    ("Job", "status rerunIfDead", (2, 1, 0), NEVER),
    ("Job", "allAtOnce constraints createIndex parentId periodicConfigs preserveCounts priority", (2, 6, 0), NEVER),
    ("Job", "stable statusDescription stop submitTime updateStrategies version", (2, 6, 0), NEVER),
    ("AclAuthMethod", "tokenNameFormat", (2, 1, 0), NEVER),
    ("AclAuthMethod", "oidcDisableUserinfo", (2, 2, 0), NEVER),
    (
        "AclAuthMethod",
        "boundIssuers clockSkewLeeway expirationLeeway notBeforeLeeway jwksCaCert jwksUrl jwtValidationPubKeys",
        (2, 3, 0),
        NEVER,
    ),
    ("AclAuthMethod", "oidcClientAssertion oidcEnablePkce verboseLogging", (2, 5, 0), NEVER),
    ("CsiVolume", "capacity capacityMaxBytes capacityMinBytes externalId context", (2, 1, 0), NEVER),
    ("CsiVolumeRegistration", "capacity capacityMax capacityMaxBytes capacityMin capacityMinBytes", (2, 1, 0), NEVER),
    ("Namespace", "vaultConfig consulConfig", (2, 6, 0), NEVER),
    ("NodePool", "nodeIdentityTtl", (2, 6, 0), NEVER),
    ("QuoteSpecification", "cores devices memoryMaxMb nodePools storage", (2, 6, 0), NEVER),
    ("Variable", "itemsWo itemsWoVersion", (2, 6, 0), NEVER),
];
const NEVER: Version = (3, 0, 0);

/// One resource, whose object is in the cluster.
pub struct Object {
    pub name: &'static str,
    pub kind: &'static str,
    id: Value,
    /// What the program gives.
    given: Value,
    /// What the plugin's check adds: defaults, and a name.
    filled: Value,
    /// Where the outputs differ from the inputs.
    read: Value,
    /// An edit to the program that updates the object.
    edit: Value,
}

/// A stack with an object of every type that the release has.
pub struct Official<'a> {
    pub stack: Stack,
    pub objects: Vec<Object>,
    clusters: &'a Clusters,
    version: Version,
    after: After,
}

impl<'a> Official<'a> {
    /// The program stays on the release's SDK, so our plugin is installed under that version too.
    pub fn deploy(clusters: &'a Clusters, version: Version, after: After) -> Self {
        let stack = Stack::new(clusters.to_storage.address());
        let mut objects = objects::seed(clusters, version);
        objects.extend(volumes::seed(clusters, version, &stack));
        let official = Self { stack, objects, clusters, version, after };
        if version != LATEST {
            let cached = official.stack.plugin_cache().join(format!("resource-nomad-v{}", official.release()));
            std::fs::create_dir_all(&cached).unwrap();
            symlink(tools::plugin(), cached.join("pulumi-resource-nomad")).unwrap();
        }
        official.write_program(false);
        load(&official.stack, &official.entries());
        clusters.take_writes();
        official
    }

    /// Volumes use the default provider, and the rest an explicit one.
    pub fn write_program(&self, is_edited: bool) {
        let mut resources = json!({ "main": provider(self.options()).option("version", self.release()) });
        for object in &self.objects {
            let given = if is_edited { with(&object.given, object.edit.clone()) } else { object.given.clone() };
            let declared = resource(&token(object.kind), serde_json::from_str(&literal(&given.to_string())).unwrap());
            let declared =
                if object.is_volume() { declared.option("version", self.release()) } else { declared.provider("main") };
            resources[object.name] = json!(declared);
        }
        self.stack.resources(resources);
    }

    /// The state, with its secrets in clear.
    pub fn entries(&self) -> Vec<Value> {
        let urn = |token: &str, name: &str| format!("urn:pulumi:dev::test::{token}::{name}");
        let root = urn("pulumi:pulumi:Stack", "test-dev");
        let default = format!("default_{}", self.release().replace('.', "_"));
        let provider = |name: &str, options: Value| {
            let (kind, inputs) = ("pulumi:providers:nomad", self.provider_inputs(&options));
            json!({ "urn": urn(kind, name), "custom": true, "id": PROVIDER_ID, "type": kind, "inputs": inputs, "outputs": inputs })
        };
        let mut entries = vec![
            provider(&default, json!({ "address": self.clusters.to_storage.address() })),
            json!({ "urn": root, "custom": false, "type": "pulumi:pulumi:Stack" }),
            with(&provider("main", self.options()), json!({ "parent": root })),
        ];
        entries.extend(self.objects.iter().map(|object| {
            let provider = urn("pulumi:providers:nomad", if object.is_volume() { &default } else { "main" });
            json!({
                "urn": urn(&token(object.kind), object.name), "custom": true, "id": object.id, "type": token(object.kind),
                "inputs": self.inputs(object), "outputs": self.outputs(object),
                "parent": root, "provider": format!("{provider}::{PROVIDER_ID}"),
            })
        }));
        entries
    }

    fn release(&self) -> String {
        format!("{}.{}.{}", self.version.0, self.version.1, self.version.2)
    }

    fn options(&self) -> Value {
        json!({
            "address": self.clusters.to_main.address(), "secretId": self.clusters.main.token(),
            "skipVerify": true, "ignoreEnvVars": { "NOMAD_REGION": true },
            "headers": [{ "name": "X-Team", "value": "shop" }],
        })
    }

    /// All of them are text. The token has been secret only since 2.6.0.
    fn provider_inputs(&self, options: &Value) -> Value {
        let encode = |(key, value): (&String, &Value)| {
            let text = if value.is_string() { value.clone() } else { value.to_string().into() };
            let is_secret = key == "headers" || key == "secretId" && self.version >= (2, 6, 0);
            (key.clone(), if is_secret { sealed(&text) } else { text })
        };
        with(&options.as_object().unwrap().iter().map(encode).collect(), json!({ "version": self.release() }))
    }

    fn inputs(&self, object: &Object) -> Value {
        let mut inputs = with(&object.given, object.filled.clone());
        // A refresh overwrites the inputs that are there with what it has read.
        for (key, value) in inputs.as_object_mut().unwrap().iter_mut().filter(|_| self.after == After::Refresh) {
            *value = object.read.get(key).map_or_else(|| value.clone(), |read| with(value, read.clone()));
        }
        let form = Form { official: self, kind: object.kind, is_output: false };
        form.record(&SCHEMA["resources"][token(object.kind)]["inputProperties"], &inputs, &object.filled, true)
    }

    fn outputs(&self, object: &Object) -> Value {
        let mut values = with(&with(&object.given, object.filled.clone()), object.read.clone());
        if self.after == After::Import && object.kind == "Job" {
            values["deregisterOnDestroy"] = Value::Null;
        }
        let form = Form { official: self, kind: object.kind, is_output: true };
        let mut outputs =
            form.record(&SCHEMA["resources"][token(object.kind)]["properties"], &values, &Value::Null, true);
        outputs["id"] = object.id.clone();
        let meta = match object.kind {
            "Job" => Some(json!({ TIMEOUTS: { "create": 300e9 as u64, "update": 300e9 as u64 } })),
            "CsiVolume" | "CsiVolumeRegistration" => {
                Some(json!({ TIMEOUTS: { "create": 600e9 as u64, "delete": 600e9 as u64 } }))
            }
            "Volume" => Some(json!({ "schema_version": "1" })),
            _ => None,
        };
        if let Some(meta) = meta {
            outputs["__meta"] = meta.to_string().into();
        }
        if self.version >= (2, 5, 3) {
            let parts = json!({ "meta": { "map": {} }, "items": sealed(&json!({ "map": {} })) });
            outputs["__pulumi_raw_state_delta"] = json!({ "obj": { "ps": parts, "renamed": { "jobAcl": "job_acl" } } });
        }
        outputs
    }
}

impl Object {
    fn is_volume(&self) -> bool {
        self.kind.contains("Volume")
    }
}

/// Lays values out as the bridge does, going by the schema.
struct Form<'a> {
    official: &'a Official<'a>,
    kind: &'a str,
    is_output: bool,
}

impl Form<'_> {
    fn record(&self, properties: &Value, values: &Value, filled: &Value, is_top: bool) -> Value {
        let Official { version, after, .. } = *self.official;
        let is_absent = |name: &str| {
            HISTORY.iter().any(|(kind, names, from, to)| {
                *kind == self.kind && names.split(' ').any(|it| it == name) && !(from..to).contains(&&version)
            })
        };
        let mut members = Map::new();
        for (name, property) in properties.as_object().unwrap().iter().filter(|(name, _)| !is_absent(name)) {
            let value = match &values[name] {
                Value::Null if self.is_output => self.unset(property, is_top),
                Value::Null => continue,
                value if property["secret"] == true => sealed(value),
                value => self.value(property, value, &filled[name]),
            };
            members.insert(name.clone(), value);
        }
        let defaults: Vec<_> =
            members.keys().filter(|name| !filled[name].is_null() && !filled[name].is_object()).collect();
        let is_dropped = self.is_output || after == After::Refresh && defaults.is_empty();
        if !is_dropped {
            members.insert("__defaults".into(), json!(defaults));
        }
        members.into()
    }

    fn value(&self, property: &Value, value: &Value, filled: &Value) -> Value {
        match (property["$ref"].as_str().and_then(|it| it.strip_prefix("#/types/")), value) {
            (Some(token), _) => self.record(&SCHEMA["types"][token]["properties"], value, filled, false),
            (_, Value::Array(items)) => {
                items.iter().map(|item| self.value(&property["items"], item, &Value::Null)).collect()
            }
            (_, Value::Object(_)) if !self.is_output && self.official.after == After::Import => {
                with(value, json!({ "__defaults": [] }))
            }
            _ => value.clone(),
        }
    }

    fn unset(&self, property: &Value, is_top: bool) -> Value {
        let is_read = self.official.after != After::Create;
        match property["type"].as_str() {
            Some("array") if is_read || property["items"]["$ref"].is_string() => json!([]),
            Some("object") if is_read => json!({}),
            Some("string") if !is_top => json!(""),
            Some("integer") if !is_top => json!(0),
            Some("boolean") if !is_top => json!(false),
            _ => Value::Null,
        }
    }
}

/// A secret, as `pulumi stack export --show-secrets` prints it.
fn sealed(value: &Value) -> Value {
    json!({ "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "plaintext": value.to_string() })
}
