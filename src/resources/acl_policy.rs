//! `AclPolicy`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::{Error, Result},
    nomad::{Request, default_namespace},
    provider::{Context, Drift, List, NoOutputs, Reference, Resource, State, Stored, Written, limits},
    schema::{document_over, from_nomad},
};

/// An ACL policy: a named set of rights, which tokens, roles and workloads can be given.
///
/// Import it by its name.
///
/// ```yaml
/// resources:
///   readers:
///     type: nomad:AclPolicy
///     properties:
///       name: readers
///       description: Look, but don't touch
///       rulesHcl: |
///         namespace "default" {
///           policy = "read"
///         }
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AclPolicy {
    /// The policy's name. Made up from the resource's name when left out.
    #[schemars(extend("autoName" = true, "replace" = true))]
    name: String,
    /// What the policy is for.
    #[serde(default)]
    description: String,
    /// The rules, in HCL or JSON. Nomad keeps the text as it is, so any edit is a change.
    #[schemars(extend("nomad" = "Rules"))]
    rules_hcl: String,
    /// The workloads whose identities get these rights, with no token.
    #[schemars(extend("since" = "1.4"))]
    job_acl: Option<Workloads>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workloads {
    /// The workloads' namespace, `default` when left out.
    #[serde(default = "default_namespace")]
    namespace: String,
    /// Narrows it to one job of that namespace. Leaving it out needs Nomad 1.10.2.
    #[serde(default)]
    job_id: String,
    /// Narrows it to one group of that job.
    #[serde(default)]
    group: String,
    /// Narrows it to one task of that group.
    #[serde(default)]
    task: String,
}

impl Resource for AclPolicy {
    const TOKEN: &str = "nomad:index/aclPolicy:AclPolicy";
    const NOUN: &str = "ACL policy";
    const GLOBAL: bool = true;
    const DRIFT: Option<Drift> = Some(Drift::by_name(List::new(&["acl", "policies"], "Name")));
    type Outputs = NoOutputs;

    fn key(&self) -> Option<&str> {
        Some(&self.name)
    }

    fn validate(&self) -> Result<()> {
        limits::named(&self.name, "-", &self.description)?;
        let (narrow, wide) = match &self.job_acl {
            Some(it) if !it.task.is_empty() && it.group.is_empty() => ("task", "group"),
            Some(it) if !it.group.is_empty() && it.job_id.is_empty() => ("group", "jobId"),
            _ => return Ok(()),
        };
        Err(Error::new(format_args!("`jobAcl.{narrow}` needs `jobAcl.{wide}`")).hint("set both, or neither"))
    }

    fn references(&self) -> Vec<Reference<'_>> {
        self.job_acl.iter().map(|workloads| Reference::namespace(&workloads.namespace)).collect()
    }

    async fn write(&self, cx: &Context, _: Option<&Stored<Self>>, live: Option<&Value>) -> Result<Written<Self>> {
        let policy = document_over(self, live);
        cx.nomad.send(Request::put(["acl", "policy", &self.name], &policy).needs("management")).await?;
        Ok(Written::Id(self.name.clone()))
    }

    async fn read(cx: &Context, id: &str, _: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        let request = Request::get(["acl", "policy", id]).needs("management");
        let Some(live) = cx.nomad.find::<Value>(request).await? else {
            return Ok(None);
        };
        let mut policy: Self = from_nomad(&live)?;
        // Other clients send a blank block for none, which must not pass for the whole default namespace.
        policy.job_acl.take_if(|_| live.pointer("/JobACL/Namespace").is_some_and(|namespace| namespace == ""));
        Ok(Some(State::new(id, policy, NoOutputs {}).stamped(&live)))
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        Ok(cx.nomad.remove(Request::delete(["acl", "policy", &stored.id]).needs("management")).await?)
    }
}
