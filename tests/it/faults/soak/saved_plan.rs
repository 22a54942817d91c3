//! The step that saves a plan, lets another writer act, and holds the plan against the result as the engine does.

use serde_json::Value;

use super::{
    Subject, ignore_list,
    model::{COUNT, Expected, Live, MODIFY_INDEX, SCALING, STAMP},
};

impl Subject<'_> {
    pub(super) fn apply_a_saved_plan(&mut self) -> &'static str {
        let Some((state, memory)) = self.slot.current.clone().zip(self.memory.clone()) else { return self.up() };
        let plan = |it: &Self| {
            let (plugin, inputs) = (it.cluster.plugin(), it.declared().inputs);
            let mut checked = plugin.check(&state, &inputs).ok()?;
            checked.as_object_mut()?.retain(|name, _| !name.starts_with('_'));
            let diff = it.cluster.plugin().diff(&state, &inputs, &ignore_list(&it.program)).ok()?;
            Some((checked, diff.changes, it.live(), it.expected())).filter(|_| !diff.replaces)
        };
        let Some((planned, plans_a_step, before, was_due)) = plan(self) else { return self.up() };
        let meddling = self.meddle();
        self.history.push(format!("  save a plan, {meddling}, apply it"));
        let Some((checked, needs_a_step, after, is_due)) = plan(self) else { return self.up() };
        let goes_ahead = checked == planned && (plans_a_step || !needs_a_step);
        let outside = |inputs: &Value| inputs["changedOutsidePulumi"].to_string();
        self.history.push(format!(
            "  {} then {}, steps: {plans_a_step} then {needs_a_step}",
            outside(&planned),
            outside(&checked)
        ));

        // Check can go only by the ignore list of the last update.
        let last_run = &memory.last_run;
        let is_stored =
            |path: &str| state.outputs["__ignored"].as_array().is_some_and(|it| it.contains(&Value::from(path)));
        let view = |live: &Option<Live>, is_free: &dyn Fn(&str) -> bool| {
            let mut live = live.clone()?;
            let is_autoscaled =
                last_run.fields.contains_key(SCALING) && live.fields.get(SCALING).is_some_and(|it| it == "true");
            live.fields.retain(|path, _| !(is_free(path) || (*path == COUNT && is_autoscaled)));
            Some((live.fields, live.is_stopped, live.is_batch))
        };
        let has_changed = |is_free: &dyn Fn(&str) -> bool| view(&before, is_free) != view(&after, is_free);
        let is_unguarded = |path: &str| is_stored(path) || !last_run.fields.contains_key(path);
        let is_harmless = |path: &str| path == STAMP || (is_stored(path) && self.program.ignored.contains(path));
        let may_be_collected = last_run.is_batch || memory.saw_it_stopped;
        let is_collected = may_be_collected && after.is_none();
        // A collected job counts as unchanged, and so does one that comes back as the last run left it.
        let as_left = after.clone().map(|live| Live { fields: last_run.fields.clone(), ..live });
        let is_back =
            may_be_collected && before.is_none() && view(&as_left, &is_unguarded) == view(&after, &is_unguarded);
        if matches!(is_due, Expected::Write(_))
            && has_changed(&is_unguarded)
            && !is_stored(MODIFY_INDEX)
            && !is_collected
            && !is_back
        {
            self.expect("whether a plan outlasts a change to the program's fields", goes_ahead, false);
        }
        // An edit of the count takes it from the autoscaler for this run.
        let count = |live: &Option<Live>| live.as_ref().map(|live| live.fields[COUNT].clone());
        let loses_scale = self.program.fields[COUNT] != last_run.fields[COUNT] && count(&before) != count(&after);
        if !has_changed(&is_harmless)
            && !loses_scale
            && !memory.wait_failed
            && (was_due != Expected::Keep || is_due == Expected::Keep)
        {
            self.expect("whether a plan outlasts a harmless write", goes_ahead, true);
        }
        if !goes_ahead {
            return "refused plan";
        }
        self.up();
        "applied plan"
    }
}
