//! One spelling for what Nomad accepts in several. Nomad reads a job the same before and after.

use serde_json::{Map, Value};

use super::schema::{JOB, Kind, each_block};
use super::tree::Tree;

pub fn respell(job: &mut Value) {
    each_block(job, JOB, &mut |members, kind| {
        fold_case(members, kind);
        rename_deprecated(members, kind, "ExposeConfig", "Expose");
        rename_deprecated(members, kind, "Path", "Paths");
    });
    for group in job.items_mut("TaskGroups") {
        group.items_mut("Tasks").iter_mut().for_each(hoist_default_identity);
    }
}

/// Go's decoder takes a field's name in any case. The keys of maps are exact.
fn fold_case(members: &mut Map<String, Value>, kind: Kind) {
    let odd: Vec<String> = members.keys().filter(|name| kind.member(name) == Kind::Unknown).cloned().collect();
    for name in odd {
        if let Some((field, _)) = kind.fields().iter().find(|(field, _)| field.eq_ignore_ascii_case(&name))
            && let Some(value) = members.remove(&name)
            && members.get(*field).is_none_or(Value::is_null)
        {
            members.insert((*field).to_owned(), value);
        }
    }
}

/// Where a block has a field under two names, the older name wins.
fn rename_deprecated(members: &mut Map<String, Value>, kind: Kind, old: &str, new: &str) {
    if members.contains_key(old)
        && kind.member(new) != Kind::Unknown
        && let Some(value) = members.remove(old).filter(|value| !value.is_null())
    {
        members.insert(new.to_owned(), value);
    }
}

/// A task's default identity may be listed among the named ones.
fn hoist_default_identity(task: &mut Value) {
    if let Some(identities) = task.list_mut("Identities")
        && let Some(position) = identities.iter().rposition(|identity| matches!(identity.text("Name"), "" | "default"))
    {
        let default = identities.remove(position);
        task.set("Identity", default);
    }
}
