//! The inputs of `Job`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::job::{jobspec::Digests, spec::Spec};

/// A Nomad job, from a jobspec or from typed data.
///
/// Every run compares the program with the live job, so a change shows when the two differ in a field that the program
/// owns, and no refresh is needed first. `ignoreChanges` takes paths into the job, such as `taskGroups.web.count`, and
/// `modifyIndex` to disregard all changes made outside Pulumi.
///
/// Import a job as `<ID>@<namespace>`, or by its ID alone from the namespace `default`.
///
/// ```yaml
/// resources:
///   web:
///     type: nomad:Job
///     properties:
///       jobspec: |
///         variable "seconds" {}
///
///         job "web" {
///           group "web" {
///             task "app" {
///               driver = "raw_exec"
///               config {
///                 command = "/bin/sleep"
///                 args    = [var.seconds]
///               }
///             }
///           }
///         }
///       hcl2:
///         vars:
///           seconds: "3600"
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    /// The job, in HCL2 or as JSON. Give this or `spec`.
    #[serde(default)]
    #[schemars(extend("alwaysOutput" = true))]
    pub(super) jobspec: String,
    /// The job as typed data, with the blocks and attributes of a jobspec. Give this or `jobspec`. No output repeats it.
    #[schemars(extend("noOutput" = true))]
    pub(super) spec: Option<Spec>,
    /// The job's namespace. A job that names another one is an error. Without this input, it is the one that the job
    /// names, or `default`.
    pub(super) namespace: Option<String>,
    /// Says that `jobspec` is JSON. JSON is recognised without this too.
    pub(super) json: Option<bool>,
    /// Variables and file access for a jobspec in HCL2.
    pub(super) hcl2: Option<Hcl2>,
    /// Whether to return as soon as the job is registered, which is the default. With `false`, the run waits until the
    /// job is healthy or has completed, and fails if it isn't.
    #[serde(default = "yes")]
    pub(super) detach: bool,
    /// Whether deleting the resource stops the job. Defaults to `true`.
    #[serde(default = "yes")]
    pub(super) deregister_on_destroy: bool,
    /// Whether deleting the resource also removes the stopped job and its history.
    pub(super) purge_on_destroy: Option<bool>,
    /// Whether a new job ID replaces the resource, which is the default. With `false`, the new job is registered and
    /// the old one keeps running, unmanaged.
    #[serde(default = "yes")]
    pub(super) deregister_on_id_change: bool,
    /// Overrides soft-mandatory Sentinel policies.
    pub(super) policy_override: Option<bool>,
    /// Leaves the count of every existing group as it is in the cluster.
    #[serde(default)]
    pub(super) preserve_counts: bool,
    /// Leaves the `resources` of every existing task as they are in the cluster.
    pub(super) preserve_resources: Option<bool>,
    /// Starts the job on each run if someone has stopped it, or if it is a batch job that has finished.
    #[serde(default)]
    pub(super) rerun_if_dead: bool,
    /// Any values, secret or not. When they change, the job's allocations are replaced as its `update` block says, and a
    /// batch or sysbatch job runs again. Adding the first trigger to a job is such a change, and so is removing the
    /// last. The job keeps a digest of them in its meta key `pulumi_restart`, which gives no secret away.
    pub(super) restart_triggers: Option<Vec<Value>>,
    /// Fills the output `allocationIds`.
    #[serde(default)]
    #[schemars(extend("deprecated" = "Use `getAllocations`, which gives the allocations as they are now."))]
    pub(super) read_allocation_ids: bool,
    /// Has no effect: the jobspec is always read as HCL2.
    #[schemars(extend("deprecated" = "Nomad no longer reads HCL1; remove this input."))]
    pub(super) hcl1: Option<bool>,
    /// A Consul token to register the job with.
    #[schemars(extend("secret" = true, "deprecated" = "Nomad 1.10 dropped Consul tokens in jobs; use workload identities."))]
    pub(super) consul_token: Option<String>,
    /// A Vault token to register the job with.
    #[schemars(extend("secret" = true, "deprecated" = "Nomad 1.10 dropped Vault tokens in jobs; use workload identities."))]
    pub(super) vault_token: Option<String>,
    /// Added by Check if the jobspec reads files.
    #[serde(rename = "__files")]
    pub(super) files: Option<Files>,
    /// Added by Check from a move away from `spec` until the jobspec is edited, so that the move reorders nothing.
    #[serde(rename = "__keepsOrder")]
    pub(super) keeps_order: Option<bool>,
    /// Added by Check if a trigger is secret.
    #[serde(rename = "__salt")]
    #[schemars(extend("secret" = true))]
    pub(super) salt: Option<String>,
    /// Set in the outputs of a failed run, where the output `namespace` would pass for the input of that name.
    #[serde(rename = "__namesNoNamespace")]
    pub(super) names_no_namespace: Option<bool>,
    /// Set by an import, until the first run stores the program's own inputs.
    #[serde(rename = "__imported")]
    pub(super) imported: Option<bool>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hcl2 {
    /// Values for the jobspec's variables, each written as for `nomad job run -var`.
    pub(super) vars: Option<BTreeMap<String, String>>,
    /// The paths of variable files, as for `nomad job run -var-file`. A later file beats an earlier one, and `vars` beats
    /// them all. Relative paths start at the program's directory.
    pub(super) var_files: Option<Vec<String>>,
    /// Lets the jobspec call `file` and the other filesystem functions.
    pub(super) allow_fs: Option<bool>,
    /// The directory where the relative paths of `file` and the other filesystem functions start. Defaults to the
    /// program's directory.
    pub(super) base_dir: Option<String>,
    /// Has no effect: the jobspec is always read as HCL2.
    #[schemars(extend("deprecated" = "HCL2 is always on; remove this input."))]
    pub(super) enabled: Option<bool>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Files {
    /// By call, such as `file("app.conf")`.
    pub digests: Digests,
    /// The job's meta keys and counts, as JSON text: the engine's time grows with the number of values in the state.
    pub(super) declared: String,
    /// A digest of the job itself, which tells that a file has only moved. Empty if the job has random values.
    pub(super) job: String,
    /// Nomad could not be asked, so computed paths are missing and `declared` is stale. The next run must ask.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) partial: bool,
}

fn yes() -> bool {
    true
}

impl Job {
    /// What a program gives that names nothing but these.
    pub(super) fn new(jobspec: String, json: bool, vars: Option<BTreeMap<String, String>>) -> Self {
        Self {
            jobspec,
            spec: None,
            namespace: None,
            json: json.then_some(true),
            hcl2: vars.filter(|vars| !vars.is_empty()).map(|vars| Hcl2 { vars: Some(vars), ..Hcl2::default() }),
            detach: true,
            deregister_on_destroy: true,
            purge_on_destroy: None,
            deregister_on_id_change: true,
            policy_override: None,
            preserve_counts: false,
            preserve_resources: None,
            rerun_if_dead: false,
            restart_triggers: None,
            read_allocation_ids: false,
            hcl1: None,
            consul_token: None,
            vault_token: None,
            files: None,
            keeps_order: None,
            salt: None,
            names_no_namespace: None,
            imported: None,
        }
    }

    pub(super) fn vars(&self) -> &BTreeMap<String, String> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        self.hcl2.as_ref().and_then(|hcl2| hcl2.vars.as_ref()).unwrap_or(&NONE)
    }

    pub(super) fn var_files(&self) -> &[String] {
        self.hcl2.as_ref().and_then(|hcl2| hcl2.var_files.as_deref()).unwrap_or_default()
    }

    pub(super) fn file_digests(&self) -> &Digests {
        static NONE: Digests = Digests::new();
        self.files.as_ref().map_or(&NONE, |files| &files.digests)
    }

    pub(super) fn base_dir(&self) -> Option<&str> {
        self.hcl2.as_ref()?.base_dir.as_deref()
    }

    pub(super) fn preserves_resources(&self) -> bool {
        self.preserve_resources == Some(true)
    }

    pub(super) fn allows_fs(&self) -> bool {
        self.hcl2.as_ref().is_some_and(|hcl2| hcl2.allow_fs == Some(true))
    }

    /// False for the arguments of a `get`, which name no job.
    pub(super) fn has_source(&self) -> bool {
        !self.jobspec.is_empty() || self.spec.is_some()
    }

    /// These options, with the job that `other` gives.
    pub(super) fn with_source_of(&self, other: &Self) -> Self {
        let Self { jobspec, spec, namespace, json, hcl2, files, keeps_order, imported, .. } = other.clone();
        Self { jobspec, spec, namespace, json, hcl2, files, keeps_order, imported, ..self.clone() }
    }

    /// Whether the two give the same job from the same files.
    pub(super) fn has_text_of(&self, other: &Self) -> bool {
        (&self.jobspec, &self.spec, &self.namespace, self.allows_fs())
            == (&other.jobspec, &other.spec, &other.namespace, other.allows_fs())
            && self.has_values_of(other)
    }

    /// Whether the two give the jobspec the same variables, and send it to the same files.
    pub(super) fn has_values_of(&self, other: &Self) -> bool {
        (self.vars(), self.var_files(), self.base_dir()) == (other.vars(), other.var_files(), other.base_dir())
    }

    /// Whether this surely is the job of the `last` run. A run of the official plugin recorded no files, and gets the
    /// benefit of the doubt: an edit from before the switch then shows as drift.
    pub(super) fn has_source_of(&self, last: &Self) -> bool {
        self.has_text_of(last) && last.files.as_ref().is_none_or(|files| &files.digests == self.file_digests())
    }
}
