//! The resource types, one file each.

mod acl_auth_method;
mod acl_binding_rule;
pub(crate) mod acl_policy;
pub(crate) mod acl_role;
pub(crate) mod acl_token;
mod deployment_promotion;
pub(crate) mod job;
mod job_dispatch;
pub(crate) mod namespace;
pub(crate) mod node_pool;
mod quota;
pub(crate) mod scheduler_config;
mod sentinel_policy;
mod variable;
mod volumes;

use self::volumes::{csi, host};
use crate::provider::{ResourceHandler, resource};

pub fn all() -> Vec<Box<dyn ResourceHandler>> {
    vec![
        // Sorted by token.
        resource::<acl_auth_method::AclAuthMethod>(),
        resource::<acl_binding_rule::AclBindingRule>(),
        resource::<acl_policy::AclPolicy>(),
        resource::<acl_role::AclRole>(),
        resource::<acl_token::AclToken>(),
        resource::<csi::Csi<csi::CsiVolume>>(),
        resource::<csi::Csi<csi::CsiVolumeRegistration>>(),
        resource::<deployment_promotion::DeploymentPromotion>(),
        resource::<host::Host<host::DynamicHostVolume>>(),
        resource::<host::Host<host::DynamicHostVolumeRegistration>>(),
        resource::<csi::Csi<csi::ExternalVolume>>(),
        resource::<job::Job>(),
        resource::<job_dispatch::JobDispatch>(),
        resource::<namespace::Namespace>(),
        resource::<node_pool::NodePool>(),
        resource::<quota::Quota>(),
        resource::<scheduler_config::SchedulerConfig>(),
        resource::<sentinel_policy::SentinelPolicy>(),
        resource::<variable::Variable>(),
        resource::<csi::Csi<csi::Volume>>(),
    ]
}
