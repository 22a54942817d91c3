//! ACL policies, and the roles that bundle them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shape::each;
use crate::{
    nomad::Request,
    provider::{Answer, Context, Function, found},
    resources::acl_role::PolicyLink,
    schema::from_nomad,
};

/// Looks up an ACL policy. If there is none of that name, the result has no properties.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetAclPolicy {
    /// The policy's name.
    name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Policy {
    /// What the policy is for.
    description: String,
    /// The policy's rules, as they were written.
    rules: String,
}

impl Function for GetAclPolicy {
    const TOKEN: &str = "nomad:index/getAclPolicy:getAclPolicy";
    type Output = Policy;

    async fn call(&self, cx: &Context) -> Answer<Policy> {
        let request = Request::get(["acl", "policy", &self.name]).needs("management");
        let Some(policy) = cx.nomad.find::<Value>(request).await? else { return Ok(None) };
        found(&self.name, from_nomad(&policy)?)
    }
}

/// Lists the ACL policies. A client token sees only its own.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetAclPolicies {
    /// Keeps the policies whose name starts with this.
    prefix: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Policies {
    /// The policies, by name.
    policies: Vec<ListedPolicy>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ListedPolicy {
    /// The policy's name.
    name: String,
    /// What the policy is for.
    description: String,
}

impl Function for GetAclPolicies {
    const TOKEN: &str = "nomad:index/getAclPolicies:getAclPolicies";
    type Output = Policies;

    async fn call(&self, cx: &Context) -> Answer<Policies> {
        let request = Request::get(["acl", "policies"]).query_opt("prefix", self.prefix.as_deref());
        found("nomad-policies", Policies { policies: each(cx.nomad.list(request).await?)? })
    }
}

/// Looks up an ACL role. If there is none with that ID, the result has no properties.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetAclRole {
    /// The role's ID.
    id: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Role {
    /// The role's name.
    name: String,
    /// What the role is for.
    description: String,
    /// The policies that the role grants.
    policies: Vec<PolicyLink>,
}

impl Function for GetAclRole {
    const TOKEN: &str = "nomad:index/getAclRole:getAclRole";
    type Output = Role;

    async fn call(&self, cx: &Context) -> Answer<Role> {
        let request = Request::get(["acl", "role", &self.id]).needs("management");
        let Some(role) = cx.nomad.find::<Value>(request).await? else { return Ok(None) };
        found(&self.id, from_nomad(&role)?)
    }
}

/// Lists the ACL roles. A client token sees only its own.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetAclRoles {
    /// Keeps the roles whose ID starts with this.
    prefix: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Roles {
    /// The roles.
    acl_roles: Vec<ListedRole>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ListedRole {
    /// The role's ID.
    id: String,
    #[serde(flatten)]
    role: Role,
}

impl Function for GetAclRoles {
    const TOKEN: &str = "nomad:index/getAclRoles:getAclRoles";
    type Output = Roles;

    async fn call(&self, cx: &Context) -> Answer<Roles> {
        let request = Request::get(["acl", "roles"]).query_opt("prefix", self.prefix.as_deref());
        found("nomad-roles", Roles { acl_roles: each(cx.nomad.list(request).await?)? })
    }
}
