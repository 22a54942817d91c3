//! The document that Nomad's API takes.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::{Map, Value};

use crate::job::Job;
use crate::jobspec::error::{Cause, Flaw};

/// What `nomad job inspect` prints of a job's past, which says nothing of the job to run.
const SET_BY_SERVER: &[&str] = &[
    "CreateIndex",
    "JobModifyIndex",
    "ModifyIndex",
    "NomadTokenID",
    "Stable",
    "Status",
    "StatusDescription",
    "SubmitTime",
    "Version",
    "VersionTag",
];

/// Maps whose keys and values are the user's.
const MAPS: &[&str] = &[
    "Add",
    "Args",
    "CanaryMeta",
    "Config",
    "Env",
    "GetterHeaders",
    "GetterOptions",
    "Header",
    "Meta",
    "Policy",
    "Set",
    "TaggedAddresses",
    "Target",
];

/// Maps whose keys are the user's, and whose values have fields.
const MAPS_OF_OBJECTS: &[&str] = &["EnvoyGatewayBindAddresses", "Volumes"];

/// The fields of a job in Nomad 1.11, at every level. A field of a later version works when it is spelled exactly.
const FIELDS: &str = "\
    AccessMode Actions Add Address AddressMode Advertise Affinities Affinity AllAtOnce AllowTokenExpiration Args \
    Artifacts AttachmentMode Attempts Attribute Audience AutoPromote AutoRevert Body CAFile CIDR CNI CPU \
    CSIPluginConfig Canary CanaryMeta CanaryTags CertFile CertResource ChangeMode ChangeScript ChangeSignal \
    CheckRestart Checks Chown CipherSuites Cluster ClusterName Command Config Connect ConnectTimeout Constraints \
    Consul ConsulNamespace Cores Count CreateIndex Cron DNS Datacenter Datacenters Delay DelayFunction Description \
    DestPath Destination DestinationName DestinationNamespace DestinationPartition DestinationPeer DestinationType \
    Device Devices DisableDefaultTCPCheck DisableFile Disabled Disconnect DiskMB DispatchIdempotencyToken \
    DispatchPayload Dispatched Driver DynamicPorts EmbeddedTmpl EnableTagOverride Enabled End Env \
    EnvoyDNSDiscoveryType EnvoyGatewayBindAddresses EnvoyGatewayBindTaggedAddresses EnvoyGatewayNoDefaultBind \
    Envvars EphemeralDisk ErrMissingKey ExcludeInboundPorts ExcludeOutboundCIDRs ExcludeOutboundPorts ExcludeUIDs \
    Expose ExposeConfig ExtraKeysHCL FSType FailOnError FailuresBeforeCritical FailuresBeforeWarning File Filepath \
    GRPCService GRPCUseTLS Gateway GetterHeaders GetterInsecure GetterMode GetterOptions GetterSource Gid Grace \
    Header HealthCheck HealthTimeout HealthyDeadline Hook HostNetwork Hostname Hosts ID IOPS IP Identities Identity \
    IgnoreCollision IgnoreWarnings Ingress InitialStatus Interval JobModifyIndex KeyFile KillSignal KillTimeout \
    Kind LTarget Label Leader LeftDelim Lifecycle Limit Links ListenerPort Listeners LocalBindAddress LocalBindPort \
    LocalBindSocketMode LocalBindSocketPath LocalPathPort LocalServiceAddress LocalServicePort LogConfig LostAfter \
    MBits Max MaxClientDisconnect MaxConcurrentRequests MaxConnections MaxDelay MaxFileSizeMB MaxFiles MaxParallel \
    MaxPendingRequests MemoryMB MemoryMaxMB Mesh MeshGateway Meta MetaOptional MetaRequired Method Migrate Min \
    MinHealthyTime Mode ModifyIndex MountDir MountFlags MountOptions Multiregion NUMA Name Namespace Native \
    Networks NoDNS NodePool NomadTokenID Notes OnFailure OnUpdate Once Operand Options OutboundPort \
    ParameterizedJob ParentID Partition Passing Path Paths Payload PerAlloc Percent Periodic Perms Policies Policy \
    Port PortLabel PreventRescheduleOnLost Priority ProgressDeadline ProhibitOverlap PropagationMode Protocol \
    Provider Proxy RTarget ReadOnly Reconcile Region Regions RelativeDest Remove RenderTemplates Replace \
    RequestHeaders Reschedule ReschedulePolicy ReservedPorts Resources ResponseHeaders RestartPolicy RightDelim \
    Role SDS SELinuxLabel SNI Scaling ScalingPolicies Schedule Searches Secrets SecretsMB Servers ServiceName \
    Services Set ShutdownDelay Sidecar SidecarService SidecarTask SizeMB Source SourcePath Spec SpecType Specs \
    Splay SpreadTarget Spreads Stable StagePublishBaseDir Stagger Start Status StatusDescription Sticky Stop \
    StopAfterClientDisconnect StopOnClientAfter Strategy SubmitTime SuccessBeforePassing TLS TLSMaxVersion \
    TLSMinVersion TLSServerName TLSSkipVerify TTL TaggedAddresses TaggedTime Tags Target TaskGroups TaskName Tasks \
    Templates Terminating TimeZone Timeout To TransparentProxy Type UI URL Uid Unlimited Update Upstreams User \
    Value Vault VaultGrace VaultNamespace Version VersionTag Volume VolumeMounts Volumes Wait Warning Weight \
    Weights \
    ";

static SPELLINGS: LazyLock<HashMap<String, &str>> =
    LazyLock::new(|| FIELDS.split_whitespace().map(|field| (field.to_ascii_lowercase(), field)).collect());

/// The job in a document, which may wrap it in `{"Job": …}`.
pub fn api_job(text: &str) -> Result<Job, Flaw> {
    let document = serde_json::from_str(text).map_err(|error| super::tree::invalid(text, &error))?;
    let Value::Object(mut document) = document else { return Err(Cause::NoJob.into()) };
    let wrapped = document.iter_mut().find(|(key, _)| key.eq_ignore_ascii_case("job"));
    let fields = match wrapped.map(|(_, job)| job.take()) {
        Some(Value::Object(job)) => job,
        _ => document,
    };
    let mut job = Job(respell_fields("", fields));
    job.0.retain(|field, _| !SET_BY_SERVER.contains(&field.as_str()));
    if job.id().is_empty() { Err(Cause::NoJob.into()) } else { Ok(job) }
}

/// Nomad takes a field's name in any case, but replies in one, and jobs are compared by those names.
fn respell_fields(parent: &str, fields: Map<String, Value>) -> Map<String, Value> {
    let respelled = fields.into_iter().map(|(name, value)| {
        let name = match (parent, SPELLINGS.get(&name.to_ascii_lowercase()).copied()) {
            ("TransparentProxy", Some("Uid")) => "UID",
            ("Cron", Some("TimeZone")) => "Timezone",
            (_, spelling) => spelling.unwrap_or(&name),
        };
        (name.to_owned(), respell(name, value))
    });
    respelled.collect()
}

fn respell(field: &str, value: Value) -> Value {
    match value {
        _ if MAPS.contains(&field) => value,
        Value::Object(map) if MAPS_OF_OBJECTS.contains(&field) => {
            map.into_iter().map(|(key, value)| (key, respell("", value))).collect()
        }
        Value::Object(fields) => respell_fields(field, fields).into(),
        Value::Array(items) => items.into_iter().map(|item| respell(field, item)).collect(),
        plain => plain,
    }
}
