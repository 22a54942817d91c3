//! Deletes a namespace, or says what is still in it. Nomad's own refusal names only the region.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use serde::Deserialize;

use crate::{
    error::{Error, Result},
    nomad::{self, JobStatus, Request},
    provider::{Context, operations::once_idle},
    sync::lock,
};

/// The same run may be deleting what is in the namespace at this moment, if the program states no dependency. So the
/// delete fails only once nothing has left for this long. With `customTimeouts.delete` it waits to the end.
const GRACE: Duration = Duration::from_secs(4);

/// How many objects of a kind the error names.
const MOST_NAMES: usize = 10;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    #[serde(rename = "ID", alias = "Path")]
    name: String,
    #[serde(default)]
    stop: bool,
    #[serde(default)]
    status: JobStatus,
}

pub async fn remove(cx: &Context, namespace: &str) -> Result<()> {
    let last_change = Mutex::new((Vec::new(), Instant::now()));
    once_idle(cx, || async {
        let outcome = cx.nomad.remove(Request::delete(["namespace", namespace]).needs("management")).await;
        let Err(nomad::Error::InUse(_)) = outcome else { return Ok(outcome?) };
        let holders = holders(cx, namespace).await?;
        let mut last_change = lock(&last_change);
        if last_change.0 != holders {
            *last_change = (holders.clone(), Instant::now());
        }
        if holders.iter().all(|(_, names)| names.is_empty()) {
            return Ok(outcome?);
        }
        let cause = format!("it still holds {}", describe(&holders));
        let has_stalled = cx.timeout.is_none() && last_change.1.elapsed() >= GRACE;
        let error = if has_stalled { Error::new(cause) } else { nomad::Error::InUse(cause).into() };
        Err(error
            .hint("stop or delete them and run again; if this stack declares them, make them depend on the namespace"))
    })
    .await
}

/// The names of what won't leave by itself, by kind. A job that has been stopped is on its way.
async fn holders(cx: &Context, namespace: &str) -> Result<Vec<(&'static str, Vec<String>)>> {
    let mut holders = Vec::new();
    for (kind, request) in [
        ("job", Request::get(["jobs"])),
        ("variable", Request::get(["vars"])),
        ("CSI volume", Request::get(["volumes"]).query("type", "csi")),
    ] {
        let listed = cx.nomad.list::<Listed>(request.namespace(namespace)).await?.into_iter();
        holders.push((kind, listed.filter(|it| !it.stop && it.status != JobStatus::Dead).map(|it| it.name).collect()));
    }
    Ok(holders)
}

fn describe(holders: &[(&str, Vec<String>)]) -> String {
    let kind = |(kind, names): &(&str, Vec<String>)| {
        let shown: Vec<_> = names.iter().take(MOST_NAMES).map(|name| format!("`{name}`")).collect();
        let more = names.len() - shown.len();
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        format!("{kind}{} {}{more}", if names.len() > 1 { "s" } else { "" }, shown.join(", "))
    };
    holders.iter().filter(|(_, names)| !names.is_empty()).map(kind).collect::<Vec<_>>().join("; ")
}
