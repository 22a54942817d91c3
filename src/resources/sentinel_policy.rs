//! `SentinelPolicy`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::Result,
    nomad::Request,
    provider::{Context, Diff, Drift, List, NoOutputs, Resource, State, Stored, Written, operations::fetch_state},
    schema::document_over,
};

/// A Sentinel policy: a rule that jobs or volumes must pass to be accepted. Needs Nomad Enterprise.
///
/// Import it by its name.
///
/// ```yaml
/// resources:
///   servicesOnly:
///     type: nomad:SentinelPolicy
///     properties:
///       name: services-only
///       scope: submit-job
///       enforcementLevel: soft-mandatory
///       policy: |
///         main = rule { job.type is "service" }
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SentinelPolicy {
    /// The policy's name. Made up from the resource's name when left out.
    #[schemars(extend("autoName" = true, "replace" = true))]
    name: String,
    /// What the policy is for.
    #[serde(default)]
    description: String,
    /// What it is run on: `submit-job`, or where Nomad has them, `submit-host-volume` or `submit-csi-volume`.
    scope: String,
    /// What a failure does: `advisory` warns, `soft-mandatory` refuses unless overridden, and `hard-mandatory` refuses.
    #[schemars(extend("choices" = ["advisory", "soft-mandatory", "hard-mandatory"]))]
    enforcement_level: String,
    /// The policy's source. White space before and after it is no change.
    policy: String,
}

impl Resource for SentinelPolicy {
    const TOKEN: &str = "nomad:index/sentinelPolicy:SentinelPolicy";
    const NOUN: &str = "Sentinel policy";
    const GLOBAL: bool = true;
    const DRIFT: Option<Drift> = Some(Drift::by_name(List::new(&["sentinel", "policies"], "Name")));
    type Outputs = NoOutputs;

    fn key(&self) -> Option<&str> {
        Some(&self.name)
    }

    fn refine(&self, cx: &Context, stored: &Stored<Self>, diff: &mut Diff) {
        if !cx.is_unknown("policy") && self.policy.trim() == stored.inputs.policy.trim() {
            diff.dismiss("policy");
        }
    }

    async fn write(&self, cx: &Context, _: Option<&Stored<Self>>, live: Option<&Value>) -> Result<Written<Self>> {
        let policy = document_over(self, live);
        cx.nomad.send(Request::put(["sentinel", "policy", &self.name], &policy).needs("management")).await?;
        Ok(Written::Id(self.name.clone()))
    }

    async fn read(cx: &Context, id: &str, _: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        fetch_state(cx, id, Request::get(["sentinel", "policy", id]).needs("management")).await
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        Ok(cx.nomad.remove(Request::delete(["sentinel", "policy", &stored.id]).needs("management")).await?)
    }
}
