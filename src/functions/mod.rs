//! The functions, one file for each subject.
//!
//! A function's struct holds its arguments. Its result is read straight from Nomad's reply by
//! [`from_nomad`](crate::schema::from_nomad), once the reply has been brought into the result's shape.

mod acl_policies;
mod acl_tokens;
mod allocations;
mod cluster;
mod csi;
mod host_volume;
mod job;
mod job_parser;
mod jwks;
mod lookup;
mod namespaces;
mod node_pools;
mod nodes;
mod scaling;
mod services;
mod shape;
mod variable;

use crate::provider::{FunctionHandler, function};

pub fn all() -> Vec<Box<dyn FunctionHandler>> {
    vec![
        // Sorted by token.
        function::<acl_policies::GetAclPolicies>(),
        function::<acl_policies::GetAclPolicy>(),
        function::<acl_policies::GetAclRole>(),
        function::<acl_policies::GetAclRoles>(),
        function::<acl_tokens::GetAclToken>(),
        function::<acl_tokens::GetAclTokens>(),
        function::<allocations::GetAllocations>(),
        function::<cluster::GetDatacenters>(),
        function::<allocations::GetDeployments>(),
        function::<host_volume::GetDynamicHostVolume>(),
        function::<job::GetJob>(),
        function::<job_parser::GetJobParser>(),
        function::<jwks::GetJwks>(),
        function::<namespaces::GetNamespace>(),
        function::<namespaces::GetNamespaces>(),
        function::<nodes::GetNode>(),
        function::<node_pools::GetNodePool>(),
        function::<node_pools::GetNodePools>(),
        function::<nodes::GetNodes>(),
        function::<csi::GetPlugin>(),
        function::<csi::GetPlugins>(),
        function::<cluster::GetRegions>(),
        function::<scaling::GetScalingPolicies>(),
        function::<scaling::GetScalingPolicy>(),
        function::<cluster::GetSchedulerPolicy>(),
        function::<services::GetService>(),
        function::<services::GetServices>(),
        function::<variable::GetVariable>(),
        function::<csi::GetVolumes>(),
    ]
}
