//! The pages in `docs/guides/`, each in a playground of its own.

use super::{page::follow, playground::Playground};
use crate::support::tools;

#[test]
fn first_job() {
    follow("docs/guides/first-job.md", &mut Playground::open());
}

/// The official plugin can't run here, so the project's state is a reconstruction of what it stores.
#[test]
fn switch() {
    let mut playground = Playground::open();
    let project = tools::root().join("tests/programs/official");
    playground.prepare(&format!("cp -R '{}' shop && cd shop", project.display()));
    playground.prepare("pulumi stack init prod && pulumi stack import --file state.json");
    playground.prepare("nomad job run -detach web.nomad.hcl");
    playground.prepare("sed 's/count = 2/count = 3/; s/= 64/= 128/' web.nomad.hcl | nomad job run -");
    follow("docs/guides/switch.md", &mut playground);
}

#[test]
fn bring_your_jobspecs() {
    follow("docs/guides/bring-your-jobspecs.md", &mut Playground::open());
}

#[test]
fn autoscaler() {
    follow("docs/guides/autoscaler.md", &mut Playground::open());
}

#[test]
fn release() {
    follow("docs/guides/release.md", &mut Playground::open());
}

#[test]
fn pipeline() {
    follow("docs/guides/pipeline.md", &mut Playground::open());
}
