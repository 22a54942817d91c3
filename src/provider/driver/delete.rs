//! Delete, of the object that the state knows and of no other that has taken its name.

use super::{Driver, seen::Seen};
use crate::{
    error::Result,
    provider::{Context, Entry, Namesake, Resource},
};

pub(super) async fn run<R: Resource>(driver: &Driver<R>, cx: &Context, old: &Entry) -> Result<()> {
    let stored = driver.load(old)?;
    let reason = R::DRIFT.and_then(|drift| match drift.namesake {
        Namesake::Impossible => None,
        Namesake::Overwrite => Some("it is not the one that this stack made"),
        Namesake::Spare(reason) => Some(reason),
    });
    if let Some(reason) = reason.filter(|_| Seen::of(old).is_some()) {
        let Some(live) = stored.declared.observe(cx, &stored).await? else { return Ok(()) };
        if !driver.may_delete(cx, old, &stored, &live).await? {
            let object = R::identity(&stored.id, &stored.inputs, &stored.outputs);
            cx.warn(format_args!("{object} stays in place, because {reason}"));
            return Ok(());
        }
    }
    R::delete(cx, &stored).await
}
