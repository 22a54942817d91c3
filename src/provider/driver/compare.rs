//! How a program differs from an object, be that in the state or in Nomad.

use serde_json::Value;

use super::{ignore::keep_live, state::Driver};
use crate::{
    property::{Ignored, Object, Path, Properties},
    provider::{Context, Diff, Resource, Stored, plan::Difference},
    schema::{self, Change},
    units::is_zero,
};

impl<R: Resource> Driver<R> {
    /// What an update of `base` would write: the program's inputs, with `base`'s own value in each ignored place.
    pub(super) fn wanted(&self, new: &R, base: &R, ignored: &Ignored) -> Object {
        if R::DRIFT.is_none() || ignored.paths.is_empty() {
            return schema::encode(new);
        }
        keep_live(&self.signature().inputs, schema::encode(new), &schema::encode(base), &ignored.paths)
    }

    /// The inputs that differ, going by their types alone.
    pub(super) fn compare(&self, new: &R, base: &R, ignored: &Ignored) -> Diff {
        let wanted = self.wanted(new, base, ignored);
        let mut changes = schema::compare(&self.signature().inputs, &schema::encode(base), &wanted);
        changes.retain(|change| !ignored.covers(&change.path));
        Diff { changes, ..Diff::default() }
    }

    /// The same, as the resource type judges it.
    pub(super) fn changes(&self, cx: &Context, new: &R, base: &Stored<R>, ignored: &Ignored) -> Vec<Change> {
        let mut diff = self.compare(new, &base.inputs, ignored);
        new.refine(cx, base, &mut diff);
        diff.changes
    }

    /// The values behind `changes`. One is secret if it is so in one of `marked`, or if the type declares it so.
    pub(super) fn differences(
        &self,
        changes: &[Change],
        values: [Object; 2],
        marked: &[&Properties],
    ) -> Vec<Difference> {
        let mut all = Properties::default();
        marked.iter().for_each(|properties| all.inherit_secrets(properties));
        let [old, new] = values.map(|values| {
            let mut side = Properties::from(values);
            schema::mark_secrets(&self.signature().inputs, &mut side);
            all.secrets.append(&mut side.secrets);
            side.values
        });
        let paths =
            changes.iter().flat_map(|it| leaves(&it.path, &old, &new).into_iter().map(|path| (path, it.replace)));
        let difference = |(path, replaces): (Path, bool)| Difference {
            old: path.find_in(&old).cloned(),
            new: path.find_in(&new).cloned(),
            is_secret: all.secrets.iter().any(|secret| secret.overlaps(&path)),
            is_outside: false,
            replaces,
            path,
        };
        paths.map(difference).collect()
    }
}

/// The path itself, or if a whole map or block comes or goes there, the paths of what is set in it.
fn leaves(path: &Path, old: &Object, new: &Object) -> Vec<Path> {
    let ((Some(Value::Object(members)), None) | (None, Some(Value::Object(members)))) =
        (path.find_in(old), path.find_in(new))
    else {
        return vec![path.clone()];
    };
    let set: Vec<_> =
        members.iter().filter(|(_, member)| !is_zero(member)).map(|(key, _)| path.join(key.as_str())).collect();
    if set.is_empty() { vec![path.clone()] } else { set.iter().flat_map(|path| leaves(path, old, new)).collect() }
}
