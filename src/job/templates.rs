//! Which tasks read a variable through a `template`, as far as its text names the path.

use super::model::tree::Tree;
use crate::nomad::Job;

/// What the templates of a namespace's jobs read.
#[derive(Default)]
pub struct Templates {
    reads: Vec<Read>,
    /// How many jobs were not looked at.
    pub left_out: usize,
}

struct Read {
    /// The task, with what Nomad does to it.
    task: String,
    path: String,
    is_prefix: bool,
}

impl Templates {
    /// Takes in the templates that act on a change. A periodic or parameterized job runs no task of its own.
    pub fn add(&mut self, job: &Job) {
        if job.shape().is_parent() && !job.0.get("Dispatched").is_some_and(|flag| flag == true) {
            return;
        }
        for group in job.groups().filter(|group| group.int("Count") != Some(0)) {
            for task in group.items("Tasks") {
                for template in task.items("Templates") {
                    let mode = template.text("ChangeMode");
                    if mode == "noop" || template.flag("Once") {
                        continue;
                    }
                    let (id, group, task) = (job.id(), group.text("Name"), task.text("Name"));
                    let task = format!("job {id}, group {group}, task {task}: change_mode = {mode:?}");
                    for (argument, is_prefix) in arguments(template.text("EmbeddedTmpl")) {
                        let (path, namespace) = argument.split_once('@').unwrap_or((argument, job.namespace()));
                        if namespace == job.namespace() || namespace == "*" {
                            self.reads.push(Read {
                                task: task.clone(),
                                path: path.trim_matches('/').into(),
                                is_prefix,
                            });
                        }
                    }
                }
            }
        }
    }

    /// A line for each task that reads the variable, sorted.
    pub fn readers_of(&self, path: &str) -> Vec<&str> {
        let reads = |read: &&Read| if read.is_prefix { path.starts_with(&read.path) } else { path == read.path };
        let mut tasks: Vec<&str> = self.reads.iter().filter(reads).map(|read| read.task.as_str()).collect();
        tasks.sort_unstable();
        tasks.dedup();
        tasks
    }
}

/// The literal that each call of `nomadVar` or `nomadVarList` is given, directly or by a pipe, and whether it is a prefix.
fn arguments(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let actions = text.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0));
    actions.filter(|action| !action.trim_start_matches(['-', ' ']).starts_with("/*")).flat_map(|action| {
        action.match_indices("nomadVar").filter_map(move |(at, name)| {
            let (before, after) = (action.get(..at)?, action.get(at + name.len()..)?);
            let (is_prefix, after) = match after.strip_prefix("List") {
                Some(after) => (true, after.trim_start_matches("Safe").trim_start()),
                None => (false, after.trim_start()),
            };
            let literal = ['"', '`'].into_iter().find_map(|quote| {
                let piped =
                    || before.trim_end().strip_suffix('|')?.trim_end().strip_suffix(quote)?.rsplit(quote).next();
                after.strip_prefix(quote).and_then(|rest| rest.split(quote).next()).or_else(piped)
            });
            let lists_all = is_prefix && after.trim_end_matches(['-', ' ']).is_empty();
            Some((literal.or(lists_all.then_some(""))?, is_prefix))
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn readers(template: &Value, more: &Value) -> Vec<String> {
        let task = json!({ "Name": "app", "Templates": [template, template] });
        let mut job = json!({ "ID": "shop", "Namespace": "prod", "TaskGroups": [{ "Name": "web", "Tasks": [task] }] });
        job.fill_from(more);
        let mut templates = Templates::default();
        templates.add(&serde_json::from_value(job).unwrap());
        templates.readers_of("app/db").into_iter().map(str::to_owned).collect()
    }

    #[test]
    fn a_template_reads_the_paths_that_it_names() {
        for (text, reads) in [
            (r#"{{ with nomadVar "app/db" }}{{ .user }}{{ end }}"#, true),
            ("{{-with nomadVar\n`/app/db`-}}", true),
            (r#"{{ (nomadVar "other").a }} {{ (nomadVar "app/db@prod").a }}"#, true),
            (r#"{{ with "app/db" | nomadVar }}"#, true),
            (r#"{{ range nomadVarList "app" }}"#, true),
            (r#"{{ range nomadVarListSafe "app/@prod" }}"#, true),
            ("{{ range nomadVarList -}}", true),
            (r#"{{ range nomadVarList "web" }}"#, false),
            (r#"{{ nomadVar "app/db@test" }}"#, false),
            (r#"{{ nomadVar "app/db2" }} {{ nomadVar "app" }}"#, false),
            (r#"{{ nomadVar (printf "%s/db" "app") }}"#, false),
            (r#"{{/* nomadVar "app/db" */}} nomadVar "app/db""#, false),
            ("é{{ nomadVar \"}} {{ nomadVar", false),
        ] {
            let found = readers(&json!({ "EmbeddedTmpl": text, "ChangeMode": "signal" }), &json!({}));
            assert_eq!(
                found,
                Vec::from_iter(reads.then_some(r#"job shop, group web, task app: change_mode = "signal""#)),
                "{text}"
            );
        }
    }

    #[test]
    fn only_a_task_that_runs_and_reacts_is_named() {
        for (mode, once, job, count) in [
            ("restart", false, json!({}), 1),
            ("noop", false, json!({}), 0),
            ("restart", true, json!({}), 0),
            ("restart", false, json!({ "ParameterizedJob": {} }), 0),
            ("restart", false, json!({ "ParameterizedJob": {}, "Dispatched": true }), 1),
        ] {
            let template = json!({ "EmbeddedTmpl": r#"{{ nomadVar "app/db" }}"#, "ChangeMode": mode, "Once": once });
            assert_eq!(readers(&template, &job).len(), count, "{mode} {once} {job}");
        }
    }
}
