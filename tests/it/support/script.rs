//! Jobs that run a shell script, and fail soon if they fail.

use std::{fs, path::PathBuf};

use tempfile::TempDir;

use super::{Agent, Resource, job, unique};

/// Never reschedules a failed allocation.
pub const NO_RESCHEDULE: &str = "reschedule {\n attempts = 0\n unlimited = false\n}";
/// Reschedules a failed allocation long after any test has ended.
pub const LATE_RESCHEDULE: &str =
    "reschedule {\n attempts = 0\n unlimited = true\n delay = \"1h\"\n delay_function = \"constant\"\n}";
/// A script that runs until it is stopped.
pub const SERVE: &str = "exec sleep 3600";

/// The job types that run once, for a test that reruns them. Nomad 1.6 can't rerun a sysbatch job, so it gets two
/// batch jobs.
pub fn rerunnable_kinds(nomad: &Agent) -> [&'static str; 2] {
    ["batch", if nomad.release() <= (1, 6) { "batch" } else { "sysbatch" }]
}

/// A job with one group, `web`, whose task `app` runs a script and is never restarted.
#[derive(Clone, Debug)]
pub struct Script {
    pub id: String,
    kind: &'static str,
    script: String,
    before: Option<String>,
    count: u32,
    memory: u32,
    update: Option<String>,
    in_job: String,
    in_group: String,
}

impl Script {
    /// A job of this `type`, with a unique ID. A service or system job is healthy as soon as it runs.
    pub fn new(kind: &'static str, script: &str) -> Self {
        let is_watched = matches!(kind, "service" | "system");
        let update = is_watched.then(|| "max_parallel = 10\nmin_healthy_time = \"10ms\"".to_owned());
        let (before, in_job, in_group) = Default::default();
        Self {
            id: unique(kind),
            kind,
            script: script.to_owned(),
            before,
            count: 1,
            memory: 16,
            update,
            in_job,
            in_group,
        }
    }

    pub fn kind(&self, kind: &'static str) -> Self {
        Self { kind, update: Self::new(kind, "").update, ..self.clone() }
    }

    pub fn running(&self, script: &str) -> Self {
        Self { script: script.to_owned(), ..self.clone() }
    }

    /// Adds a task, `setup`, that must succeed before `app` starts. This is how to make a service fail: on a busy
    /// machine, Nomad may find a task healthy before it learns that the task has crashed.
    pub fn after(&self, script: &str) -> Self {
        Self { before: Some(script.to_owned()), ..self.clone() }
    }

    pub fn count(&self, count: u32) -> Self {
        Self { count, ..self.clone() }
    }

    /// Asks for more memory than any node has.
    pub fn too_large(&self) -> Self {
        Self { memory: 10_000_000, ..self.clone() }
    }

    /// Replaces the contents of the group's `update` block.
    pub fn update(&self, hcl: &str) -> Self {
        Self { update: Some(hcl.to_owned()), ..self.clone() }
    }

    /// Adds to the job block.
    pub fn in_job(&self, hcl: &str) -> Self {
        Self { in_job: format!("{}\n{hcl}", self.in_job), ..self.clone() }
    }

    /// Adds to the group block.
    pub fn in_group(&self, hcl: &str) -> Self {
        Self { in_group: format!("{}\n{hcl}", self.in_group), ..self.clone() }
    }

    pub fn hcl(&self) -> String {
        let Self { id, kind, script, before, count, memory, update, in_job, in_group } = self;
        let setup = before.as_ref().map(|script| task("setup", script, 16, "lifecycle { hook = \"prestart\" }"));
        let (setup, app) = (setup.unwrap_or_default(), task("app", script, *memory, ""));
        let update = update.as_ref().map(|hcl| format!("update {{\n{hcl}\n}}")).unwrap_or_default();
        format!(
            r#"job "{id}" {{
  type = "{kind}"
  {in_job}
  group "web" {{
    count = {count}
    {update}
    {in_group}
    restart {{
      attempts = 0
      mode     = "fail"
    }}
    ephemeral_disk {{
      size = 10
    }}
{setup}{app}  }}
}}
"#
        )
    }

    /// The job as a resource.
    pub fn resource(&self) -> Resource {
        job(&self.hcl())
    }

    /// The job as a resource with `detach: false`.
    pub fn awaited(&self) -> Resource {
        self.resource().set("detach", false)
    }
}

fn task(name: &str, script: &str, memory: u32, more: &str) -> String {
    format!(
        r#"    task "{name}" {{
      driver = "raw_exec"
      {more}
      config {{
        command = "/bin/sh"
        args    = ["-c", {script:?}]
      }}
      logs {{
        max_files     = 1
        max_file_size = 1
      }}
      resources {{
        cpu    = 10
        memory = {memory}
      }}
    }}
"#
    )
}

/// A folder that a test shares with its tasks, to steer them and to count their runs without changing their jobs.
pub struct Stage(TempDir);

impl Stage {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A command that exits with code 3 until [`fix`](Self::fix).
    pub fn fail_until_fixed(&self) -> String {
        format!("[ -e {} ] || exit 3", self.file("fixed").display())
    }

    /// A command that blocks until [`fix`](Self::fix).
    pub fn hang_until_fixed(&self) -> String {
        format!("until [ -e {} ]; do sleep 0.2; done", self.file("fixed").display())
    }

    pub fn fix(&self) {
        fs::write(self.file("fixed"), "").unwrap();
    }

    /// A command that counts a run of its job.
    pub fn count_run(&self) -> String {
        format!("echo >> {}", self.file("$NOMAD_JOB_ID").display())
    }

    /// A shell expression for how many runs of its job have been counted.
    pub fn runs_so_far(&self) -> String {
        format!("$(wc -l < {})", self.file("$NOMAD_JOB_ID").display())
    }

    pub fn runs(&self, job: &Script) -> usize {
        fs::read(self.file(&job.id)).map_or(0, |lines| lines.len())
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}
