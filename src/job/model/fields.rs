//! The fields of a job, from Nomad 1.6 to 2.0, as the HTTP API spells them.

use super::kind::Kind::{self, Address, Discarded, Duration, Free, List, Map, Optional, Plain};
use super::kind::Match::{Likeness, Name, Position};

/// A block. A field with no kind is `Plain`.
macro_rules! block {
    ($($field:ident $(: $kind:expr)?),* $(,)?) => {
        Kind::Block(&[$((stringify!($field), block!(@or_plain $($kind)?))),*])
    };
    (@or_plain) => { Plain };
    (@or_plain $kind:expr) => { $kind };
}

const VALUES: Kind = List(&Plain, Position);
const STRING_MAP: Kind = Map(&Plain);
const CONFIG: Kind = Map(&Free);

pub const JOB: Kind = block! {
    ID: Address, Namespace: Address, Region: Address,
    Name, Type, Priority, AllAtOnce, NodePool, Stop, ConsulNamespace, VaultNamespace,
    Datacenters: VALUES, Meta: STRING_MAP, Constraints: CONSTRAINTS, Affinities: AFFINITIES, Spreads: SPREADS,
    Update: UPDATE, Reschedule: RESCHEDULE, Migrate: MIGRATE, TaskGroups: List(&GROUP, Name),
    Periodic: Optional(&block! { Enabled, Spec, Specs: VALUES, SpecType, ProhibitOverlap, TimeZone }),
    ParameterizedJob: Optional(&block! { Payload, MetaRequired: VALUES, MetaOptional: VALUES }),
    Multiregion: Optional(&MULTIREGION),
    UI: Optional(&block! { Description, Links: List(&block! { Label, URL }, Likeness("Label")) }),
    Status: Discarded, StatusDescription: Discarded, Stable: Discarded, Version: Discarded, VersionTag: Discarded,
    SubmitTime: Discarded, CreateIndex: Discarded, ModifyIndex: Discarded, JobModifyIndex: Discarded,
    ParentID: Discarded, Dispatched: Discarded, DispatchIdempotencyToken: Discarded, Payload: Discarded,
    NomadTokenID: Discarded, ConsulToken: Discarded, VaultToken: Discarded,
};

const MULTIREGION: Kind = block! {
    Strategy: block! { MaxParallel, OnFailure },
    Regions: List(&block! { Name, Count, Datacenters: VALUES, NodePool, Meta: STRING_MAP }, Likeness("Name")),
};

const GROUP: Kind = block! {
    Name, Count, Meta: STRING_MAP, Constraints: CONSTRAINTS, Affinities: AFFINITIES, Spreads: SPREADS,
    Tasks: List(&TASK, Name), Services: SERVICES, Networks: NETWORKS, Volumes: Map(&VOLUME),
    Update: Optional(&UPDATE), Migrate: Optional(&MIGRATE), ReschedulePolicy: RESCHEDULE, RestartPolicy: RESTART,
    Scaling: Optional(&SCALING), Consul: Optional(&CONSUL), EphemeralDisk: block! { Sticky, Migrate, SizeMB },
    ShutdownDelay: Optional(&Duration), MaxRunDuration: Duration,
    Disconnect: Optional(&block! { LostAfter: Duration, StopOnClientAfter: Duration, Replace, Reconcile }),
    StopAfterClientDisconnect: Duration, MaxClientDisconnect: Duration, PreventRescheduleOnLost,
};

const TASK: Kind = block! {
    Name, Driver, User, Kind, Leader, KillSignal, KillTimeout: Duration, ShutdownDelay: Duration,
    Config: CONFIG, Env: STRING_MAP, Meta: STRING_MAP, Constraints: CONSTRAINTS, Affinities: AFFINITIES,
    Services: SERVICES, Resources: RESOURCES, RestartPolicy: RESTART, LogConfig: LOGS, VolumeMounts: MOUNTS,
    Lifecycle: block! { Hook, Sidecar }, DispatchPayload: Optional(&block! { File }),
    Artifacts: List(&ARTIFACT, Likeness("RelativeDest")), Templates: List(&TEMPLATE, Likeness("DestPath")),
    Vault: Optional(&VAULT), Consul: Optional(&CONSUL), Identity: IDENTITY, Identities: List(&IDENTITY, Name),
    CSIPluginConfig: Optional(&block! { ID, Type, MountDir, StagePublishBaseDir, HealthTimeout: Duration }),
    ScalingPolicies: List(&SCALING, Likeness("Type")),
    Secrets: List(&block! { Name, Provider, Path, Config: CONFIG, Env: STRING_MAP }, Likeness("Name")),
    Actions: List(&block! { Name, Command, Args: VALUES }, Likeness("Name")),
    Schedule: block! { Cron: block! { Start, End, Timezone } },
};

