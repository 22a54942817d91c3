//! `SchedulerConfig`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::{Error, Result},
    nomad::{self, Request},
    property::Object,
    provider::{Context, Drift, NoOutputs, Resource, State, Stored, WhenGone, Written},
    schema::{from_nomad, to_nomad},
};

const ROUTE: [&str; 3] = ["operator", "scheduler", "configuration"];
const ID_PREFIX: &str = "nomad-scheduler-configuration-";

/// The keys of `preemptionConfig`, and Nomad's names for them.
const SCHEDULERS: [(&str, &str); 4] = [
    ("batch_scheduler_enabled", "BatchSchedulerEnabled"),
    ("service_scheduler_enabled", "ServiceSchedulerEnabled"),
    ("sysbatch_scheduler_enabled", "SysBatchSchedulerEnabled"),
    ("system_scheduler_enabled", "SystemSchedulerEnabled"),
];

/// The scheduler's settings for one region.
///
/// Settings that have no input here, such as a paused evaluation broker, stay as they are, and deleting the resource
/// changes nothing. Import it as `nomad-scheduler-configuration-<region>`.
///
/// ```yaml
/// resources:
///   scheduler:
///     type: nomad:SchedulerConfig
///     properties:
///       schedulerAlgorithm: spread
///       memoryOversubscriptionEnabled: true
///       preemptionConfig:
///         system_scheduler_enabled: true
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SchedulerConfig {
    /// `binpack`, the default, fills one node before the next. `spread` evens the load out.
    #[serde(default = "binpack")]
    #[schemars(extend("choices" = ["binpack", "spread"]))]
    scheduler_algorithm: String,
    /// Whether tasks may use more memory than they reserve, up to their `memory_max`.
    #[serde(default)]
    memory_oversubscription_enabled: bool,
    /// Which kinds of job may evict those of lower priority: `batch_scheduler_enabled`, `service_scheduler_enabled`, `sysbatch_scheduler_enabled` and `system_scheduler_enabled`. A key that is left out is false, although a new cluster has the last one on.
    #[serde(default)]
    pub(crate) preemption_config: BTreeMap<String, bool>,
    /// How many fitting nodes the scheduler scores for a job with a spread or an affinity. 0 stands for Nomad's default of 100. When this is left out, the cluster's setting stays as it is.
    #[schemars(extend("computed" = true, "since" = "2.0.1"))]
    node_limit_for_feasibility_checks: Option<u32>,
}

#[derive(Deserialize)]
struct Current {
    #[serde(rename = "SchedulerConfig")]
    settings: Object,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Verdict {
    updated: bool,
}

fn binpack() -> String {
    "binpack".into()
}

impl Resource for SchedulerConfig {
    const TOKEN: &str = "nomad:index/schedulerConfig:SchedulerConfig";
    const NOUN: &str = "scheduler configuration";
    const DRIFT: Option<Drift> = Some(Drift { list: None, when_gone: WhenGone::Rewrite, has_random_id: false });
    type Outputs = NoOutputs;

    fn settle(&mut self) {
        for (key, nomad_key) in SCHEDULERS {
            let is_on = self.preemption_config.remove(nomad_key).unwrap_or_default();
            self.preemption_config.entry(key.into()).or_insert(is_on);
        }
    }

    fn validate(&self) -> Result<()> {
        let keys = SCHEDULERS.map(|(key, _)| key);
        match self.preemption_config.keys().find(|key| !keys.contains(&key.as_str())) {
            Some(key) => Err(Error::new(format_args!("`preemptionConfig` has no key `{key}`"))
                .hint(format_args!("its keys are `{}`", keys.join("`, `")))),
            None => Ok(()),
        }
    }

    async fn find(&self, cx: &Context) -> Result<Option<State<Self>>> {
        Self::fetch(cx, "").await.map(Some)
    }

    fn is_vacant(_: &State<Self>) -> bool {
        true
    }

    async fn write(&self, cx: &Context, _: Option<&Stored<Self>>, live: Option<&Value>) -> Result<Written<Self>> {
        let written = Written::Id(format!("{ID_PREFIX}{}", cx.nomad.home_region().await?));
        let live = live.and_then(Value::as_object).cloned().unwrap_or_default();
        let mut preemption = live.get("PreemptionConfig").and_then(Value::as_object).cloned().unwrap_or_default();
        let is_on = |key| self.preemption_config.get(key).copied().unwrap_or_default();
        preemption.extend(SCHEDULERS.map(|(key, nomad_key)| (nomad_key.to_owned(), is_on(key).into())));
        let mut wanted = live.clone();
        wanted.extend(to_nomad(self));
        wanted.insert("PreemptionConfig".into(), preemption.into());
        if wanted == live {
            return Ok(written);
        }
        let index = live.get("ModifyIndex").and_then(Value::as_u64).unwrap_or_default();
        // Nomad answers a lost race with a 200.
        let verdict: Verdict =
            cx.nomad.json(Request::put(ROUTE, &wanted).query("cas", index).needs("operator:write")).await?;
        if verdict.updated { Ok(written) } else { Err(nomad::Error::Conflict.into()) }
    }

    async fn read(cx: &Context, id: &str, stored: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        if stored.is_none() {
            let ours = format!("{ID_PREFIX}{}", cx.nomad.home_region().await?);
            if id != ours {
                return Err(Error::new(format_args!("in this provider's region its ID is `{ours}`"))
                    .hint("use that ID, or a provider for the other region"));
            }
        }
        Self::fetch(cx, id).await.map(Some)
    }

    async fn delete(_: &Context, _: &Stored<Self>) -> Result<()> {
        Ok(())
    }
}

impl SchedulerConfig {
    /// It has no stamp, since it is the cluster's one configuration whatever its indexes are.
    pub(crate) async fn fetch(cx: &Context, id: &str) -> Result<State<Self>> {
        let document = cx.nomad.json::<Current>(Request::get(ROUTE).needs("operator:read")).await?.settings.into();
        let mut live: Self = from_nomad(&document)?;
        live.settle();
        live.preemption_config.retain(|key, _| SCHEDULERS.iter().any(|(known, _)| known == key));
        Ok(State { document, ..State::new(id, live, NoOutputs {}) })
    }
}
