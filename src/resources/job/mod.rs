//! `Job`. Unlike the other resources it doesn't trust its state: every Diff looks at the cluster.
//!
//! The handlers here decide nothing. [`planning`] describes the resource to [`crate::job::plan`]; [`diff`] and
//! [`preview`] print the plan, [`write`] and [`delete`] carry it out, and [`read`] stores what it has proved.

mod check;
mod delete;
mod diff;
mod files;
mod import;
mod inputs;
pub mod outputs;
mod parsed_job;
mod partial;
mod planning;
mod preview;
mod read;
mod record;
mod report;
mod review;
mod secrets;
mod source;
mod stored;
mod triggers;
mod write;

pub use inputs::Job;
use outputs::Outputs;
use report::concealed;
use serde_json::Value;
use stored::StoredJob;

use crate::{
    error::Result,
    job::plan::Outline,
    outside::Outside,
    property::{Object, Properties},
    provider::{Context, Diff, Identity, Resource, Scope, State, Stored, Written},
};

impl Resource for Job {
    const TOKEN: &str = "nomad:index/job:Job";
    const NOUN: &str = "job";
    const SECRET_SOURCES: &[&str] = &source::SOURCES;
    type Outputs = Outputs;

    fn identity(id: &str, _: &Self, outputs: &Outputs) -> Identity {
        stored::identity(id, outputs)
    }

    /// As much as the text says. The job may be in any region.
    fn intended(&self, cx: &Context) -> Identity {
        let Outline { id, namespace } = self.outline(cx).unwrap_or_default();
        let (name, namespace) = id.zip(namespace).unzip();
        let name = name.unwrap_or_else(|| Identity::UNKNOWN.into());
        Identity { noun: Self::NOUN.into(), name, namespace, scope: Scope::Federation }
    }

    fn outputs_show_secret(marked: &Properties) -> bool {
        secrets::reach_outputs(marked)
    }

    fn settle(&mut self) {
        if self.names_no_namespace.take().is_some() {
            self.namespace = None;
        }
    }

    async fn check(&self, cx: &Context, declared: Option<&Self>, inputs: &mut Properties) -> Result<()> {
        check::run(cx, self, declared, inputs).await
    }

    async fn review(
        &self,
        cx: &Context,
        stored: Option<&Stored<Self>>,
        old: &Properties,
        inputs: &mut Properties,
    ) -> Result<Outside> {
        review::add_files(cx, self, inputs);
        if cx.options.include_parsed_job == Some(true) {
            parsed_job::add(cx, self, old, inputs).await.map_err(|error| concealed(cx, error))?;
        }
        Ok(review::changed_outside(cx, self, stored).await.unwrap_or_default())
    }

    async fn diff(&self, cx: &Context, stored: &Stored<Self>, generic: Diff) -> Result<Diff> {
        diff::run(cx, self, stored, generic).await.map_err(|error| concealed(cx, error))
    }

    async fn preview(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Result<Object> {
        preview::run(cx, self, stored).await.map_err(|error| concealed(cx, error))
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>, _: Option<&Value>) -> Result<Written<Self>> {
        write::run(cx, self, stored).await.map_err(|error| concealed(cx, error))
    }

    async fn read(cx: &Context, id: &str, stored: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        let found = match stored {
            Some(stored) if cx.is_refresh && stored.declared.has_source() => {
                read::refresh(cx, stored).await.map_err(|error| error.during(format_args!("read {}", stored.key())))
            }
            given => import::run(cx, id, given).await,
        };
        found.map_err(|error| concealed(cx, error))
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        delete::run(cx, stored).await.map_err(|error| concealed(cx, error))
    }
}
