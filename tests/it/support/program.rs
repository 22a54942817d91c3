//! Short ways to write the parts of a YAML program.

use serde::Serialize;
use serde_json::{Value, json};

/// The type token of a job.
pub const JOB: &str = "nomad:index/job:Job";
/// The type token of a namespace.
pub const NAMESPACE: &str = "nomad:index/namespace:Namespace";

/// One entry under `resources`. It serializes, so it can stand inside `json!`.
#[derive(Clone, Debug, Serialize)]
pub struct Resource(Value);

/// A resource of any type. In `properties`, `${…}` refers to the rest of the program: see [`literal`].
pub fn resource(token: &str, properties: Value) -> Resource {
    Resource(json!({ "type": token, "properties": properties }))
}

/// A job whose `jobspec` is this text exactly.
pub fn job(jobspec: &str) -> Resource {
    resource(JOB, json!({ "jobspec": literal(jobspec) }))
}

/// An explicit provider. A resource picks it with [`Resource::provider`].
pub fn provider(config: Value) -> Resource {
    resource("pulumi:providers:nomad", config)
}

/// Escapes text so that the YAML host reads no `${…}` in it.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

impl Resource {
    /// Sets an input.
    pub fn set(mut self, input: &str, value: impl Serialize) -> Self {
        self.0["properties"][input] = json!(value);
        self
    }

    /// Marks an input that is already set as secret.
    pub fn secret(self, input: &str) -> Self {
        let value = json!({ "fn::secret": self.0["properties"][input] });
        self.set(input, value)
    }

    /// Sets `hcl2.vars`.
    pub fn vars(mut self, vars: Value) -> Self {
        self.0["properties"]["hcl2"]["vars"] = vars;
        self
    }

    /// Sets a resource option, such as `dependsOn` or `customTimeouts`.
    pub fn option(mut self, name: &str, value: impl Serialize) -> Self {
        self.0["options"][name] = json!(value);
        self
    }

    /// Sets `ignoreChanges`.
    pub fn ignore(self, paths: &[&str]) -> Self {
        self.option("ignoreChanges", paths)
    }

    /// Uses the explicit provider of this name.
    pub fn provider(self, name: &str) -> Self {
        self.option("provider", format!("${{{name}}}"))
    }
}

/// A service that can really run: group `main` with `count = 1`, whose task `app` sleeps, and `release = "one"` in
/// the job's meta. It is healthy as soon as it runs. Vary it with [`str::replace`].
pub fn sleeper(id: &str) -> String {
    format!(
        r#"job "{id}" {{
  meta {{
    release = "one"
  }}

  group "main" {{
    count = 1

    update {{
      max_parallel     = 10
      min_healthy_time = "10ms"
    }}

    ephemeral_disk {{
      size = 10
    }}

    task "app" {{
      driver = "raw_exec"

      config {{
        command = "/bin/sleep"
        args    = ["3600"]
      }}

      logs {{
        max_files     = 1
        max_file_size = 1
      }}

      resources {{
        cpu    = 10
        memory = 16
      }}
    }}
  }}
}}
"#
    )
}
