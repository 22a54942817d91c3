//! Puts the old side of some differences into the job on their new side.

use std::cmp::Reverse;

use serde_json::Value;

use super::compare::{Difference, Nature};
use super::place::Hop;
use crate::job::model::tree::Tree;

/// Undoes `differences` in `job`. They were found in `form`, its normal form, where lists keep the job's positions.
pub fn graft(job: &mut Value, form: &Value, differences: &[Difference]) {
    let mut ordered: Vec<&Difference> = differences.iter().collect();
    // No edit may move what a later one points at: the deepest go first, and a list shrinks from its end.
    ordered.sort_by_key(|difference| {
        let turn = match (difference.nature, difference.place.0.last()) {
            (Nature::Added, Some(Hop::Item(position))) => (1, usize::MAX - position),
            (Nature::Added, _) => (1, 0),
            (Nature::Removed(position), _) => (2, position),
            (Nature::Value | Nature::Order, _) => (0, 0),
        };
        (Reverse(difference.place.0.len()), turn)
    });
    for difference in ordered {
        undo(job, form, difference);
    }
}

fn undo(job: &mut Value, form: &Value, difference: &Difference) -> Option<()> {
    let (last, way) = difference.place.0.split_last()?;
    let (parent, form) = way.iter().try_fold((job, form), |(job, form), hop| enter(job, form, hop))?;
    match (difference.nature, difference.old.clone(), last) {
        (Nature::Value, Some(old), _) => *enter(parent, form, last)?.0 = old,
        (Nature::Value, None, Hop::Field(name) | Hop::Key(name)) => drop(parent.unset(name)),
        (Nature::Added, _, _) => {
            let items = parent.as_array_mut()?;
            items.remove(last.position(items)?);
        }
        (Nature::Removed(position), Some(old), _) => {
            let items = as_list(parent)?;
            items.insert(position.min(items.len()), old);
        }
        _ => {}
    }
    Some(())
}

/// Takes one hop in both trees, and makes what the job lacks: an empty container, or a task that Nomad would add.
fn enter<'a, 'b>(job: &'a mut Value, form: &'b Value, hop: &Hop) -> Option<(&'a mut Value, &'b Value)> {
    let form = hop.follow(form).unwrap_or(&Value::Null);
    if let Hop::Field(name) | Hop::Key(name) = hop {
        return Some((job.slot(name), form));
    }
    let items = as_list(job)?;
    let position = hop.position(items).unwrap_or_else(|| {
        items.push(form.clone());
        items.len() - 1
    });
    Some((items.get_mut(position)?, form))
}

fn as_list(value: &mut Value) -> Option<&mut Vec<Value>> {
    if value.is_null() {
        *value = Value::Array(Vec::new());
    }
    value.as_array_mut()
}