const CONSTRAINTS: Kind = List(&block! { LTarget, RTarget, Operand }, Likeness("LTarget"));
const AFFINITIES: Kind = List(&block! { LTarget, RTarget, Operand, Weight }, Likeness("LTarget"));
const SPREADS: Kind = List(&SPREAD, Likeness("Attribute"));
const SPREAD: Kind = block! { Attribute, Weight, SpreadTarget: List(&block! { Value, Percent }, Likeness("Value")) };

const UPDATE: Kind = block! {
    MaxParallel, HealthCheck, Canary, AutoRevert, AutoPromote,
    Stagger: Duration, MinHealthyTime: Duration, HealthyDeadline: Duration, ProgressDeadline: Duration,
};
const MIGRATE: Kind = block! { MaxParallel, HealthCheck, MinHealthyTime: Duration, HealthyDeadline: Duration };
const RESTART: Kind = block! { Attempts, Mode, RenderTemplates, Interval: Duration, Delay: Duration };
const RESCHEDULE: Kind = block! {
    Attempts, DelayFunction, Unlimited, Interval: Duration, Delay: Duration, MaxDelay: Duration,
};
const SCALING: Kind = block! {
    Min, Max, Enabled, Type, Policy: CONFIG,
    ID: Discarded, Namespace: Discarded, Target: Discarded, CreateIndex: Discarded, ModifyIndex: Discarded,
};

const VOLUME: Kind = block! {
    Name, Type, Source, ReadOnly, Sticky, AccessMode, AttachmentMode, PerAlloc,
    MountOptions: block! { FSType, MountFlags: VALUES },
};
const MOUNTS: Kind = List(&MOUNT, Likeness("Destination"));
const MOUNT: Kind = block! { Volume, Destination, ReadOnly, PropagationMode, SELinuxLabel };

const RESOURCES: Kind = block! {
    CPU, Cores, MemoryMB, MemoryMaxMB, SecretsMB, IOPS, DiskMB: Discarded, Networks: NETWORKS,
    Devices: List(&block! { Name, Count, Constraints: CONSTRAINTS, Affinities: AFFINITIES }, Likeness("Name")),
    NUMA: Optional(&block! { Affinity, Devices: VALUES }),
};
const NETWORKS: Kind = List(&NETWORK, Likeness("Mode"));
const NETWORK: Kind = block! {
    Mode, CIDR, IP, Hostname, MBits, Device: Discarded, ReservedPorts: PORTS, DynamicPorts: PORTS,
    DNS: Optional(&block! { Servers: VALUES, Searches: VALUES, Options: VALUES }),
    CNI: Optional(&block! { Args: STRING_MAP }),
};
const PORTS: Kind = List(&block! { Label, Value, To, HostNetwork, IgnoreCollision }, Likeness("Label"));

const LOGS: Kind = block! { MaxFiles, MaxFileSizeMB, Disabled, Enabled: Discarded };
const ARTIFACT: Kind = block! {
    GetterSource, GetterMode, GetterInsecure, RelativeDest, Chown, GetterOptions: STRING_MAP, GetterHeaders: STRING_MAP,
};
const TEMPLATE: Kind = block! {
    SourcePath, DestPath, EmbeddedTmpl, ChangeMode, ChangeSignal, Once, Perms, LeftDelim, RightDelim, Envvars,
    ErrMissingKey, Splay: Duration, VaultGrace: Duration, Uid: Optional(&Plain), Gid: Optional(&Plain),
    ChangeScript: Optional(&block! { Command, Args: VALUES, Timeout: Duration, FailOnError, RunOnFirstRender }),
    Wait: Optional(&block! { Min: Optional(&Duration), Max: Optional(&Duration) }),
};
const VAULT: Kind = block! {
    Policies: VALUES, Role, Namespace, Cluster, Env, DisableFile, ChangeMode, ChangeSignal, AllowTokenExpiration,
};
const CONSUL: Kind = block! { Namespace, Cluster, Partition };
const IDENTITY: Kind = block! {
    Name, Audience: VALUES, ChangeMode, ChangeSignal, Env, File, Filepath, ServiceName, TTL: Duration,
    ExtraClaims: VALUES,
};

