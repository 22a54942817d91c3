//! Drift, `ignoreChanges`, previews and other writers, through the plugin.

mod checks;
mod corpus;
mod ignoring;
mod previews;
mod races;

use serde_json::Value;

/// A service for a server with no client. It has no deployments, so it can be scaled at any time.
fn web(id: &str) -> String {
    format!(
        r#"job "{id}" {{
  meta {{
    release = "one"
  }}
  update {{
    max_parallel = 0
  }}
  group "web" {{
    count = 3
    task "app" {{
      driver = "docker"
      config {{
        image = "app:1"
      }}
    }}
  }}
}}
"#
    )
}

fn autoscaled(id: &str) -> String {
    web(id).replace("count = 3", "count = 3\nscaling {\nmin = 1\nmax = 100000\n}")
}

fn count(job: &Value) -> &Value {
    &job["TaskGroups"][0]["Count"]
}

fn image(job: &Value) -> &Value {
    &job["TaskGroups"][0]["Tasks"][0]["Config"]["image"]
}

fn set_image(job: &mut Value, image: &str) {
    job["TaskGroups"][0]["Tasks"][0]["Config"]["image"] = image.into();
}

const READ_ONLY: &str = "namespace \"*\" {\n  policy = \"read\"\n}\n";
