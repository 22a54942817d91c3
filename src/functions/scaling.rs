//! The policies that jobs' `scaling` blocks make.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    lookup::in_ambient_namespace,
    shape::{each, go_json, rewrite},
};
use crate::{
    nomad::Request,
    provider::{Answer, Context, Function, found},
    schema::from_nomad,
};

/// Looks up a scaling policy. If there is none with that ID, the result has no properties.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetScalingPolicy {
    /// The policy's ID.
    id: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Policy {
    /// The lowest value that the target may be scaled to.
    min: i64,
    /// The highest value that the target may be scaled to.
    max: i64,
    /// The `policy` block that the autoscaler reads, as JSON text. `null` if there is none.
    policy: String,
    #[serde(flatten)]
    details: Details,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Details {
    /// Whether the autoscaler may act on the policy.
    enabled: bool,
    /// `horizontal`, `vertical_cpu` or `vertical_mem`.
    r#type: String,
    /// What is scaled, under the keys `Namespace`, `Job`, `Group` and perhaps `Task`.
    target: BTreeMap<String, String>,
}

impl Function for GetScalingPolicy {
    const TOKEN: &str = "nomad:index/getScalingPolicy:getScalingPolicy";
    type Output = Policy;

    async fn call(&self, cx: &Context) -> Answer<Policy> {
        let request = Request::get(["scaling", "policy", &self.id]).needs("read-scaling-policy");
        let Some(mut policy) = cx.nomad.find::<Value>(in_ambient_namespace(cx, request)).await? else {
            return Ok(None);
        };
        rewrite(&mut policy, "Policy", |block| go_json(block).into());
        found(&self.id, from_nomad(&policy)?)
    }
}

/// Lists the scaling policies in the namespace that `NOMAD_NAMESPACE` names, or else in `default`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetScalingPolicies {
    /// Keeps the policies of this job.
    job_id: Option<String>,
    /// Keeps the policies whose type starts with this.
    r#type: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Policies {
    /// The policies.
    policies: Vec<ListedPolicy>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ListedPolicy {
    /// The policy's ID.
    id: String,
    #[serde(flatten)]
    details: Details,
}

impl Function for GetScalingPolicies {
    const TOKEN: &str = "nomad:index/getScalingPolicies:getScalingPolicies";
    type Output = Policies;

    async fn call(&self, cx: &Context) -> Answer<Policies> {
        let request = in_ambient_namespace(cx, Request::get(["scaling", "policies"]).needs("list-scaling-policies"))
            .query_opt("job", self.job_id.as_deref())
            .query_opt("type", self.r#type.as_deref());
        found("nomad-scaling-policies", Policies { policies: each(cx.nomad.list(request).await?)? })
    }
}
