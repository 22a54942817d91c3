//! Delete: stops the job, if the plan says that it is the one in the state.

use std::time::Duration;

use super::{Job, planning, report, stored::StoredJob};
use crate::{
    error::{Error, Result},
    job::{
        apply,
        plan::{Action, Step},
    },
    provider::{Context, Stored},
};

/// Long enough for `shutdown_delay`, `kill_timeout` and poststop tasks. `customTimeouts.delete` takes its place.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60);

pub async fn run(cx: &Context, stored: &Stored<Job>) -> Result<()> {
    let mut observer = planning::observer(cx, stored.last_run(), Some(stored), Step::Delete);
    loop {
        let plan = observer.plan().await.map_err(|error| match error.nomad() {
            Some(_) => error,
            None => error.hint(
                "the job has been registered anew, and the stored jobspec is needed to tell whether it is still this \
                 stack's; run `pulumi refresh` to accept it as such, or `pulumi state delete` to leave it running",
            ),
        })?;
        report::print(cx, &plan, &[]);
        match (&plan.action, &plan.live) {
            (Action::Stop, Some(live)) => apply::stop(&cx.nomad, &plan.key, live).await?,
            (Action::Purge, Some(live)) if !apply::purge(&cx.nomad, &plan.key, live).await? => {}
            _ => return Ok(()),
        }
        if plan.waits {
            let timeout = cx.timeout.unwrap_or(DEFAULT_TIMEOUT);
            cx.progress("waiting for its tasks to exit");
            if !apply::await_exit(&cx.nomad, &plan.key, timeout).await? {
                return Err(Error::new(format_args!(
                    "it is stopped, but its tasks have not exited within {timeout:?}"
                ))
                .hint("run again to go on waiting, or allow more time with `customTimeouts`"));
            }
        }
        observer.observed.stopped = plan.live;
        observer.observed.live.clear();
    }
}
