//! Finds the jobspec for a live job: one of the user's files with the values that fit it best, or else a new text.

use std::{collections::BTreeMap, path::Path};

use serde_json::{Value, json};

use super::{
    folder::{self, Folder, JobFile, ValueFile},
    sensitive::{self, is_secret_variable},
};
use crate::{
    cli::parse,
    error::{Error, Result},
    job::{
        diff::{
            Change, DesiredJob, DryRun, IgnoreRules, Last, Secrecy, decide, describe, importable,
            importable_on_same_cluster,
        },
        jobspec::{Form, Jobspec, Sketch, Source, paths, respell, submitted_vars},
        observe::parser,
        plan::{Mark, Stack},
        spec::Spec,
    },
    nomad::{self, Client, DEFAULT_NAMESPACE, Job, JobKey, RegisterOptions, Submitted},
    property::show::printable,
    provider::digest,
    units::is_zero,
};

/// How many files are tried for one job, and how many of a file's variable files.
const MOST_FILES: usize = 8;
const MOST_VAR_FILES: usize = 4;

/// A live job, and the source that Nomad keeps beside it.
pub struct Live<'a> {
    nomad: &'a Client,
    pub key: JobKey,
    pub job: Job,
    submitted: Submitted,
    /// The values of its variables, as `hcl2.vars` takes them.
    pub values: BTreeMap<String, String>,
}

/// A jobspec that declares the live job.
pub struct Fit {
    /// `None` for a text that is in no file yet.
    pub path: Option<String>,
    pub source: Source,
    pub is_json: bool,
    /// Whether the text may spell out a secret, and so belongs in no file.
    pub is_secret: bool,
    base_dir: String,
    desired: DesiredJob,
    /// What deploying it would change.
    pub changes: Vec<Change>,
}

impl<'a> Live<'a> {
    /// `None` if the job has gone.
    pub async fn read(nomad: &'a Client, import_id: &str) -> Result<Option<Self>> {
        let key = parse::key(import_id);
        let Some(job) = nomad.job(&key).await? else { return Ok(None) };
        let submitted = unless_transient(nomad.job_submission(&key, job.version()).await)?.flatten();
        let submitted = submitted.filter(|it| it.format != "json").unwrap_or_default();
        let values = submitted_vars(&submitted).or_else(|| submitted.variable_flags.clone()).unwrap_or_default();
        Ok(Some(Self { nomad, key, job, submitted, values }))
    }

    /// The stack that has registered it, if Nomad still knows.
    pub fn stack(&self) -> Option<Stack> {
        Mark::find(&self.submitted.variables).map(|mark| mark.by)
    }

    /// The file that differs least from the job. `faults` gets each file that Nomad could make no job of.
    pub async fn best_file(&self, folder: &Folder, faults: &mut Vec<(String, String)>) -> Result<Option<Fit>> {
        let JobKey { id, namespace, .. } = &self.key;
        let submitted = if let Ok(Sketch::Job(it)) = Sketch::of(&self.submitted.source) { Some(it) } else { None };
        // A job whose ID is computed is known by the label in its source.
        let ids = [id].into_iter().chain(submitted.as_ref().map(|it| &it.id).filter(|label| *label != id));
        let mut files = Vec::from_iter(ids.flat_map(|id| folder.jobspecs_for(id, namespace)));
        let submitted_digest = digest(&self.submitted.source);
        files.sort_by_key(|file| file.digest != submitted_digest);
        let was_placed =
            submitted.is_some_and(|it| !it.names_namespace) || self.nomad.ambient_namespace() == Some(namespace);

        let mut best: Option<Fit> = None;
        for file in files.into_iter().take(MOST_FILES) {
            let mut attempts = self.attempts(folder, file).into_iter();
            while best.as_ref().is_none_or(|best| !best.changes.is_empty())
                && let Some((source, base_dir)) = attempts.next()
            {
                // In another namespace, a job with the same ID may as well be another team's.
                let is_a_guess = source.namespace.is_some() && !was_placed;
                match self.compare(Some(file.path.clone()), source, base_dir).await {
                    Ok(Some(fit)) if is_a_guess && !fit.changes.is_empty() => {}
                    Ok(fit) => best = best.into_iter().chain(fit).min_by_key(|fit| fit.changes.len()),
                    Err(parser::Error::Jobspec(error)) => {
                        faults.push((file.path.clone(), folder::first_line(&error.into())))
                    }
                    Err(error) => return Err(Error::from(error).during(format_args!("parse {}", file.path))),
                }
            }
        }
        Ok(best)
    }

