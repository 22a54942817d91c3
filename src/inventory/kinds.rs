//! Where Nomad lists the objects of each resource type, and which of them are worth importing.

use serde_json::Value;

use crate::{
    job::model::tree::Tree,
    nomad::{DEFAULT_NAMESPACE, Request, routed_ending},
};

/// A resource type whose objects can be listed.
pub struct Kind {
    pub token: &'static str,
    /// Starts the name of each resource. No prefix starts another, so the names of two types never clash.
    pub(super) prefix: &'static str,
    pub(super) source: Source,
}

pub(super) enum Source {
    List(List),
    /// Each region has exactly one.
    SchedulerConfig,
}

pub(super) struct List {
    /// What follows `/v1/`, for the list and for one object.
    routes: [&'static str; 2],
    query: Option<(&'static str, &'static str)>,
    /// The field of an entry that an import takes as the ID, and the one that a person knows it by.
    pub fields: [&'static str; 2],
    /// The rights that listing and importing take, for the warning that names what is missing.
    pub needs: &'static str,
    pub is_namespaced: bool,
    pub keeps: fn(&Value) -> bool,
}

impl Kind {
    pub fn of(token: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.token == token)
    }

    /// The last part of the token, such as `AclPolicy`.
    pub fn name(&self) -> &'static str {
        self.token.rsplit(':').next().unwrap_or(self.token)
    }

    pub fn is_namespaced(&self) -> bool {
        matches!(&self.source, Source::List(list) if list.is_namespaced)
    }

    pub fn is_csi_volume(&self) -> bool {
        self.prefix == CSI_PREFIX
    }

    /// Whether another type is the first choice for the same objects. Nomad doesn't record who made a CSI volume's
    /// storage, so the first choice is the type whose deletion leaves the storage alone.
    pub fn is_alternative(&self) -> bool {
        self.is_csi_volume() && self.name() != "CsiVolumeRegistration"
    }
}

impl List {
    const fn of(routes: [&'static str; 2], fields: [&'static str; 2], needs: &'static str) -> Self {
        Self { routes, query: None, fields, needs, is_namespaced: false, keeps: |_| true }
    }

    pub fn all(&self, namespace: Option<&str>) -> Request {
        let request = Request::get(self.routes[0].split('/')).query_opt("namespace", namespace);
        self.query.into_iter().fold(request, |request, (name, value)| request.query(name, value))
    }

    /// Whether the route for one object leads to the one with this ID.
    pub fn can_read(&self, id: &str) -> bool {
        let is_routed_elsewhere = match self.routes[1] {
            "job" => routed_ending(id).is_some(),
            "volume/csi" => id.contains('/'),
            _ => false,
        };
        !is_routed_elsewhere && !matches!(id, "." | "..")
    }

    pub fn one(&self, id: &str, namespace: Option<&str>) -> Request {
        Request::get(self.routes[1].split('/').chain([id])).query_opt("namespace", namespace)
    }
}

const BY_NAME: [&str; 2] = ["Name", "Name"];
const MANAGEMENT: &str = "a management token";
const CSI_PREFIX: &str = "csi-volume";

const CSI_VOLUMES: List = List {
    query: Some(("type", "csi")),
    is_namespaced: true,
    ..List::of(["volumes", "volume/csi"], ["ID", "ID"], "`csi-list-volume` and `csi-read-volume`")
};

const HOST_VOLUMES: List = List {
    query: Some(("type", "host")),
    is_namespaced: true,
    ..List::of(["volumes", "volume/host"], ["ID", "Name"], "`host-volume-read`")
};

const fn listed(token: &'static str, prefix: &'static str, list: List) -> Kind {
    Kind { token, prefix, source: Source::List(list) }
}

/// What other objects refer to comes before them, as it would in a program.
pub static KINDS: [Kind; 18] = [
    Kind { token: "nomad:index/schedulerConfig:SchedulerConfig", prefix: "scheduler", source: Source::SchedulerConfig },
    listed(
        "nomad:index/quoteSpecification:QuoteSpecification",
        "quota",
        List::of(["quotas", "quota"], BY_NAME, "`quota:read`"),
    ),
    listed(
        "nomad:index/sentinelPolicy:SentinelPolicy",
        "sentinel-policy",
        List::of(["sentinel/policies", "sentinel/policy"], BY_NAME, MANAGEMENT),
    ),
    listed(
        "nomad:index/nodePool:NodePool",
        "node-pool",
        List {
            keeps: |pool| !matches!(pool.text("Name"), "all" | "default"),
            ..List::of(["node/pools", "node/pool"], BY_NAME, "`node_pool:read`")
        },
    ),
    listed(
        "nomad:index/namespace:Namespace",
        "namespace",
        List {
            keeps: |namespace| namespace.text("Name") != DEFAULT_NAMESPACE,
            ..List::of(["namespaces", "namespace"], BY_NAME, "a capability in the namespace")
        },
    ),
    listed("nomad:index/aclPolicy:AclPolicy", "policy", List::of(["acl/policies", "acl/policy"], BY_NAME, MANAGEMENT)),
    listed("nomad:index/aclRole:AclRole", "role", List::of(["acl/roles", "acl/role"], ["ID", "Name"], MANAGEMENT)),
    listed(
        "nomad:index/aclAuthMethod:AclAuthMethod",
        "auth-method",
        List::of(["acl/auth-methods", "acl/auth-method"], BY_NAME, MANAGEMENT),
    ),
    listed(
        "nomad:index/aclBindingRule:AclBindingRule",
        "binding-rule",
        List::of(["acl/binding-rules", "acl/binding-rule"], ["ID", "AuthMethod"], MANAGEMENT),
    ),
    listed(
        "nomad:index/aclToken:AclToken",
        "token",
        List::of(["acl/tokens", "acl/token"], ["AccessorID", "Name"], MANAGEMENT),
    ),
    listed("nomad:index/csiVolumeRegistration:CsiVolumeRegistration", CSI_PREFIX, CSI_VOLUMES),
    listed("nomad:index/csiVolume:CsiVolume", CSI_PREFIX, CSI_VOLUMES),
    listed("nomad:index/externalVolume:ExternalVolume", CSI_PREFIX, CSI_VOLUMES),
    listed("nomad:index/volume:Volume", CSI_PREFIX, CSI_VOLUMES),
    listed(
        "nomad:index/dynamicHostVolume:DynamicHostVolume",
        "host-volume",
        List { keeps: |volume| !volume.text("PluginID").is_empty(), ..HOST_VOLUMES },
    ),
    listed(
        "nomad:index/dynamicHostVolumeRegistration:DynamicHostVolumeRegistration",
        "host-volume",
        List { keeps: |volume| volume.text("PluginID").is_empty(), ..HOST_VOLUMES },
    ),
    listed(
        "nomad:index/variable:Variable",
        "variable",
        List {
            is_namespaced: true,
            ..List::of(["vars", "var"], ["Path", "Path"], "`list` and `read` on the variables")
        },
    ),
    listed(
        "nomad:index/job:Job",
        "job",
        List {
            // A busy cluster has far more children than jobs, so the server leaves them out.
            query: Some(("filter", r#"ParentID == """#)),
            is_namespaced: true,
            keeps: |job| !job.flag("Stop"),
            ..List::of(["jobs", "job"], ["ID", "ID"], "`list-jobs` and `read-job`")
        },
    ),
];
