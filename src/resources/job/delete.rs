//! Delete: stops the job, if the plan says that it is the one in the state.

use super::{Job, planning, report, stored::StoredJob};
use crate::{
    error::Result,
    job::{
        apply,
        plan::{Action, Step},
    },
    provider::{Context, Stored},
};

pub async fn run(cx: &Context, stored: &Stored<Job>) -> Result<()> {
    let mut observer = planning::observer(cx, stored.last_run(), Some(stored), Step::Delete);
    planning::ignore(&mut observer, stored.state().cache.ignored);
    let plan = observer.plan().await.map_err(|error| match error.nomad() {
        Some(_) => error,
        None => error.hint(
            "the job has been registered anew, and the stored jobspec is needed to tell whether it is still this \
             stack's; run `pulumi refresh` to accept it as such, or `pulumi state delete` to leave it running",
        ),
    })?;
    report::print(cx, &plan, &[]);
    if let (Action::Stop, Some(live)) = (&plan.action, &plan.live) {
        apply::stop_live(&cx.nomad, &plan.key, live, stored.inputs.purge_on_destroy == Some(true)).await?;
    }
    Ok(())
}
