//! Describes a resource to the plan, and hands what its Diff has found out to the call that follows.

use super::{
    Job, report,
    source::{self, Sources},
    stored::StoredJob,
    triggers,
};
use crate::{
    error::Result,
    job::{
        observe::Observer,
        plan::{LastApplied, Observed, Plan, Policy, Source, Stack, Step, Trigger},
    },
    nomad::{DeploymentStatus, RegisterOptions},
    provider::{self, Context, Stored},
    schema,
};

pub type JobObserver<'a> = Observer<'a, Sources<'a>>;

pub fn observer<'a>(cx: &'a Context, inputs: &'a Job, stored: Option<&'a Stored<Job>>, step: Step) -> JobObserver<'a> {
    let trigger = triggers::trigger(cx, inputs, stored);
    let source = match stored {
        _ if source::is_unknown(cx) => Source::Unknown,
        Some(stored) if inputs.has_source_of(stored.last_run()) && trigger != Trigger::Changed => {
            Source::AsLastRun(inputs.digest(cx, inputs.file_digests()))
        }
        _ => Source::Edited,
    };
    let policy = Policy {
        step,
        explains: false,
        detach: inputs.detach,
        rerun_if_dead: inputs.rerun_if_dead,
        deregister_on_id_change: inputs.deregister_on_id_change,
        adopt_existing: cx.options.adopt_existing == Some(true),
        ignore_changes: cx.ignore_changes.clone(),
        rules: inputs.rules(&cx.ignore_changes),
        region: cx.nomad.region().map(str::to_owned),
        address: provider::digest(cx.nomad.address()),
        may_undo: cx.may_undo.clone(),
        now: jiff::Timestamp::now(),
        stack: Stack::of_urn(cx.urn()),
        trigger,
        token: triggers::token(inputs, stored),
    };
    let options = RegisterOptions {
        policy_override: inputs.policy_override == Some(true),
        consul_token: inputs.consul_token.as_deref().or(cx.options.consul_token.as_deref()),
        vault_token: inputs.vault_token.as_deref().or(cx.options.vault_token.as_deref()),
    };
    let last = stored.map(|stored| last_applied(cx, inputs, stored));
    let inputs = Sources { cx, inputs, stored };
    Observer {
        nomad: &cx.nomad,
        cluster: &cx.run.jobs,
        inputs,
        source,
        last,
        policy,
        options,
        list: None,
        observed: Observed::default(),
    }
}

pub fn last_applied(cx: &Context, inputs: &Job, stored: &Stored<Job>) -> LastApplied {
    let (outputs, state, last_run) = (&stored.outputs, stored.state(), stored.last_run());
    LastApplied {
        key: stored.key(),
        rules: last_run.rules(&state.cache.ignored),
        is_cache_current: state.cache.digest == last_run.digest(cx, last_run.file_digests()),
        state,
        seen: stored.stub(),
        version: outputs.version,
        may_be_one_shot: outputs.kind.ends_with("batch") && outputs.periodic_configs.is_empty(),
        kind: outputs.kind.clone(),
        has_instances: outputs.has_instances(),
        has_canaries: outputs.has_canaries(),
        deployment_id: outputs.deployment_id.clone(),
        left_canaries: outputs.deployment_status == DeploymentStatus::Running.to_string(),
        detach: stored.inputs.detach,
        deregister_on_destroy: stored.inputs.deregister_on_destroy,
        purge_on_destroy: stored.inputs.purge_on_destroy == Some(true),
        reads_allocations: last_run.read_allocation_ids,
        lacks_file_digests: last_run.files.is_none() && !inputs.file_digests().is_empty(),
    }
}

/// Replaces the ignore list, for a call that the engine gives none.
pub fn ignore(observer: &mut JobObserver<'_>, paths: Vec<String>) {
    observer.policy.rules = observer.inputs.inputs.rules(&paths);
    observer.policy.ignore_changes = paths;
}

