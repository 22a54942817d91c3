//! Tells Pulumi's Terraform converter what the types of Terraform's `nomad` provider are called here.
//!
//! The document has the form of the Terraform bridge's `MarshallableProviderInfo`. The converter takes a token from
//! `resources` or `dataSources`, and works out each property's name and shape from the Terraform schema in `provider`.

use serde_json::{Value, json};

use super::{Catalog, config};
use crate::{
    property::Object,
    schema::{Field, Record, Signature, Type, snake_case},
    version::PACKAGE_VERSION,
};

const PROVIDER: &str = "nomad";

/// Terraform's names, without `nomad_`. A type of ours that isn't listed has no counterpart there.
const RESOURCES: &str = "acl_auth_method acl_binding_rule acl_policy acl_role acl_token csi_volume \
    csi_volume_registration dynamic_host_volume dynamic_host_volume_registration external_volume job namespace \
    node_pool quota_specification scheduler_config sentinel_policy variable volume";
const DATA_SOURCES: &str = "acl_policies acl_policy acl_role acl_roles acl_token acl_tokens allocations datacenters \
    deployments dynamic_host_volume job job_parser jwks namespace namespaces node node_pool node_pools nodes plugin \
    plugins regions scaling_policies scaling_policy scheduler_config service services variable volumes";

/// Where Terraform's name is not ours in snake case, by the end of our path. Pulumi names every list in the plural.
const IRREGULAR: &[(&str, &str)] = &[
    ("QuoteSpecification", "quota_specification"),
    ("getSchedulerPolicy", "get_scheduler_config"),
    ("AclRole.policies", "policy"),
    ("AclToken.roles", "role"),
    ("CsiVolume.capabilities", "capability"),
    ("CsiVolumeRegistration.capabilities", "capability"),
    ("DynamicHostVolume.capabilities", "capability"),
    ("DynamicHostVolume.constraints", "constraint"),
    ("DynamicHostVolumeRegistration.capabilities", "capability"),
    ("DynamicHostVolumeRegistration.constraints", "constraint"),
    ("ExternalVolume.capabilities", "capability"),
    ("Volume.capabilities", "capability"),
    ("getDynamicHostVolume.capabilities", "capability"),
    ("getDynamicHostVolume.constraints", "constraint"),
    ("preferred.topologies", "topology"),
    ("required.topologies", "topology"),
    ("alloweds", "allowed"),
    ("audiences", "audience"),
    ("boundIssuers", "bound_issuer"),
    ("consulConfigs", "consul_config"),
    ("cpus", "cpu"),
    ("denieds", "denied"),
    ("discoveryCaPems", "discovery_ca_pem"),
    ("disks", "disk"),
    ("memories", "memory"),
    ("nodePoolConfigs", "node_pool_config"),
    ("periodicConfigs", "periodic_config"),
    ("schedulerConfigs", "scheduler_config"),
    ("tasks", "task"),
    ("updateStrategies", "update_strategy"),
    ("vaultConfigs", "vault_config"),
];

/// Terraform has no typed job, and its many fields would be most of the document.
const TYPED_JOB: &str = ".Job.spec";

/// The other tool's name for this provider, if we have a mapping for that tool.
pub fn provider_for(tool: &str) -> Option<&'static str> {
    // Older converters ask for `tf`.
    matches!(tool, "terraform" | "tf").then_some(PROVIDER)
}

pub fn terraform(catalog: &Catalog) -> Value {
    let (resources, resource_schemas) = types(catalog.resources.iter().map(|it| it.signature()), "", RESOURCES);
    let (sources, source_schemas) = types(catalog.functions.iter().map(|it| it.signature()), "get_", DATA_SOURCES);
    json!({
        "name": PROVIDER,
        "version": PACKAGE_VERSION,
        "resources": resources,
        "dataSources": sources,
        "provider": { "schema": block("", &config::RECORD), "resources": resource_schemas, "dataSources": source_schemas },
    })
}

/// The tokens and the schemas of those types that Terraform has, both by Terraform's names.
fn types<'a>(signatures: impl Iterator<Item = &'a Signature>, prefix: &str, known: &str) -> (Object, Object) {
    let (mut tokens, mut schemas) = (Object::new(), Object::new());
    for signature in signatures {
        let path = format!(".{}", signature.name());
        let name = terraform_name(&path);
        if let Some(name) = known.split_whitespace().find(|known| name.strip_prefix(prefix) == Some(known)) {
            let mut schema = block(&path, &signature.outputs);
            for attribute in schema.values_mut().filter_map(Value::as_object_mut) {
                attribute.retain(|key, _| key != "required" && key != "optional");
                attribute.insert("computed".into(), true.into());
            }
            schema.extend(block(&path, &signature.inputs));
            tokens.insert(format!("{PROVIDER}_{name}"), json!({ "tok": signature.token }));
            schemas.insert(format!("{PROVIDER}_{name}"), schema.into());
        }
    }
    (tokens, schemas)
}

fn block(path: &str, record: &Record) -> Object {
    let fields = record.public().map(|(name, field)| (format!("{path}.{name}"), field));
    let fields = fields.filter(|(path, _)| path != TYPED_JOB);
    fields.map(|(path, field)| (terraform_name(&path), attribute(&path, field).into())).collect()
}

fn attribute(path: &str, field: &Field) -> Object {
    let mut schema = shape(path, &field.kind);
    let marks = [
        ("required", field.required),
        ("optional", !field.required),
        ("computed", field.computed),
        ("forceNew", field.replace),
        ("sensitive", field.secret),
    ];
    schema.extend(marks.into_iter().filter(|(_, is_set)| *is_set).map(|(mark, _)| (mark.to_owned(), true.into())));
    schema
}

/// The numbers are the bridge's `ValueType`.
fn shape(path: &str, kind: &Type) -> Object {
    let element = |item: &Type| match item {
        Type::Record(record) => json!({ "resource": block(path, record) }),
        other => json!({ "schema": shape(path, other) }),
    };
    let (number, element) = match kind {
        Type::Boolean => (1, None),
        Type::Integer => (2, None),
        Type::Number => (3, None),
        Type::String => (4, None),
        Type::List(item) => (5, Some(element(item))),
        Type::Record(_) => (5, Some(element(kind))),
        Type::Map(item) => (6, Some(element(item))),
        Type::Set(item) => (7, Some(element(item))),
        _ => (8, None),
    };
    let mut schema = Object::from_iter([("type".to_owned(), number.into())]);
    schema.extend(element.map(|element| ("element".to_owned(), element)));
    // To Terraform, one nested object is a list of at most one block.
    schema.extend(matches!(kind, Type::Record(_)).then(|| ("maxItems".to_owned(), 1.into())));
    schema
}

/// Terraform's name for the last step of a path such as `.AclRole.policies`.
fn terraform_name(path: &str) -> String {
    let ends_path = |end: &str| path.strip_suffix(end).is_some_and(|rest| rest.ends_with('.'));
    if let Some((_, name)) = IRREGULAR.iter().find(|(end, _)| ends_path(end)) {
        return (*name).to_owned();
    }
    snake_case(path.rsplit('.').next().unwrap_or_default())
}