const SERVICES: Kind = List(&SERVICE, Likeness("Name"));
const SERVICE: Kind = block! {
    Name, PortLabel, AddressMode, Address, TaskName, OnUpdate, Provider, Cluster, Kind, EnableTagOverride,
    Tags: VALUES, CanaryTags: VALUES, Meta: STRING_MAP, CanaryMeta: STRING_MAP, TaggedAddresses: STRING_MAP,
    Checks: List(&CHECK, Likeness("Name")), CheckRestart: Optional(&CHECK_RESTART), Identity: Optional(&IDENTITY),
    Weights: Optional(&block! { Passing, Warning }), Namespace: Discarded,
    Connect: block! {
        Native, SidecarService: Optional(&SIDECAR_SERVICE), SidecarTask: Optional(&SIDECAR_TASK), Gateway: GATEWAY,
    },
};
const CHECK: Kind = block! {
    Name, Type, Command, Args: VALUES, Path, Protocol, PortLabel, Expose, AddressMode, Advertise: Discarded,
    Interval: Duration, Timeout: Duration, InitialStatus, Notes, TLSServerName, TLSSkipVerify, Method, Body,
    Header: Map(&VALUES), CheckRestart: Optional(&CHECK_RESTART), GRPCService, GRPCUseTLS, TaskName, OnUpdate,
    SuccessBeforePassing, FailuresBeforeCritical, FailuresBeforeWarning,
};
const CHECK_RESTART: Kind = block! { Limit, Grace: Duration, IgnoreWarnings };

const SIDECAR_SERVICE: Kind = block! { Tags: VALUES, Port, Proxy: PROXY, DisableDefaultTCPCheck, Meta: STRING_MAP };
const SIDECAR_TASK: Kind = block! {
    Name, Driver, User, KillSignal, KillTimeout: Duration, ShutdownDelay: Duration, Config: CONFIG, Env: STRING_MAP,
    Meta: STRING_MAP, Resources: RESOURCES, LogConfig: LOGS, VolumeMounts: MOUNTS, Identities: List(&IDENTITY, Name),
};
const PROXY: Kind = block! {
    LocalServiceAddress, LocalServicePort, Config: CONFIG, Expose: EXPOSE, ExposeConfig: EXPOSE,
    Upstreams: List(&UPSTREAM, Likeness("DestinationName")),
    TransparentProxy: Optional(&block! {
        UID, OutboundPort, NoDNS,
        ExcludeInboundPorts: VALUES, ExcludeOutboundPorts: VALUES, ExcludeOutboundCIDRs: VALUES, ExcludeUIDs: VALUES,
    }),
};
const EXPOSE: Kind = block! { Paths: EXPOSED_PATHS, Path: EXPOSED_PATHS };
const EXPOSED_PATHS: Kind = List(&block! { Path, Protocol, LocalPathPort, ListenerPort }, Likeness("Path"));
const UPSTREAM: Kind = block! {
    DestinationName, DestinationNamespace, DestinationPeer, DestinationPartition, DestinationType, Datacenter,
    LocalBindPort, LocalBindAddress, LocalBindSocketPath, LocalBindSocketMode, Config: CONFIG,
    MeshGateway: block! { Mode },
};

const GATEWAY: Kind = block! {
    Proxy: block! {
        ConnectTimeout: Optional(&Duration), EnvoyGatewayBindTaggedAddresses, EnvoyGatewayNoDefaultBind,
        EnvoyDNSDiscoveryType, Config: CONFIG,
        EnvoyGatewayBindAddresses: Map(&block! { Name: Discarded, Address, Port }),
    },
    Ingress: Optional(&block! { TLS: GATEWAY_TLS, Listeners: List(&LISTENER, Likeness("Port")) }),
    Terminating: Optional(&block! {
        Services: List(&block! { Name, CAFile, CertFile, KeyFile, SNI }, Likeness("Name")),
    }),
    Mesh: Optional(&block! {}),
};
const LISTENER: Kind = block! { Port, Protocol, Services: List(&INGRESS_SERVICE, Likeness("Name")) };
const INGRESS_SERVICE: Kind = block! {
    Name, Hosts: VALUES, TLS: GATEWAY_TLS, RequestHeaders: HEADER_EDITS, ResponseHeaders: HEADER_EDITS,
    MaxConnections: Optional(&Plain), MaxPendingRequests: Optional(&Plain), MaxConcurrentRequests: Optional(&Plain),
};
const GATEWAY_TLS: Kind = Optional(&block! {
    Enabled, TLSMinVersion, TLSMaxVersion, CipherSuites: VALUES, SDS: Optional(&block! { ClusterName, CertResource }),
});
const HEADER_EDITS: Kind = block! { Add: STRING_MAP, Set: STRING_MAP, Remove: VALUES };