/// A restart that is no edit leaves drift as it is where the program may have meant it to: under `modifyIndex`, and in a
/// forced replacement, to which the engine gives no ignore list.
pub async fn spare_drift(observer: &mut JobObserver<'_>) -> Result<()> {
    let (Sources { cx, inputs, stored }, Policy { trigger, rules, .. }) = (&observer.inputs, &observer.policy);
    let is_unedited = stored.is_some_and(|stored| inputs.has_source_of(stored.last_run()));
    let (cx, is_forced) = (*cx, trigger.is_forced());
    let spares = is_forced || (*trigger == Trigger::Changed && is_unedited && rules.ignores_modify_index());
    if let Some(last) = observer.last.clone().filter(|_| spares && observer.source != Source::Unknown) {
        let drifted = observer.decide(|planner| planner.drifted_paths(&last)).await?;
        let paths = [if is_forced { last.state.cache.ignored } else { cx.ignore_changes.clone() }, drifted].concat();
        if is_forced {
            cx.record(|record| record.ignore_changes.clone_from(&paths));
        }
        ignore(observer, paths);
    }
    Ok(())
}

/// For Diff and the previews. The same stack may be what builds or repairs the cluster, so they go on without it.
pub async fn plan_or_compare_inputs(observer: &mut JobObserver<'_>) -> Result<Plan> {
    match async {
        spare_drift(observer).await?;
        observer.plan().await
    }
    .await
    {
        Err(error) if error.nomad().is_some() => {
            let Sources { cx, inputs, .. } = observer.inputs;
            report::unchecked(cx, &error);
            let is_unedited = matches!(observer.source, Source::AsLastRun(_));
            observer.observed.offline = Some(if is_unedited { Default::default() } else { inputs.outline(cx)? });
            observer.plan().await
        }
        planned => planned,
    }
}

/// What a Diff that found a change leaves for the Create, Update or preview of the same resource, which then parses and
/// plans nothing a second time. It is also how the Create of a replacement learns what it replaces.
pub struct Handover {
    replaced: Option<(Stored<Job>, Vec<String>)>,
    observed: Option<(String, Box<Observed>)>,
}

impl Handover {
    pub fn leave(observer: JobObserver<'_>) {
        let Sources { cx, inputs, .. } = observer.inputs;
        let observed = Some(observer.observed).filter(|observed| observed.offline.is_none());
        let digest = inputs.digest(cx, inputs.file_digests());
        cx.record(|record| record.observed = observed.map(|observed| (digest, Box::new(observed))));
    }

    /// What Check has left for Diff, without what depends on the ignore list, which Check can only assume.
    pub fn read_in_check(cx: &Context) -> Observed {
        let mut observed =
            cx.record(|record| record.observed.take()).map(|(_, observed)| *observed).unwrap_or_default();
        observed.forget_comparisons();
        observed.parsed.take_if(|_| cx.ignore_changes.iter().any(|path| path == "*"));
        observed
    }

    pub fn take(cx: &Context) -> Self {
        let replaced = cx.replaced.as_ref();
        Self {
            replaced: replaced.and_then(|it| Some((provider::load(&it.entry).ok()?, it.ignore_changes.clone()))),
            observed: cx.record(|record| record.observed.take()),
        }
    }

    /// The observer of an Update, or with no `stored` state of a Create. Its live jobs may be out of date.
    pub fn observer<'a>(
        &'a mut self,
        cx: &'a Context,
        inputs: &'a Job,
        stored: Option<&'a Stored<Job>>,
        is_preview: bool,
    ) -> JobObserver<'a> {
        let observed = self.observed.take().filter(|(digest, _)| *digest == inputs.digest(cx, inputs.file_digests()));
        let observed = observed.map(|(_, observed)| *observed).unwrap_or_default();
        match (stored, &self.replaced) {
            (Some(stored), _) => {
                let step = if is_retry(inputs, stored) { Step::Retry } else { Step::Deploy };
                Observer { observed, ..observer(cx, inputs, Some(stored), step) }
            }
            (None, Some((replaced, ignore_changes))) => {
                let step = if is_preview { Step::PreviewRecreate } else { Step::Recreate };
                let mut observer = observer(cx, inputs, Some(replaced), step);
                ignore(&mut observer, ignore_changes.clone());
                observer.observed.parsed = observed.parsed;
                observer
            }
            (None, None) => observer(cx, inputs, None, Step::Deploy),
        }
    }
}

/// Whether the state is the official plugin's, and no option has changed that would explain the Update.
fn is_retry(inputs: &Job, stored: &Stored<Job>) -> bool {
    stored.outputs.memo.is_none() && schema::encode(&stored.inputs.with_source_of(inputs)) == schema::encode(inputs)
}