    /// The files of the fit that have a copy which would serve as well, such as another environment's, each with the copy.
    pub fn twins<'f>(&self, folder: &'f Folder, fit: &'f Fit) -> Vec<(&'f String, &'f String)> {
        let files = || folder.jobspecs_for(&self.key.id, &self.key.namespace);
        let Some(used) = files().find(|file| Some(&file.path) == fit.path.as_ref()) else { return Vec::new() };
        let of_jobspec = files().find(|file| file.path != used.path && file.digest == used.digest);
        let of_values = fit.source.var_files.iter().filter_map(|values| {
            let is_twin =
                |it: &&ValueFile| it.path != values.path && folder::read(&it.path).is_ok_and(|it| it == values.text);
            Some((&values.path, &folder.var_files_for(used).into_iter().take(MOST_VAR_FILES).find(is_twin)?.path))
        });
        of_jobspec.map(|twin| (&used.path, &twin.path)).into_iter().chain(of_values).collect()
    }

    /// The ways in which the file may have been run, the likeliest first, each with the folder that it was run in.
    fn attempts(&self, folder: &Folder, file: &JobFile) -> Vec<(Source, String)> {
        let flags = self.submitted.variable_flags.clone().unwrap_or_default();
        let mut near = folder.var_files_for(file);
        let position = |file: &ValueFile| self.submitted.variables.find(folder::read(&file.path).ok()?.trim());
        let submitted = BTreeMap::from_iter(near.iter().rev().filter_map(|file| Some((position(file)?, *file))));
        near.truncate(MOST_VAR_FILES);

        let mut sets = vec![Vec::from_iter(submitted.into_values())];
        let had_no_var_file = !self.submitted.source.is_empty() && self.values.len() == flags.len();
        sets.retain(|set| had_no_var_file || !set.is_empty());
        sets.extend(near.iter().map(|file| vec![*file]));
        sets.extend((!had_no_var_file).then(Vec::new));
        sets.extend(
            near.iter().enumerate().flat_map(|(at, own)| near.iter().skip(at + 1).map(|wider| vec![*wider, *own])),
        );

        let text = folder::read(&file.path).unwrap_or_default();
        let is_placed = !file.sketch.names_namespace && self.key.namespace != DEFAULT_NAMESPACE;
        let source = |set: &Vec<&ValueFile>| {
            let is_needed =
                |name: &String| flags.contains_key(name) || !set.iter().any(|file| file.names.contains(name));
            let mut vars = self.values.clone();
            vars.retain(|name, _| file.sketch.variables.contains(name) && is_needed(name));
            let var_files = Vec::from_iter(set.iter().map(|file| file.path.clone()));
            Some(Source {
                text: text.clone(),
                vars,
                var_files: parser::var_files(&var_files, Path::new(".")).ok()?,
                allow_fs: file.sketch.calls_files,
                namespace: is_placed.then(|| self.key.namespace.clone()),
                ..Source::default()
            })
        };
        let mut bases = vec![".".to_owned(), folder.root.clone(), paths::dir(&file.path)];
        bases.dedup();
        bases.truncate(if file.sketch.calls_files { 3 } else { 1 });
        sets.iter()
            .filter_map(source)
            .flat_map(|it| bases.clone().into_iter().map(move |base| (it.clone(), base)))
            .collect()
    }

    /// The best text that gives this very job: what its author wrote, else short HCL, else JSON, which can say anything.
    pub async fn new_text(&self, folder: &Folder) -> Result<Fit> {
        let namespace = Some(self.key.namespace.clone()).filter(|name| name != DEFAULT_NAMESPACE);
        let written = Source { text: self.submitted.source.clone(), vars: self.values.clone(), ..Source::default() };
        // The text that the provider would submit has a line for the namespace.
        let placed = Jobspec::read(&Source { namespace, ..written.clone() }).ok().filter(|it| !it.calls_files());
        let spelled_out = sensitive::in_job(&self.job);
        let is_safe = |text: &str| {
            let is_in =
                |secret: &String| text.contains(secret) || text.contains(json!(secret).to_string().trim_matches('"'));
            !spelled_out.iter().any(is_in)
        };
        let placed = placed.and_then(|it| it.submission(|| importable(&self.job))).filter(|it| is_safe(&it.source));

        // A secret variable may be in the job in any form, such as base64.
        let mut declared = folder.jobspecs_for(&self.key.id, &self.key.namespace).flat_map(|it| &it.sketch.variables);
        let is_secret =
            self.has_secret_variable() || !spelled_out.is_empty() || declared.any(|name| is_secret_variable(name, ""));
        let job = importable_on_same_cluster(&self.job);
        let generated = [&job].into_iter().filter(|_| !is_secret).flat_map(Spec::hcl_for);
        let generated = generated.flat_map(|text| [respell::as_by_hand(&text), text]);
        let generated = generated.map(|text| Source { text, ..Source::default() });
        for source in placed.map(|it| Source { text: it.source, ..written }).into_iter().chain(generated) {
            match self.compare(None, source, ".".into()).await {
                Ok(Some(fit)) if fit.changes.is_empty() => return Ok(fit),
                Ok(Some(fit)) if is_secret && fit.held_back(&self.job).is_some() => return Ok(fit),
                Err(parser::Error::Cluster(error)) if error.is_transient() => return Err(error.into()),
                _ => {}
            }
        }
        let (source, desired) = (Source { text: self.as_json(), ..Source::default() }, DesiredJob::from_json(job));
        Ok(Fit { path: None, source, is_json: true, is_secret, base_dir: ".".into(), desired, changes: Vec::new() })
    }

    pub fn as_json(&self) -> String {
        format!("{:#}\n", json!(importable_on_same_cluster(&self.job)))
    }

    fn has_secret_variable(&self) -> bool {
        self.values.iter().any(|(name, value)| !value.is_empty() && is_secret_variable(name, value))
    }

    /// The warning about a jobspec that differs. It shows no value where one may be a secret, or another file may have given it.
    pub fn difference(&self, fit: &Fit, outcome: &str) -> String {
        let is_open = fit.source.var_files.is_empty()
            && !self.has_secret_variable()
            && !fit.source.allow_fs
            && [&self.job, fit.desired.job()].into_iter().all(|job| sensitive::in_job(job).is_empty());
        let fields = describe(&self.key, &fit.changes, None, if is_open { &Secrecy::None } else { &Secrecy::All });
        let file = fit.path.as_deref().unwrap_or("the jobspec that Nomad keeps");
        format!("{} would change {fields}\n  {outcome}", printable(file))
    }

    /// `None` if the source declares another job.
    async fn compare(
        &self,
        path: Option<String>,
        source: Source,
        base_dir: String,
    ) -> Result<Option<Fit>, parser::Error> {
        let jobspec = Jobspec::read(&source)?;
        let desired = parse::desired(self.nomad, &jobspec, Path::new(&base_dir)).await?;
        let (job, live) = (desired.job(), &self.job);
        let is_here =
            job.region().is_none_or(|region| ["", "global"].contains(&region) || Some(region) == live.region());
        if !is_here || (job.id(), job.namespace()) != (live.id(), live.namespace()) {
            return Ok(None);
        }
        let mut decision = decide(&desired, Last::None, Some(live), &IgnoreRules::default());
        if decision.needs_dry_run() {
            let plan = self.nomad.plan_job::<DryRun>(&self.key, &decision.job, &RegisterOptions::default()).await;
            unless_transient(plan)?.iter().for_each(|plan| decision.apply_dry_run(plan));
        }
        let is_json = jobspec.form() != Form::Hcl;
        Ok(Some(Fit { path, source, is_json, is_secret: false, base_dir, desired, changes: decision.changes }))
    }
}

