//! The project as it grows, one object after another.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

use super::{
    cluster::Cluster,
    files::NewFiles,
    folder::Folder,
    jobs::Live,
    links::{self, Links},
    secrets::{self, Origin},
    sensitive::is_secret_variable,
};
use crate::{
    cli::output::warn,
    codegen::{Resource, Source},
    error::Result,
    inventory::{Kind, Listed},
    job::model::tree::Tree,
    property::{Path, Properties, show::printable},
};

/// The inputs that hold a file's text, with the folder and the ending for a new file.
const IN_FILES: [(&str, &str, &str); 3] =
    [("jobspec", "jobs", "nomad.hcl"), ("rulesHcl", "policies", "policy.hcl"), ("policy", "policies", "sentinel")];

/// Inputs that the official SDKs lack. A program that doesn't have them leaves their values alone.
const LEFT_TO_NOMAD: [&str; 3] = ["requiredExtraClaims", "optionalExtraClaims", "nodeLimitForFeasibilityChecks"];

/// What has been found out about one object.
#[derive(Default)]
pub struct Found {
    inputs: Value,
    secrets: BTreeSet<Path>,
    /// The user's file that holds its text.
    file: Option<String>,
    ignore_changes: Vec<String>,
    needs: BTreeSet<links::Target>,
    /// Files that were tried for it and are not used, with the reason.
    passed_over: Vec<(String, String)>,
    warnings: Vec<String>,
}

impl Found {
    /// `None` if the object has gone since it was listed.
    pub async fn read(cluster: &Cluster, folder: &Folder, kind: &Kind, object: &Listed) -> Result<Option<Self>> {
        if kind.name() == "Job" {
            let Some(live) = Live::read(&cluster.nomad, &object.id).await? else { return Ok(None) };
            return Self::of_job(&live, folder).await.map(Some);
        }
        let found = |Properties { mut values, secrets, .. }| {
            values.retain(|name, _| !LEFT_TO_NOMAD.contains(&name.as_str()));
            let inputs = Value::from(values);
            let file = IN_FILES.iter().find_map(|(input, ..)| folder.with_text(inputs.at(input).as_str()?)).cloned();
            let is_new = file.is_none() && IN_FILES.iter().any(|(input, ..)| inputs.at(input).is_string());
            let warnings = Vec::from_iter(folder.named_for(&object.id).filter(|_| is_new).map(|path| {
                printable(&format!("{path} is not the text of the live policy `{}`, which gets a new file.", object.id))
            }));
            Self { inputs, secrets, file, warnings, ..Self::default() }
        };
        Ok(cluster.import(kind.token, &object.name, &object.id).await?.map(found))
    }

    async fn of_job(live: &Live<'_>, folder: &Folder) -> Result<Self> {
        let mut found = Self { needs: links::needs_of(&live.job), ..Self::default() };
        found.warnings.extend(live.stack().map(|stack| {
            let advice = "If that stack still has it, take it out of this program, or either one could stop it.";
            format!("{} was registered by {stack}. {advice}", printable(&live.key.to_string()))
        }));
        let mut best = live.best_file(folder, &mut found.passed_over).await?;
        if let Some(fit) = best.take_if(|fit| fit.held_back(&live.job).is_none()) {
            found
                .warnings
                .push(live.difference(&fit, "`ignoreChanges` can't hold that back, so the file is not used."));
            found.passed_over.extend(fit.path.map(|path| (path, "it differs too much from the live job".to_owned())));
        }
        let fit = if let Some(fit) = best { fit } else { live.new_text(folder).await? };
        if fit.is_secret {
            found.secrets.insert(Path::default().join("jobspec"));
            found.warnings.push(printable(&format!(
                "{} seems to hold a secret, so its jobspec becomes secret config and no file. To keep it in a file, give \
                 the program one that takes the secret from `hcl2.vars`.",
                live.key
            )));
        }
        found.warnings.extend(live.twins(folder, &fit).into_iter().map(|(used, twin)| {
            printable(&format!(
                "{} reads {used}, and {twin} has the same text. Change the path if that is its file.",
                live.key
            ))
        }));
        found.ignore_changes = fit.held_back(&live.job).unwrap_or_default();
        if !fit.changes.is_empty() {
            let outcome =
                "These paths are in `ignoreChanges`, so the live values stay. Remove one to deploy the file's value.";
            found.warnings.push(live.difference(&fit, outcome));
        }
        let secret_vars = fit.source.vars.iter().filter(|(name, value)| is_secret_variable(name, value));
        found.secrets.extend(secret_vars.map(|(name, _)| Path::default().join("hcl2").join("vars").join(&**name)));
        Ok(Self { inputs: fit.inputs(), file: fit.path, ..found })
    }
}

