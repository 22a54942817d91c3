//! What a reviewer sees and approves: saved plans, `onDrift`, the preview's warnings, and policy packs.

mod on_drift;
mod policy;
mod previews;
mod saved_plans;

use serde_json::{Value, json};

use crate::support::Api;

/// A service for a server with no client. It can be scaled at any time, and its autoscaler owns the count.
fn web(id: &str, image: &str) -> String {
    format!(
        r#"job "{id}" {{
  update {{ max_parallel = 0 }}
  group "web" {{
    count = 2
    scaling {{ max = 9 }}
    task "app" {{
      driver = "docker"
      config {{ image = {image} }}
      env {{ LEVEL = "info" }}
    }}
  }}
}}
"#
    )
}

fn set_level(nomad: &Api, id: &str, level: &str) {
    nomad.edit(id, |job| job["TaskGroups"][0]["Tasks"][0]["Env"]["LEVEL"] = level.into());
}

fn task(nomad: &Api, id: &str) -> Value {
    nomad.job(id)["TaskGroups"][0]["Tasks"][0].take()
}

fn set_item(nomad: &Api, path: &str, key: &str, value: &str) {
    let mut items = nomad.get(&format!("/v1/var/{path}"))["Items"].take();
    items[key] = value.into();
    nomad.put(&format!("/v1/var/{path}"), json!({ "Items": items }));
}
