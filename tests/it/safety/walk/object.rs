//! The objects of the walk: how a program declares each, and what a cluster shows of it.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::{
    resources::VARIABLE,
    safety::{service, urn},
    support::{Api, JOB, NAMESPACE, NO_RESCHEDULE, Resource, Script, job, resource, unique},
};

const VOLUME: &str = "nomad:index/dynamicHostVolume:DynamicHostVolume";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Namespace,
    Job,
    Variable,
    Volume,
}

/// Where an object is in a cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

/// An object that exists and, if it is a job, is not stopped.
#[derive(Clone, Debug, PartialEq)]
pub struct Live {
    /// It changes if the object is deleted and made again.
    pub created: u64,
    pub modified: u64,
    pub value: u64,
}

/// A resource of the program.
#[derive(Clone, Debug)]
pub struct Object {
    pub key: Key,
    pub resource: String,
    pub alias: Option<String>,
    pub provider: usize,
    /// What an edit changes.
    pub value: u64,
    /// Whether a job takes the secret. Every variable does.
    pub is_secret: bool,
    /// The key that it had at the last clean run, if that was another.
    pub predecessor: Option<Key>,
    /// Whether it has changed since the last clean run.
    pub is_touched: bool,
    pub crashes: bool,
}

impl Key {
    pub fn new(kind: Kind, namespace: &str) -> Self {
        Self { kind, namespace: namespace.to_owned(), name: unique("walk") }
    }

    pub fn look(&self, nomad: &Api) -> Option<Live> {
        let (nomad, name) = (nomad.in_namespace(&self.namespace), &self.name);
        let live = match self.kind {
            Kind::Namespace => nomad.try_get(&format!("/v1/namespace/{name}"))?,
            Kind::Job => nomad.try_job(name).filter(|job| job["Stop"] == false)?,
            Kind::Variable => nomad.try_get(&format!("/v1/var/{name}"))?,
            Kind::Volume => self.volume(&nomad)?,
        };
        let number = |value: &Value| value.as_u64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap());
        // The scheduler moves a job's `ModifyIndex`, and the node a volume's.
        let (value, modified) = match self.kind {
            Kind::Namespace => (number(&live["Description"]), number(&live["ModifyIndex"])),
            Kind::Job => (number(&live["Meta"]["value"]), number(&live["JobModifyIndex"])),
            Kind::Variable => (number(&live["Items"]["value"]), number(&live["ModifyIndex"])),
            Kind::Volume => (number(&live["RequestedCapacityMinBytes"]) / 1000, 0),
        };
        Some(Live { created: number(&live["CreateIndex"]), modified, value })
    }

    pub fn volume(&self, nomad: &Api) -> Option<Value> {
        let mut volumes = nomad.list("/v1/volumes?type=host");
        volumes.retain(|volume| volume["Name"] == self.name);
        assert!(volumes.len() < 2, "there are two of {self:?}");
        nomad.try_get(&format!("/v1/volume/host/{}", volumes.pop()?["ID"].as_str().unwrap()))
    }

    /// Whether a volume had its data. If not, it has now.
    pub fn fill(&self, nomad: &Api) -> bool {
        let volume = self.volume(&nomad.in_namespace(&self.namespace)).unwrap();
        let file = Path::new(volume["HostPath"].as_str().unwrap()).join("data");
        let had_data = file.exists();
        fs::write(file, "kept").unwrap();
        had_data
    }

    /// Makes the object as someone else would, with a value that no program of the walk has.
    pub fn create_by_hand(&self, nomad: &Api) {
        let (nomad, name) = (nomad.in_namespace(&self.namespace), &self.name);
        match self.kind {
            Kind::Namespace => nomad.put("/v1/namespace", json!({ "Name": name, "Description": "0" })),
            Kind::Job => nomad.register(&self.script(0).hcl()),
            Kind::Variable => nomad.put(&format!("/v1/var/{name}"), json!({ "Items": { "value": "0" } })),
            Kind::Volume => {
                let access = json!([{ "AccessMode": "single-node-writer", "AttachmentMode": "file-system" }]);
                let volume = json!({ "Name": name, "PluginID": "mkdir", "RequestedCapabilities": access });
                nomad.put("/v1/volume/host/create", json!({ "Volume": volume }))
            }
        };
    }

    /// It has no allocations, which keeps a step cheap.
    fn script(&self, value: u64) -> Script {
        let mut script = service().count(0).in_job(&format!("namespace = {:?}", self.namespace));
        script.id.clone_from(&self.name);
        script.in_job(&format!("meta {{ value = \"{value}\" }}"))
    }
}

impl Object {
    pub fn new(key: Key, provider: usize, is_secret: bool) -> Self {
        let (resource, alias, predecessor) = (unique("r"), None, None);
        Self { key, resource, alias, provider, value: 1, is_secret, predecessor, is_touched: true, crashes: false }
    }

    fn token(&self) -> &'static str {
        match self.key.kind {
            Kind::Namespace => NAMESPACE,
            Kind::Job => JOB,
            Kind::Variable => VARIABLE,
            Kind::Volume => VOLUME,
        }
    }

    pub fn urn(&self) -> String {
        urn(self.token(), &self.resource)
    }

    pub fn declare(&self) -> Resource {
        let (Key { kind, namespace, name }, value) = (&self.key, self.value.to_string());
        let declared = match kind {
            Kind::Job => self.declare_job(),
            Kind::Namespace => resource(NAMESPACE, json!({ "name": name, "description": value })),
            Kind::Variable => {
                let items = json!({ "value": value, "token": "${canary}" });
                resource(VARIABLE, json!({ "namespace": namespace, "path": name, "items": items }))
            }
            Kind::Volume => {
                let access = json!([{ "accessMode": "single-node-writer", "attachmentMode": "file-system" }]);
                resource(VOLUME, json!({ "name": name, "pluginId": "mkdir", "capabilities": access }))
                    .set("capacityMin", format!("{value}kB"))
                    .set("capacityMax", "1GB")
            }
        };
        let aliases: Vec<String> = self.alias.iter().map(|old| urn(self.token(), old)).collect();
        declared.provider(&format!("provider{}", self.provider)).option("aliases", aliases)
    }

    fn declare_job(&self) -> Resource {
        let mut script = self.key.script(self.value);
        if self.crashes {
            script = script.count(1).after("exit 3").in_group(NO_RESCHEDULE);
        }
        let declared = if self.is_secret {
            let hcl = script.in_group("meta { token = var.token }").hcl();
            job(&format!("variable \"token\" {{}}\n{hcl}")).vars(json!({ "token": "${canary}" }))
        } else {
            script.resource()
        };
        declared.set("detach", !self.crashes)
    }
}