#[derive(Default)]
pub struct Draft {
    pub resources: Vec<Resource>,
    /// By their keys in the configuration.
    pub secrets: BTreeMap<String, Origin>,
    pub new_files: NewFiles,
    /// The user's files that the program reads.
    pub used: HashSet<String>,
    passed_over: HashMap<String, String>,
    links: Links,
}

impl Draft {
    pub fn add(&mut self, kind: &'static Kind, object: &Listed, mut found: Found) {
        found.warnings.iter().for_each(warn);
        for (path, reason) in found.passed_over {
            self.passed_over.entry(path).or_insert(reason);
        }
        let mut sources = BTreeMap::new();
        for (input, folder, ending) in IN_FILES {
            let is_secret = found.secrets.contains(&Path::default().join(input));
            let Some(Value::String(text)) = found.inputs.get_mut(input).filter(|_| !is_secret) else { continue };
            let (text, stem) = (std::mem::take(text), object.name.split_once('-').map_or(&*object.name, |it| it.1));
            let ending = if found.inputs.flag("json") { "nomad.json" } else { ending };
            self.used.extend(found.file.clone());
            let path = found.file.take().unwrap_or_else(|| self.new_files.add(folder, stem, ending, text));
            sources.insert(Path::default().join(input), Source::File(path));
        }
        self.used.extend(found.inputs.at("hcl2").items("varFiles").iter().filter_map(Value::as_str).map(str::to_owned));
        for (path, _) in Path::default().strings_in(&found.inputs) {
            if found.secrets.iter().any(|secret| secret.covers(&path)) {
                let key = secrets::key(&object.name, &path);
                let origin = Origin { r#type: kind.token.into(), id: object.id.clone(), input: path.to_string() };
                self.secrets.insert(key.clone(), origin);
                sources.insert(path, Source::Secret(key));
            }
        }
        let mut resource = Resource {
            token: kind.token,
            name: object.name.clone(),
            import: Some(object.id.clone()).filter(|id| !id.is_empty()),
            inputs: found.inputs,
            sources,
            depends_on: Vec::new(),
            ignore_changes: found.ignore_changes,
        };
        self.links.add(kind.name(), &mut resource, &found.needs);
        self.resources.push(resource);
    }

    /// Adds a job that is not in the cluster yet.
    pub fn add_first_job(&mut self, kind: &'static Kind, jobspec: String) {
        let found = Found { inputs: json!({ "jobspec": jobspec }), ..Found::default() };
        self.add(kind, &Listed { id: String::new(), name: "job-hello".into() }, found);
    }

    /// The user's files that the program doesn't read, each with the reason.
    pub fn left_out(&self, folder: &Folder) -> BTreeMap<String, String> {
        let mut left_out = BTreeMap::from_iter(folder.unreadable.iter().cloned());
        for file in folder.jobspecs.iter().filter(|file| !self.used.contains(&file.path)) {
            let reason = self.passed_over.get(&file.path).cloned();
            let otherwise =
                || format!("its job `{}` is not running, was filtered out, or has another file", file.sketch.id);
            left_out.insert(file.path.clone(), reason.unwrap_or_else(otherwise));
        }
        for file in folder.jobspecs.iter().filter(|file| self.used.contains(&file.path)) {
            let idle = folder.var_files_for(file).into_iter().filter(|values| !self.used.contains(&values.path));
            left_out.extend(idle.map(|values| (values.path.clone(), "no live job has its values".to_owned())));
        }
        left_out
    }
}
