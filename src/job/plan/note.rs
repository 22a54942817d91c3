//! What a plan has to tell besides the fields that change, and the words for it.

use super::mark::Stack;
use crate::{
    error::Error,
    job::{diff::Warning, rollout::AutoRevert},
    nomad::{self, JobKey, Shape},
    outside::Forbidden,
    ownership::{BORROWED, BORROWED_DIFFERS, BORROWED_STAYS, WAYS_TO_OWN},
    property::show::some_of,
};

#[derive(Clone, Debug)]
pub enum Note {
    Adopts,
    Borrows,
    BecomesOwn,
    OwnAfterAll,
    LeavesBorrowed,
    PurgesOtherType,
    PurgesLastRun,
    Overwrites,
    ChangesType,
    /// The old resource of a replacement is deleted first.
    StopsAndStarts {
        runs_again: bool,
    },
    /// The old resource of a replacement leaves its job running.
    TakesOverFromPredecessor,
    Moves {
        from: JobKey,
        stops_old: bool,
    },
    RegistersAgain,
    Starts,
    RunsAgain,
    /// The job is over, and whether it runs again depends on values that are not known yet.
    MayRunAgain,
    Restarts(Reason, Shape),
    MayRestart,
    RestartsRollout,
    AwaitsRollout,
    ReleaseGivenUp,
    Reverted(AutoRevert),
    /// The job has the program's edit already, as after an update that was killed.
    NotHealthyYet,
    StaysStopped,
    StaysReverted(AutoRevert),
    /// The plan's changes are not made, and may come from an edit to a file.
    MayHideFileEdit,
    NeverRanHere,
    /// With the deployment's ID.
    AwaitsPromotion(String),
    NothingRuns,
    ChildrenRun(Vec<String>),
    /// A dispatch of a periodic job makes a periodic child, which no update reaches.
    ChildrenStayOld(Vec<String>),
    /// With the group, and the count that it has now.
    CountStartsAgain(String, i64),
    /// The job of this ID is not the one in the state, and is left alone.
    SomeoneElses,
    /// Someone else wrote the job between its stop and its purge.
    RegisteredAfterStop,
    /// Unless the values that are not known yet change that.
    MayBeRefused(Refusal),
    RegionUnreachable(String),
    Ignore(Warning),
    /// Nomad's dry run says that it will not take the job, or not yet.
    Rejected(nomad::Error),
}

/// Why a job gets a new restart token.
#[derive(Clone, Copy, Debug)]
pub enum Reason {
    Triggers,
    Replaced,
    Undone,
}

/// Where a note is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Under the job's changes, in the same message.
    Detail,
    Info,
    Warning,
    /// It would read the same for every job of a stack.
    WarningOnce,
}

#[derive(Clone, Debug)]
pub enum Refusal {
    /// A job that the state doesn't know is running under the ID.
    Taken,
    /// The same, where the state does know a job of that ID.
    NotTheStoredJob,
    OtherStack(Stack),
    Borrowed,
    RestartOfBorrowed,
    /// A change of type needs a stop, and Delete leaves a job that is not the stack's running.
    ForeignOfOtherType,
    /// A one-shot may have succeeded, and nobody saw it.
    OutcomeUnknown,
    /// A change of type needs a stop, which `deregisterOnDestroy: false` forbids.
    MayNotStop,
    /// The job would be stopped for a successor that Nomad will not take.
    Rejected(nomad::Error),
    /// The write would undo the changes that are named.
    Undoes(Forbidden, String),
}