impl Fit {
    /// The `ignoreChanges` under which deploying it changes nothing. `None` if there is no such list.
    pub fn held_back(&self, live: &Job) -> Option<Vec<String>> {
        let paths = Vec::from_iter(self.changes.iter().map(|change| change.path.to_string()));
        let is_held = || decide(&self.desired, Last::None, Some(live), &IgnoreRules::new(&paths)).changes.is_empty();
        (paths.is_empty() || (self.desired.job().shape() == live.shape() && is_held())).then_some(paths)
    }

    pub fn inputs(&self) -> Value {
        let Source { vars, var_files, allow_fs, namespace, .. } = &self.source;
        let mut hcl2 = json!({
            "vars": vars,
            "varFiles": Vec::from_iter(var_files.iter().map(|file| &file.path)),
            "allowFs": allow_fs,
            "baseDir": Some(&self.base_dir).filter(|folder| *folder != "."),
        });
        let drop_empty = |it: &mut Value| it.as_object_mut().map(|it| it.retain(|_, value| !is_zero(value)));
        drop_empty(&mut hcl2);
        let mut inputs =
            json!({ "jobspec": self.source.text, "json": self.is_json, "namespace": namespace, "hcl2": hcl2 });
        drop_empty(&mut inputs);
        inputs
    }
}

/// For a request that an old server or a narrow token may refuse.
fn unless_transient<T>(answer: Result<T, nomad::Error>) -> Result<Option<T>, nomad::Error> {
    match answer {
        Err(error) if error.is_transient() => Err(error),
        other => Ok(other.ok()),
    }
}
