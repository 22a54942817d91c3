//! The dependencies between resources, so that Pulumi makes and deletes them in an order that Nomad takes.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::{
    codegen::{Resource, Source},
    job::model::tree::Tree,
    nomad::{DEFAULT_NAMESPACE, Job},
    property::{Path, Step},
};

/// The resources so far, by their type, the namespace of the object if it has one, and what others call it.
#[derive(Default)]
pub struct Links(HashMap<Target, String>);

pub type Target = (&'static str, String, String);

impl Links {
    /// Makes the resource refer to those before it, and lets later ones refer to it.
    pub fn add(&mut self, kind: &'static str, resource: &mut Resource, needs: &BTreeSet<Target>) {
        let Resource { name, inputs, sources, depends_on, import, .. } = resource;
        for (path, text) in Path::default().strings_in(inputs) {
            let Some((target, output)) = reference(&path, inputs.text("bindType")) else { continue };
            let other = self.0.get(&(target, String::new(), text.to_owned()));
            sources.extend(other.map(|other| (path, Source::Output(other.clone(), output))));
        }
        let is_referred_to =
            |other: &&String| sources.values().any(|it| matches!(it, Source::Output(name, _) if name == *other));
        depends_on
            .extend(needs.iter().filter_map(|target| self.0.get(target)).filter(|it| !is_referred_to(it)).cloned());

        let namespace = Some(inputs.text("namespace")).filter(|name| !name.is_empty()).unwrap_or(DEFAULT_NAMESPACE);
        let (kind, namespace, field) = match kind {
            "Variable" => (kind, namespace, "path"),
            _ if inputs.has("volumeId") => ("csi", namespace, "volumeId"),
            _ if kind.starts_with("DynamicHostVolume") => ("host", namespace, "name"),
            _ => (kind, "", "name"),
        };
        self.0.insert((kind, namespace.to_owned(), inputs.text(field).to_owned()), name.clone());
        if let ("AclRole", Some(id)) = (kind, import) {
            self.0.insert((kind, String::new(), id.clone()), name.clone());
        }
    }
}

/// If the input names another object: its type, and the output that gives that name.
fn reference(input: &Path, bind_type: &str) -> Option<(&'static str, &'static str)> {
    let keys = input.0.iter().filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None });
    Some(match Vec::from_iter(keys).as_slice() {
        ["namespace"] | ["jobAcl", "namespace"] => ("Namespace", "name"),
        ["quota"] => ("QuoteSpecification", "name"),
        ["nodePool"] | ["nodePoolConfig", "default"] => ("NodePool", "name"),
        ["roles", "id"] => ("AclRole", "id"),
        ["bindName"] if bind_type == "role" => ("AclRole", "name"),
        ["bindName" | "policies"] | ["policies", "name"] => ("AclPolicy", "name"),
        ["authMethod"] => ("AclAuthMethod", "name"),
        _ => return None,
    })
}

/// A job's namespace, node pool and volumes, and the variables that its tasks can read with no policy.
pub fn needs_of(job: &Job) -> BTreeSet<Target> {
    let within = |kind, name: &str| (kind, job.namespace().to_owned(), name.to_owned());
    let variable = |names: &[&str]| within("Variable", &[&["nomad/jobs", job.id()], names].concat().join("/"));
    let mut needs = BTreeSet::from([
        ("Namespace", String::new(), job.namespace().to_owned()),
        ("NodePool", String::new(), job.text("NodePool").unwrap_or_default().to_owned()),
        within("Variable", "nomad/jobs"),
        variable(&[]),
    ]);
    for group in job.0.get("TaskGroups").and_then(Value::as_array).into_iter().flatten() {
        needs.insert(variable(&[group.text("Name")]));
        needs.extend(group.items("Tasks").iter().map(|task| variable(&[group.text("Name"), task.text("Name")])));
        let volumes = group.at("Volumes").as_object().into_iter().flat_map(|volumes| volumes.values());
        needs
            .extend(volumes.map(|it| within(if it.text("Type") == "csi" { "csi" } else { "host" }, it.text("Source"))));
    }
    needs
}