impl Note {
    /// `conceal` takes out of an error of Nomad's whatever may quote a secret.
    pub fn describe(&self, key: &JobKey, conceal: impl Fn(Error) -> Error) -> (Placement, String) {
        let detail = |text: &str| (Placement::Detail, text.to_owned());
        let warning = |text: String, hint: &str| (Placement::Warning, format!("{text}\n\nhint: {hint}"));
        match self {
            Self::Adopts => (
                Placement::Info,
                format!(
                    "{key} exists and matches the program, so it will be adopted as it is. Under `--replace`, it is \
                     restarted or run again at the end of the run"
                ),
            ),
            Self::Borrows => (Placement::Info, format!("{key} {BORROWED}\n\nhint: {WAYS_TO_OWN}")),
            Self::BecomesOwn => detail("it was borrowed, and `adoptExisting` makes it this stack's own"),
            Self::OwnAfterAll => detail("the old resource shows that it is this stack's own, so it is not borrowed"),
            Self::LeavesBorrowed => warning(format!("{key} {BORROWED_STAYS}"), WAYS_TO_OWN),
            Self::PurgesOtherType => {
                detail("a stopped or finished job of another type has this ID, and will be purged with its history")
            }
            Self::PurgesLastRun => {
                detail("Nomad runs a sysbatch job again only after a purge, so it will be purged with its history")
            }
            Self::Overwrites => detail("a running job has this ID, and `adoptExisting` lets it be overwritten"),
            Self::ChangesType => detail(
                "Nomad can't change a job's type, or whether it is periodic or parameterized: \
                 the job will be stopped, purged with its history, and registered anew",
            ),
            Self::StopsAndStarts { runs_again: true } => detail("the replacement stops the job, and runs it again"),
            Self::StopsAndStarts { runs_again: false } => detail("the replacement stops the job, and starts it again"),
            Self::TakesOverFromPredecessor => {
                detail("the replacement leaves the job running, and the new resource goes on managing it")
            }
            Self::Moves { from, stops_old } => {
                let place = |it: &JobKey| match it.region.as_ref().filter(|_| from.region != key.region) {
                    Some(region) => format!("{it} of region `{region}`"),
                    None => it.to_string(),
                };
                let fate = if *stops_old { "is stopped afterwards" } else { "keeps running, unmanaged" };
                (Placement::Info, format!("{} takes the place of {}, which {fate}", place(key), place(from)))
            }
            Self::RegistersAgain => detail("it is gone from Nomad, and will be registered again"),
            Self::Starts => detail("it was stopped, and will be started"),
            Self::RunsAgain => detail("it has finished, and will run again"),
            Self::MayRunAgain => {
                detail("it has finished or was stopped, and will run again if an unknown value changes it")
            }
            Self::Restarts(reason, shape) => {
                let reason = match reason {
                    Reason::Triggers => "`restartTriggers` has changed",
                    Reason::Replaced => "the resource is being replaced",
                    Reason::Undone => "the job is no longer at its last restart",
                };
                let effect = match shape {
                    _ if shape.is_parent() => "so it gets a new version, which restarts none of its children",
                    _ if shape.is_one_shot() => "so it will run again",
                    _ => "so its allocations will be replaced, as its `update` block says",
                };
                detail(&format!("{reason}, {effect}"))
            }
            Self::MayRestart => detail("`restartTriggers` is not known yet, so the job may restart"),
            Self::RestartsRollout => {
                detail("its last rollout failed and Nomad has given up, so it will be started anew")
            }
            Self::ReleaseGivenUp => detail("the deployment that awaited promotion has ended without success"),
            Self::AwaitsRollout => detail("nothing will be written, and the update waits for the job to succeed"),
            Self::Reverted(revert) => (Placement::Detail, revert.to_string()),
            Self::NotHealthyYet => {
                (Placement::Info, format!("{key} has the program's changes already, and its rollout has not ended"))
            }
            Self::StaysStopped => warning(
                format!("{key} was stopped outside Pulumi, and stays stopped until the program changes it"),
                "set `rerunIfDead` to start it again, or remove it from the program",
            ),
            Self::StaysReverted(revert) => warning(
                format!("{key} is not running the program's version: {revert}"),
                "`modifyIndex` is in ignoreChanges, so this is no change; mend the job in the program, or take that \
                 path out",
            ),
            Self::MayHideFileEdit => detail(
                "These differences are left as they are. If they come from an edit to a file, that edit will not be \
                 deployed: the state doesn't say what the files held in the last run.\n\nhint: edit the file once more \
                 after this run",
            ),
            Self::NeverRanHere => warning(
                format!(
                    "{key} runs only once, and will not run at the provider's new address, where Nomad has no record \
                     of it"
                ),
                "if this is another cluster, set `rerunIfDead` for one `up`. If it is the same one, `pulumi refresh` \
                 ends this warning",
            ),
            Self::AwaitsPromotion(deployment) => warning(
                format!("{key} has canaries that still await promotion, in deployment {deployment}"),
                "promote them with a `DeploymentPromotion` or `nomad deployment promote`, or end the deployment with \
                 `nomad deployment fail`",
            ),
            Self::NothingRuns => warning(
                format!("{key} should be running, and has no allocation that runs"),
                "the job is as the program has it, so this is no change; `nomad job status` shows what has become of it",
            ),
            Self::ChildrenRun(children) => warning(
                format!("{key} has children that still run, and stopping it leaves them: {}", quoted(children)),
                "let them end, or stop each with `nomad job stop`",
            ),
            Self::ChildrenStayOld(children) => warning(
                format!("{key} has periodic children that will go on launching the old job: {}", quoted(children)),
                "stop each with `nomad job stop`, and dispatch the job again",
            ),
            Self::CountStartsAgain(group, count) => warning(
                format!("in {key}, the count of group `{group}` starts again from the program's, and not from {count}"),
                "to keep the capacity through the move, state that count in the program",
            ),
            Self::SomeoneElses => warning(
                format!("{key} is not the job that this stack deployed, so it is left alone"),
                "another stack may have taken its ID. If the provider's address has changed, this stack's own job may \
                 still be running at the old one",
            ),
            Self::RegisteredAfterStop => warning(
                format!("{key} was stopped, and someone has registered a job with that ID since, so it is not purged"),
                "that job is left alone, and this stack no longer manages it",
            ),
            Self::MayBeRefused(refusal) => {
                let action = format!("deploy {key}, unless the unknown values change that");
                (Placement::Warning, refusal.to_error(key).during(action).to_string())
            }
            Self::RegionUnreachable(region) => (
                Placement::WarningOnce,
                format!(
                    "this cluster has no path to region `{region}`, so the jobs that were there are managed in the \
                     provider's region from now on\n\nhint: if that region is only down, its jobs will go on running \
                     unmanaged; stop them by hand"
                ),
            ),
            Self::Ignore(warning) => (Placement::Warning, warning.to_string()),
            Self::Rejected(error) => {
                (Placement::Warning, conceal(error.clone().into()).during(format_args!("plan {key}")).to_string())
            }
        }
    }
}

