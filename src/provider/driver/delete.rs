//! Delete: carries the plan out.

use super::{observe::Observer, state::Driver};
use crate::{
    error::Result,
    provider::{
        Context, Entry, Resource,
        plan::{Action, Step},
    },
};

pub(super) async fn run<R: Resource>(driver: &Driver<R>, cx: &Context, old: &Entry) -> Result<()> {
    let stored = driver.load(old)?;
    let Some(drift) = &R::DRIFT else { return R::delete(cx, &stored).await };
    let last_run = (&old.inputs, &stored.declared);
    let mut observer = Observer::new((driver, cx, drift), Step::Delete, last_run, Some((old, &stored)));
    loop {
        let plan = observer.plan().await?;
        observer.print(&plan);
        match plan.action {
            Action::Delete if let Err(error) = R::delete(cx, &stored).await => observer.recover_from(error).await?,
            _ => return Ok(()),
        }
    }
}
