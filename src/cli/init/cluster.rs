//! The cluster that the environment names, read as an import reads it.

use std::sync::Arc;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{
    cli::output::warn,
    error::Result,
    job::model::tree::Tree,
    nomad::{Client, Request},
    package::catalog,
    property::Properties,
    provider::{Entry, Session, connect_from_environment, log},
};

pub struct Cluster {
    pub nomad: Client,
    session: Session,
}

impl Cluster {
    pub fn connect() -> Result<Self> {
        let (nomad, (log, mut entries)) = (connect_from_environment()?, log::Log::new());
        // Dropping a request to flush answers it.
        tokio::spawn(async move {
            while let Some(entry) = entries.recv().await {
                if let log::Entry::Message { level: log::Level::Warning, urn, text } = entry {
                    warn(format_args!("{}: {text}", urn.rsplit("::").next().unwrap_or_default()));
                }
            }
        });
        let session =
            Session::configure(Arc::new(catalog()), &Properties::default(), log, "", CancellationToken::new())?;
        Ok(Self { nomad, session })
    }

    /// The least that a program must say to get the object. `None` if it has gone.
    pub async fn import(&self, token: &str, name: &str, id: &str) -> Result<Option<Properties>> {
        let urn = format!("urn:pulumi:init::init::{token}::{name}");
        Ok(self.session.read(&urn, Entry { id: id.to_owned(), ..Entry::default() }).await?.map(|entry| entry.inputs))
    }

    /// A small job for a driver that some node has, or else for Docker.
    pub async fn first_job(&self) -> String {
        let nodes = self.nomad.list::<Value>(Request::get(["nodes"])).await.unwrap_or_default();
        let is_offered = |driver: &&str| nodes.iter().any(|node| node.at("Drivers").at(driver).flag("Healthy"));
        let driver = ["docker", "exec", "raw_exec"].into_iter().find(is_offered).unwrap_or("docker");
        let image = if driver == "docker" { "\n        image   = \"busybox:1\"" } else { "" };
        include_str!("hello.nomad.hcl").replace("DRIVER", driver).replace("config {", &format!("config {{{image}"))
    }
}