fn quoted(ids: &[String]) -> String {
    some_of(ids.iter().map(|id| format!("`{id}`")))
}

impl Refusal {
    pub fn to_error(&self, key: &JobKey) -> Error {
        let JobKey { id, namespace, .. } = key;
        let overwrite = "To overwrite the job, set the provider's `adoptExisting` (PULUMI_NOMAD_ADOPT_EXISTING=true)";
        match self {
            Self::Taken => Error::new("a job with that ID is running already, and it differs from the program's").hint(
                format_args!(
                    "to manage that job, import it as `{id}@{namespace}`. If this resource was renamed, give it an \
                     alias. If it is being replaced, set `deleteBeforeReplace`. {overwrite}"
                ),
            ),
            Self::NotTheStoredJob => Error::new(
                "a job with that ID is running already, but it is not the one that this stack deployed, and it differs \
                 from the program's",
            )
            .hint(format_args!(
                "check that the provider's address leads to the right cluster. To manage that job as it is, remove \
                 this resource with `pulumi state delete` and import `{id}@{namespace}`. {overwrite}"
            )),
            Self::OtherStack(stack) => Error::new(format_args!("a job with that ID belongs to {stack}")).hint(format_args!(
                "check the provider's address and the job's namespace, or give the job another ID. To move it to this \
                 stack, or after `pulumi stack rename`, import it as `{id}@{namespace}`; a resource that is renamed \
                 needs an alias. {overwrite}"
            )),
            Self::Borrowed => Error::new(BORROWED_DIFFERS).hint(WAYS_TO_OWN),
            Self::RestartOfBorrowed => {
                Error::new("it is due for a restart, and this stack has only borrowed it").hint(WAYS_TO_OWN)
            }
            Self::OutcomeUnknown => {
                Error::new("the last run stopped waiting for it, and Nomad no longer knows how it ended")
                    .hint("set `rerunIfDead` to run it again, or `detach: true` to accept that it has run")
            }
            Self::ForeignOfOtherType => Error::new(
                "the job that is running with that ID is not the one that this stack deployed, and has another type \
                 than the program's",
            )
            .hint(
                "check that the provider's address leads to the right cluster, and give the program's job another ID. \
                 To have the running job stopped, purged and replaced instead, run `pulumi refresh` first",
            ),
            Self::MayNotStop => Error::new(
                "Nomad can't change a job's type or whether it is periodic or parameterized, so the job must be stopped \
                 and purged, which `deregisterOnDestroy: false` forbids",
            )
            .hint("give the job a new ID, or deploy `deregisterOnDestroy: true` first and change the type after that"),
            Self::Rejected(error) => error.clone().into(),
            Self::Undoes(why, undone) => why.to_error(undone),
        }
    }
}
