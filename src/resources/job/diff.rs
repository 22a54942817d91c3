//! Diff: prints the plan, and puts it into the engine's terms.

use std::mem::take;

use super::{
    Job, check, files, partial,
    planning::{self, Handover},
    report, secrets,
    source::{SOURCES, SPEC},
    stored::StoredJob,
    triggers,
};
use crate::{
    error::{Error, Result},
    job::plan::{Action, Cause, Order, Plan, Refusal, Step},
    list_cache::Purpose,
    provider::{Context, Diff, Stored},
    schema::Change,
};

/// Inputs that matter only through the job that they give, or that nothing is done about.
const NO_CHANGE_ALONE: [&str; 12] = [
    "jobspec",
    SPEC,
    "namespace",
    "hcl2",
    check::KEEPS_ORDER,
    "json",
    files::KEY,
    triggers::SALT,
    "__imported",
    "hcl1",
    "consulToken",
    "vaultToken",
];

/// `generic` has every input that differs from the outputs.
pub async fn run(cx: &Context, inputs: &Job, stored: &Stored<Job>, generic: Diff) -> Result<Diff> {
    if cx.is_refresh {
        return refresh(cx, stored).await;
    }
    secrets::announce(cx, &stored.key());
    let mut observer = planning::observer(cx, inputs, Some(stored), Step::Deploy);
    (observer.list, observer.policy.explains) = (Some(Purpose::Diff), true);
    observer.observed = Handover::read_in_check(cx);
    let describe = |error: Error| error.during(format_args!("compare {} with the program", stored.key()));
    let in_part =
        if cx.is_unknown(SPEC) { partial::show(cx, inputs, stored, take(&mut observer.observed)).await } else { None };
    let is_printed = in_part.is_some();
    let plan = match in_part {
        Some(plan) => plan,
        None => planning::plan_or_compare_inputs(&mut observer).await.map_err(describe)?,
    };
    // The engine may delete the old job before it creates the new one, so this refusal can't wait for the Create.
    if let (Action::Refuse(refusal), true) = (&plan.action, plan.causes.contains(&Cause::Identity)) {
        return Err(refusal.to_error(&plan.key).during(format_args!("replace {}", stored.key())));
    }
    if !is_printed {
        report::print(cx, &plan, &inputs.file_edits_since(stored.last_run()));
    }

    let (edits, changes) = generic.changes.into_iter().partition(|change| NO_CHANGE_ALONE.contains(&change.key()));
    let diff = Diff { changes, delete_first: plan.order == Order::DeleteFirst, ..Diff::default() };
    let mut diff = Differ { cx, inputs, stored, edits, diff }.translate(&plan);
    if matches!(plan.action, Action::Refuse(Refusal::Undoes(..))) {
        diff.name_no_input();
    }
    // Only an update can encrypt the outputs once a spec with a secret field has become secret as a whole.
    if cx.is_secret(SPEC) && secrets::reach_outputs(&cx.marked_inputs) && !cx.is_secret("name") {
        diff.update(SPEC);
    }
    if !diff.changes.is_empty() {
        Handover::leave(observer);
    }
    Ok(diff)
}

/// The Diff of a refresh follows its Read, which has just stored what the live job is at.
async fn refresh(cx: &Context, stored: &Stored<Job>) -> Result<Diff> {
    let mut observer = planning::observer(cx, stored.last_run(), Some(stored), Step::Refresh);
    observer.policy.explains = true;
    let has_read = |address: &String| *address == observer.policy.address;
    observer.observed.stub = stored.state().address.as_ref().is_none_or(has_read).then(|| stored.stub());
    let plan = observer.plan().await;
    let plan = plan.map_err(|error| error.during(format_args!("compare {} with the program", stored.key())))?;
    report::print(cx, &plan, &[]);
    let mut diff = Diff::default();
    if !plan.causes.is_empty() {
        // No property has this name. It stands in the CLI's summary.
        diff.update("drift");
    }
    Ok(diff)
}

struct Differ<'a> {
    cx: &'a Context,
    inputs: &'a Job,
    stored: &'a Stored<Job>,
    /// The edits to the job's source, which count only if they change the job.
    edits: Vec<Change>,
    diff: Diff,
}

impl Differ<'_> {
    fn translate(mut self, plan: &Plan) -> Diff {
        if plan.causes.iter().any(|cause| matches!(cause, Cause::Edit | Cause::Identity)) {
            self.report_edits();
        } else if !plan.causes.is_empty() {
            // No input has caused it, so `replaceOnChanges` must not make a replacement of it.
            self.diff.update_whole();
        }
        if matches!(plan.action, Action::Replace) {
            self.replace();
        }
        self.diff
    }

    /// Names the inputs that the user has edited, so that `--diff` shows them and `replaceOnChanges` fires on them.
    fn report_edits(&mut self) {
        let last = self.stored.last_run();
        let is_edited = |key: &str| match key {
            "jobspec" => self.cx.is_unknown(key) || self.inputs.jobspec != last.jobspec,
            SPEC => self.cx.is_unknown(key) || self.inputs.spec != last.spec,
            "namespace" => self.cx.is_unknown(key) || self.inputs.namespace != last.namespace,
            "hcl2" => self.cx.is_unknown(key) || !self.inputs.has_values_of(last),
            files::KEY => !self.inputs.file_edits_since(last).is_empty(),
            _ => false,
        };
        let edited: Vec<&str> = SOURCES.into_iter().chain([files::KEY]).filter(|key| is_edited(key)).collect();
        self.diff
            .changes
            .extend(self.edits.drain(..).filter(|edit| edited.contains(&edit.key()) && edit.key() != files::KEY));
        edited.iter().for_each(|key| self.diff.update(if *key == files::KEY { "files" } else { key }));
        if edited.is_empty() && !self.diff.touches(triggers::KEY) {
            self.diff.update(self.source());
        }
    }

    fn replace(&mut self) {
        let cause = ["namespace", "jobspec", SPEC, "hcl2", "files"].into_iter().find(|key| self.diff.touches(key));
        self.diff.replace(cause.unwrap_or(self.source()));
    }

    fn source(&self) -> &'static str {
        if self.inputs.spec.is_some() { SPEC } else { "jobspec" }
    }
}
