//! For every input of every resource, a change that someone makes to it outside Pulumi, in Nomad's own terms.

use std::{fs, process::Command};

use serde_json::{Value, json};

use self::Row::{Exempt, Forged, Repaired, Warned};
use crate::{
    resources::{RULES, jwt_method, with, writer},
    support::{Spare, unique},
};

pub struct Case {
    pub kind: &'static str,
    pub place: Place,
    pub inputs: Value,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Real,
    /// The fake of Nomad Enterprise.
    Enterprise,
}

/// Each has the paths of its inputs, with spaces between them.
pub enum Row {
    Repaired(&'static str, Value),
    /// Nomad can't change it back in place, so it draws a warning and no update.
    Warned(&'static str, Value),
    /// Like `Warned`, but the relay shows the change, because making it would take a second CSI plugin.
    Forged(&'static str, Value),
    /// It can't be changed outside Pulumi, or the change can't be seen. The text says why.
    Exempt(&'static str, #[expect(dead_code, reason = "it is for the reader")] &'static str),
}

impl Row {
    pub fn inputs(&self) -> &'static str {
        let (Repaired(inputs, _) | Warned(inputs, _) | Forged(inputs, _) | Exempt(inputs, _)) = self;
        inputs
    }
}

const IDENTITY: &str = "with another value it is another object";
const FIXED: &str = "Nomad refuses or disregards a change";
const HIDDEN: &str = "Nomad doesn't reveal it, or the state has nothing to compare it with";
const LOCAL: &str = "Nomad doesn't have it";

pub fn all() -> Vec<Case> {
    [acl(), auth_methods(), cluster(), enterprise(), host_volumes(), csi_volumes()].into_iter().flatten().collect()
}

fn real(kind: &'static str, inputs: Value, rows: Vec<Row>) -> Case {
    Case { kind, place: Place::Real, inputs, rows }
}

fn description() -> Row {
    Repaired("description", json!({ "Description": "by hand" }))
}

fn acl() -> Vec<Case> {
    let nomad = &Spare::shared().nomad;
    let policies = ["ours", "theirs"].map(unique);
    let roles = policies.each_ref().map(|name| {
        nomad.put(&format!("/v1/acl/policy/{name}"), json!({ "Name": name, "Rules": RULES }));
        nomad.put("/v1/acl/role", json!({ "Name": name, "Policies": [{ "Name": name }] }))["ID"].take()
    });
    let method = unique("method");
    let config = json!({ "JWKSURL": "http://127.0.0.1:1/keys" });
    let login =
        json!({ "Name": method, "Type": "JWT", "TokenLocality": "local", "MaxTokenTTL": "1h", "Config": config });
    nomad.put("/v1/acl/auth-method", login);
    let workloads = json!({ "jobId": "web", "group": "main", "task": "app" });
    vec![
        real(
            "AclPolicy",
            json!({ "rulesHcl": RULES, "jobAcl": workloads }),
            vec![
                Exempt("name", IDENTITY),
                description(),
                Repaired("rulesHcl", json!({ "Rules": RULES.replace("read", "write") })),
                Repaired("jobAcl.namespace", json!({ "JobACL": { "Namespace": "other" } })),
                Repaired("jobAcl.jobId", json!({ "JobACL": { "JobID": "other" } })),
                Repaired("jobAcl.group", json!({ "JobACL": { "Group": "other" } })),
                Repaired("jobAcl.task", json!({ "JobACL": { "Task": "" } })),
                Repaired("jobAcl.jobId", json!({ "JobACL": null })),
            ],
        ),
        real(
            "AclRole",
            json!({ "policies": [{ "name": policies[0] }] }),
            vec![
                Repaired("name", json!({ "Name": unique("renamed") })),
                description(),
                Repaired("policies[].name", json!({ "Policies": [{ "Name": policies[1] }] })),
            ],
        ),
        real(
            "AclToken",
            json!({ "type": "client", "policies": ["a"], "roles": [{ "id": roles[0] }], "expirationTtl": "1h" }),
            vec![
                Exempt("global expirationTtl", FIXED),
                Repaired("name", json!({ "Name": "by hand" })),
                Repaired("type", json!({ "Type": "management", "Policies": null, "Roles": null })),
                Repaired("policies", json!({ "Policies": ["a", "b"] })),
                Repaired("roles[].id roles[].name", json!({ "Roles": [{ "ID": roles[1] }] })),
            ],
        ),
        real(
            "AclBindingRule",
            json!({ "authMethod": method, "bindType": "role", "bindName": "a" }),
            vec![
                Exempt("authMethod", FIXED),
                description(),
                Repaired("selector", json!({ "Selector": "value.a == b" })),
                Repaired("bindType", json!({ "BindType": "policy" })),
                Repaired("bindName", json!({ "BindName": "b" })),
            ],
        ),
        real(
            "AclBindingRule",
            json!({ "authMethod": method, "bindType": "management" }),
            vec![Warned("bindType", json!({ "BindType": "policy", "BindName": "b" }))],
        ),
    ]
}

fn auth_methods() -> Vec<Case> {
    let [key_file, cert_file] = ["key.pem", "cert.pem"].map(|name| Spare::shared().nomad.dir().join(name));
    let mut openssl = Command::new("openssl");
    openssl.args(["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-keyout"]);
    assert!(openssl.arg(&key_file).arg("-out").arg(&cert_file).output().unwrap().status.success());
    let [key, cert] = [&key_file, &cert_file].map(|file| fs::read_to_string(file).unwrap());

    let config = |inputs, change| Repaired(inputs, json!({ "Config": change }));
    let assertion = |inputs, change| config(inputs, json!({ "OIDCClientAssertion": change }));
    let private_key = |inputs, change| assertion(inputs, json!({ "PrivateKey": change }));
    let oidc = |more| {
        let config = json!({ "jwksUrl": null, "oidcDiscoveryUrl": "http://127.0.0.1:1/a", "oidcClientId": "nomad" });
        with(
            &jwt_method(&unique("oidc")),
            json!({ "type": "OIDC", "config": with(&with(&config, json!({ "allowedRedirectUris": ["u"] })), more) }),
        )
    };
    let signed = |key: Value| {
        let assertion =
            json!({ "keySource": "private_key", "keyAlgorithm": "RS256", "audiences": ["a"], "privateKey": key });
        oidc(json!({ "oidcClientAssertion": assertion }))
    };
    vec![
        real(
            "AclAuthMethod",
            jwt_method(&unique("jwt")),
            vec![
                Exempt("name", IDENTITY),
                Repaired("tokenLocality", json!({ "TokenLocality": "global" })),
                Repaired("maxTokenTtl", json!({ "MaxTokenTTL": "2h" })),
                Repaired("tokenNameFormat", json!({ "TokenNameFormat": "by hand" })),
                Repaired("default", json!({ "Default": true })),
                config("config.jwksUrl", json!({ "JWKSURL": "http://127.0.0.1:1/other" })),
                config("config.jwtValidationPubKeys", json!({ "JWKSURL": "", "JWTValidationPubKeys": [cert] })),
                config("config.jwksCaCert", json!({ "JWKSCACert": cert })),
                config("config.boundAudiences", json!({ "BoundAudiences": ["a"] })),
                config("config.boundIssuers", json!({ "BoundIssuer": ["a"] })),
                config("config.signingAlgs", json!({ "SigningAlgs": ["ES256"] })),
                config("config.expirationLeeway", json!({ "ExpirationLeeway": "1h" })),
                config("config.notBeforeLeeway", json!({ "NotBeforeLeeway": "1h" })),
                config("config.clockSkewLeeway", json!({ "ClockSkewLeeway": "1h" })),
                config("config.claimMappings", json!({ "ClaimMappings": { "a": "b" } })),
                config("config.listClaimMappings", json!({ "ListClaimMappings": { "a": "b" } })),
                config("config.verboseLogging", json!({ "VerboseLogging": true })),
            ],
        ),
        real(
            "AclAuthMethod",
            oidc(json!({ "oidcClientSecret": "hunter2" })),
            vec![config("config.oidcClientSecret", json!({ "OIDCClientSecret": "" }))],
        ),
        real(
            "AclAuthMethod",
            signed(json!({ "pemKey": key, "keyId": "k" })),
            vec![private_key(
                "config.oidcClientAssertion.privateKey.pemKey",
                json!({ "PemKey": "", "PemKeyFile": key_file }),
            )],
        ),
        real(
            "AclAuthMethod",
            signed(json!({ "pemKeyFile": key_file, "pemCertFile": cert_file })),
            vec![
                Repaired("type", json!({ "Type": "JWT" })),
                config("config.oidcDiscoveryUrl", json!({ "OIDCDiscoveryURL": "http://127.0.0.1:1/b" })),
                config("config.discoveryCaPems", json!({ "DiscoveryCaPem": [cert] })),
                config("config.oidcClientId", json!({ "OIDCClientID": "other" })),
                config("config.oidcEnablePkce", json!({ "OIDCEnablePKCE": true })),
                config("config.oidcDisableUserinfo", json!({ "OIDCDisableUserInfo": true })),
                config("config.oidcScopes", json!({ "OIDCScopes": ["groups"] })),
                config("config.allowedRedirectUris", json!({ "AllowedRedirectURIs": ["u", "v"] })),
                assertion("config.oidcClientAssertion.keySource", json!({ "KeySource": "nomad", "PrivateKey": null })),
                assertion("config.oidcClientAssertion.keyAlgorithm", json!({ "KeyAlgorithm": "RS512" })),
                assertion("config.oidcClientAssertion.audiences", json!({ "Audience": ["b"] })),
                assertion("config.oidcClientAssertion.extraHeaders", json!({ "ExtraHeaders": { "a": "b" } })),
                private_key(
                    "config.oidcClientAssertion.privateKey.pemKeyFile",
                    json!({ "PemKey": key, "PemKeyFile": "" }),
                ),
                private_key(
                    "config.oidcClientAssertion.privateKey.pemCert",
                    json!({ "PemCert": cert, "PemCertFile": "" }),
                ),
                private_key("config.oidcClientAssertion.privateKey.keyIdHeader", json!({ "KeyIDHeader": "x5t" })),
                private_key(
                    "config.oidcClientAssertion.privateKey.keyId config.oidcClientAssertion.privateKey.pemCertFile",
                    json!({ "KeyID": "k", "KeyIDHeader": "kid", "PemCertFile": "" }),
                ),
            ],
        ),
    ]
}

fn cluster() -> Vec<Case> {
    let capability = |inputs, field: &str, value: &str| Repaired(inputs, json!({ "Capabilities": { field: [value] } }));
    let preemption =
        |field: &str, value: bool| Repaired("preemptionConfig", json!({ "PreemptionConfig": { field: value } }));
    vec![
        real(
            "Namespace",
            json!({ "meta": { "owner": "us" } }),
            vec![
                Exempt("name", IDENTITY),
                description(),
                Repaired("meta", json!({ "Meta": { "owner": "them" } })),
                Repaired("meta", json!({ "Meta": null })),
                capability("capabilities.enabledTaskDrivers", "EnabledTaskDrivers", "exec"),
                capability("capabilities.disabledTaskDrivers", "DisabledTaskDrivers", "exec"),
                capability("capabilities.enabledNetworkModes", "EnabledNetworkModes", "host"),
                capability("capabilities.disabledNetworkModes", "DisabledNetworkModes", "host"),
            ],
        ),
        real(
            "NodePool",
            json!({ "nodeIdentityTtl": "12h" }),
            vec![
                Exempt("name", IDENTITY),
                description(),
                Repaired("meta", json!({ "Meta": { "by": "hand" } })),
                Repaired("nodeIdentityTtl", json!({ "NodeIdentityTTL": "1h" })),
            ],
        ),
        real(
            "SchedulerConfig",
            json!({ "preemptionConfig": { "system_scheduler_enabled": true } }),
            vec![
                Repaired("schedulerAlgorithm", json!({ "SchedulerAlgorithm": "spread" })),
                Repaired("memoryOversubscriptionEnabled", json!({ "MemoryOversubscriptionEnabled": true })),
                Exempt("nodeLimitForFeasibilityChecks", "it needs Nomad 2.0, so `versions.rs` has it on a stand-in"),
                preemption("SystemSchedulerEnabled", false),
                preemption("BatchSchedulerEnabled", true),
            ],
        ),
        real(
            "Variable",
            json!({ "path": unique("drifting"), "items": { "key": "hunter2" } }),
            vec![
                Exempt("path namespace", IDENTITY),
                Exempt("itemsWo", HIDDEN),
                Exempt("itemsWoVersion", LOCAL),
                Repaired("items", json!({ "Items": { "key": "hunter2 by hand" } })),
            ],
        ),
    ]
}

fn enterprise() -> Vec<Case> {
    let fake = |kind, inputs, rows| Case { kind, place: Place::Enterprise, inputs, rows };
    let block = |inputs, name: &str, field: &str, value: Value| Repaired(inputs, json!({ name: { field: value } }));
    let access = json!({ "default": "a" });
    let (pools, vault, consul) = ("NodePoolConfiguration", "VaultConfiguration", "ConsulConfiguration");

    let amounts = json!({ "cpu": 1, "devices": [{ "name": "gpu", "count": 1 }] });
    let caps = with(&amounts, json!({ "nodePools": [with(&amounts, json!({ "nodePool": "gpu" }))] }));
    let region = |inputs, change| Repaired(inputs, json!({ "Limits": { "0": { "RegionLimit": change } } }));
    let pool = |inputs, change| region(inputs, json!({ "NodePools": { "0": change } }));
    vec![
        fake(
            "Namespace",
            json!({
                "nodePoolConfig": access, "vaultConfig": access, "consulConfig": access,
                "requiredExtraClaims": { "team": "a" }, "optionalExtraClaims": { "tier": "a" },
            }),
            vec![
                block("requiredExtraClaims", "RequiredExtraClaims", "team", json!("b")),
                block("optionalExtraClaims", "OptionalExtraClaims", "more", json!("b")),
                Repaired("quota", json!({ "Quota": "small" })),
                block("nodePoolConfig.default", pools, "Default", json!("b")),
                block("nodePoolConfig.alloweds", pools, "Allowed", json!(["b"])),
                block("nodePoolConfig.denieds", pools, "Denied", json!(["b"])),
                block("vaultConfig.default", vault, "Default", json!("b")),
                block("vaultConfig.alloweds", vault, "Allowed", json!(["b"])),
                block("vaultConfig.denieds", vault, "Denied", json!(["b"])),
                block("consulConfig.default", consul, "Default", json!("b")),
                block("consulConfig.alloweds", consul, "Allowed", json!(["b"])),
                block("consulConfig.denieds", consul, "Denied", json!(["b"])),
            ],
        ),
        fake(
            "NodePool",
            json!({}),
            vec![
                block(
                    "schedulerConfig.schedulerAlgorithm",
                    "SchedulerConfiguration",
                    "SchedulerAlgorithm",
                    json!("spread"),
                ),
                block(
                    "schedulerConfig.memoryOversubscription",
                    "SchedulerConfiguration",
                    "MemoryOversubscriptionEnabled",
                    json!(false),
                ),
            ],
        ),
        fake(
            "SentinelPolicy",
            json!({ "scope": "submit-job", "enforcementLevel": "hard-mandatory", "policy": "main = false" }),
            vec![
                Exempt("name", IDENTITY),
                description(),
                Repaired("scope", json!({ "Scope": "submit-host-volume" })),
                Repaired("enforcementLevel", json!({ "EnforcementLevel": "advisory" })),
                Repaired("policy", json!({ "Policy": "main = true" })),
            ],
        ),
        fake(
            "QuoteSpecification",
            json!({ "limits": [{ "region": "east", "regionLimit": caps }] }),
            vec![
                Exempt("name", IDENTITY),
                description(),
                Repaired("limits[].region", json!({ "Limits": { "0": { "Region": "west" } } })),
                region("limits[].regionLimit.cpu", json!({ "CPU": 9 })),
                region("limits[].regionLimit.cores", json!({ "Cores": 9 })),
                region("limits[].regionLimit.memoryMb", json!({ "MemoryMB": 9 })),
                region("limits[].regionLimit.memoryMaxMb", json!({ "MemoryMaxMB": 9 })),
                region("limits[].regionLimit.devices[].name", json!({ "Devices": { "0": { "Name": "tpu" } } })),
                region("limits[].regionLimit.devices[].count", json!({ "Devices": { "0": { "Count": 9 } } })),
                region("limits[].regionLimit.storage.variablesMb", json!({ "Storage": { "VariablesMB": 9 } })),
                region("limits[].regionLimit.storage.hostVolumesMb", json!({ "Storage": { "HostVolumesMB": 9 } })),
                pool("limits[].regionLimit.nodePools[].nodePool", json!({ "NodePool": "tpu" })),
                pool("limits[].regionLimit.nodePools[].cpu", json!({ "CPU": 9 })),
                pool("limits[].regionLimit.nodePools[].cores", json!({ "Cores": 9 })),
                pool("limits[].regionLimit.nodePools[].memoryMb", json!({ "MemoryMB": 9 })),
                pool("limits[].regionLimit.nodePools[].memoryMaxMb", json!({ "MemoryMaxMB": 9 })),
                pool(
                    "limits[].regionLimit.nodePools[].devices[].name",
                    json!({ "Devices": { "0": { "Name": "tpu" } } }),
                ),
                pool("limits[].regionLimit.nodePools[].devices[].count", json!({ "Devices": { "0": { "Count": 9 } } })),
                pool(
                    "limits[].regionLimit.nodePools[].storage.variablesMb",
                    json!({ "Storage": { "VariablesMB": 9 } }),
                ),
                pool(
                    "limits[].regionLimit.nodePools[].storage.hostVolumesMb",
                    json!({ "Storage": { "HostVolumesMB": 9 } }),
                ),
            ],
        ),
    ]
}

fn capability(inputs: &'static str, field: &str, value: &str) -> Row {
    Repaired(inputs, json!({ "RequestedCapabilities": { "0": { field: value } } }))
}

fn capabilities() -> Vec<Row> {
    vec![
        capability("capabilities[].accessMode", "AccessMode", "single-node-reader-only"),
        capability("capabilities[].attachmentMode", "AttachmentMode", "block-device"),
    ]
}

fn host_volumes() -> Vec<Case> {
    let nomad = &Spare::shared().nomad;
    let case = |kind, inputs, mut rows: Vec<Row>| {
        rows.extend(capabilities());
        rows.push(Repaired("parameters", json!({ "Parameters": { "mode": "0777" } })));
        rows.push(Repaired("name", json!({ "Name": unique("renamed") })));
        rows.push(Exempt("namespace nodeId", FIXED));
        real(kind, with(&inputs, json!({ "name": unique("drifting"), "capabilities": writer() })), rows)
    };
    let node = nomad.list("/v1/nodes")[0]["ID"].take();
    vec![
        case(
            "DynamicHostVolume",
            json!({ "pluginId": "mkdir", "capacityMin": "1GB", "capacityMax": "9GB" }),
            vec![
                Exempt("nodePool constraints[].attribute constraints[].operator constraints[].value", FIXED),
                Repaired("capacityMin", json!({ "RequestedCapacityMinBytes": 2_000_000_000_u64 })),
                Repaired("capacityMax", json!({ "RequestedCapacityMaxBytes": 8_000_000_000_u64 })),
                Warned("pluginId", json!({ "PluginID": "picky" })),
            ],
        ),
        case(
            "DynamicHostVolumeRegistration",
            json!({ "nodeId": node, "hostPath": nomad.dir(), "capacity": "1GB" }),
            vec![
                Repaired("capacity", json!({ "CapacityBytes": 5000 })),
                Repaired("hostPath", json!({ "HostPath": nomad.dir().join("server") })),
            ],
        ),
    ]
}

fn csi_volumes() -> Vec<Case> {
    let rack = json!({ "topologies": [{ "segments": { "rack": "r1" } }] });
    let moved = |inputs, side: &str| {
        Warned(inputs, json!({ "RequestedTopologies": { side: [{ "Segments": { "rack": "r2" } }] } }))
    };
    let base = || json!({ "volumeId": unique("drifting"), "name": unique("drifting"), "pluginId": Spare::csi().id });
    let case = |kind: &'static str| {
        let mount = json!({ "fsType": "ext4", "mountFlags": ["noatime"] });
        let mut inputs =
            with(&base(), json!({ "capabilities": writer(), "parameters": { "a": "1" }, "mountOptions": mount }));
        let mut rows = capabilities();
        rows.extend([
            Exempt("volumeId namespace", IDENTITY),
            Exempt("secrets secretsWo", HIDDEN),
            Exempt("secretsWoVersion", LOCAL),
            Exempt("mountOptions.mountFlagsWo", "the removal of the flags shows in its version"),
            Repaired("mountOptions.fsType", json!({ "MountOptions": { "FSType": "xfs" } })),
            Repaired("mountOptions.mountFlags", json!({ "MountOptions": { "MountFlags": null } })),
            Warned("name", json!({ "Name": "other" })),
            Warned("parameters", json!({ "Parameters": { "a": "2" } })),
            moved("topologyRequest.required.topologies[].segments", "Required"),
            Forged("pluginId", json!({ "PluginID": "other" })),
        ]);
        if ["CsiVolume", "ExternalVolume"].contains(&kind) {
            inputs = with(&inputs, json!({ "topologyRequest": { "required": rack, "preferred": rack } }));
            rows.push(Exempt("snapshotId cloneId", "it only says where the first content came from"));
            rows.push(moved("topologyRequest.preferred.topologies[].segments", "Preferred"));
        } else {
            inputs = with(
                &inputs,
                json!({ "externalId": unique("disk"), "context": { "a": "1" }, "topologyRequest": { "required": rack } }),
            );
            rows.push(Exempt("deregisterOnDestroy", LOCAL));
            rows.push(Repaired("context", json!({ "Context": { "a": "2" } })));
            rows.push(Warned("externalId", json!({ "ExternalID": "other" })));
        }
        if kind != "Volume" {
            inputs = with(&inputs, json!({ "capacityMin": "1GB", "capacityMax": "9GB" }));
            rows.push(Repaired("capacityMax", json!({ "RequestedCapacityMax": 8_000_000_000_u64 })));
            rows.push(Repaired("capacityMin", json!({ "RequestedCapacityMin": 2_000_000_000_u64 })));
        }
        if ["Volume", "ExternalVolume"].contains(&kind) {
            rows.push(Exempt("type", LOCAL));
        }
        real(kind, inputs, rows)
    };
    let write_only = |kind: &'static str| {
        let mount = json!({ "fsType": "ext4", "mountFlagsWo": ["password=hunter2"], "mountFlagsWoVersion": 1 });
        let mut inputs = with(&base(), json!({ "capabilities": writer(), "mountOptions": mount }));
        let mut rows =
            vec![Repaired("mountOptions.mountFlagsWoVersion", json!({ "MountOptions": { "MountFlags": null } }))];
        if !["CsiVolume", "ExternalVolume"].contains(&kind) {
            inputs["externalId"] = unique("disk").into();
        }
        if kind == "Volume" {
            inputs = with(&with(&inputs, writer()[0].take()), json!({ "capabilities": null }));
            rows.push(capability("accessMode", "AccessMode", "single-node-reader-only"));
            rows.push(capability("attachmentMode", "AttachmentMode", "block-device"));
        }
        real(kind, inputs, rows)
    };
    let kinds = ["CsiVolume", "ExternalVolume", "CsiVolumeRegistration", "Volume"];
    kinds.map(case).into_iter().chain(kinds.map(write_only)).collect()
}
