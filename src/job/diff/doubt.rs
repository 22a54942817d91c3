//! Differences that may be the server's own work, depending on its version or its configuration.
//!
//! Such a difference counts only if the program's edit accounts for it, or Nomad's plan confirms it.

use serde_json::Value;

use super::compare::Difference;
use super::place::Hop;
use crate::job::model::normal::is_proxy;
use crate::job::model::schema::Kind;
use crate::job::model::tree::Tree;
use crate::nomad::Job;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    UnknownField,
    DefaultIdentity,
    InjectedProxy,
}

/// `program` is the job as the program gives it, and `form` the normal form that the difference was found in.
pub fn doubt(difference: &Difference, program: &Job, form: &Value) -> Option<Doubt> {
    if is_unknown_to_one_side(difference) {
        Some(Doubt::UnknownField)
    } else if is_default_identity(difference) {
        Some(Doubt::DefaultIdentity)
    } else {
        is_inside_injected_proxy(difference, program, form).then_some(Doubt::InjectedProxy)
    }
}

/// A misspelled key in API JSON, which Nomad drops, or a field that only a newer server has.
fn is_unknown_to_one_side(difference: &Difference) -> bool {
    difference.kind == Kind::Unknown && (difference.old.is_none() || difference.new.as_ref().is_none_or(Value::is_null))
}

/// A server may be set up to give identities to the services and tasks that use Consul or Vault.
fn is_default_identity(difference: &Difference) -> bool {
    difference.new.as_ref().is_none_or(Value::is_null)
        && match difference.place.0.as_slice() {
            [.., list, Hop::Item(_), identity] => list.is_field("Services") && identity.is_field("Identity"),
            [.., Hop::Named(..), list, Hop::Named(name, _)] if list.is_field("Identities") => {
                name.starts_with("vault_") || name.starts_with("consul_")
            }
            _ => false,
        }
}

/// What Nomad puts into an Envoy task is up to the version that registered the job.
pub fn is_inside_injected_proxy(difference: &Difference, program: &Job, form: &Value) -> bool {
    let Some((group, task, [_, ..])) = difference.place.in_task() else { return false };
    let [declared, formed] = [program.0.get("TaskGroups"), form.get("TaskGroups")]
        .map(|groups| groups?.as_array()?.iter().find(|each| each.text("Name") == group)?.named("Tasks", task));
    declared.is_none() && formed.is_some_and(is_proxy)
}
