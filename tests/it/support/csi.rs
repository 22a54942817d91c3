//! A CSI plugin for tests, which keeps a record of what Nomad asks of it. `tests/csi/plugin.py` is the program.

use std::{fs, path::PathBuf, sync::LazyLock};

use serde_json::{Value, json};

use super::{Agent, tools, unique, wait_until};

/// A plugin that creates, grows and deletes pretended storage.
///
/// A volume named `NAME` gets the external ID `disk-NAME`, the capacity that it asks for at the least (or 1 MiB), its
/// required topologies, and the context `made-by = test`. Any external ID can be registered.
pub struct Csi {
    pub nomad: &'static Agent,
    /// The plugin's ID, and its job's.
    pub id: String,
    record: PathBuf,
}

impl Csi {
    /// The shared plugin, healthy, on [`Agent::shared_with_client`].
    pub fn shared() -> &'static Self {
        static PLUGIN: LazyLock<Csi> = LazyLock::new(|| {
            let plugin = Csi::planned();
            plugin.nomad.register(&plugin.jobspec());
            plugin.wait_until_healthy();
            plugin
        });
        &PLUGIN
    }

    /// A plugin of the test's own, which doesn't run until its [`jobspec`](Self::jobspec) is registered.
    pub fn planned() -> Self {
        Self::on(Agent::shared_with_client())
    }

    /// Like [`planned`](Self::planned), on any agent with a client.
    pub fn on(nomad: &'static Agent) -> Self {
        let id = unique("csi");
        Self { nomad, record: nomad.dir().join(format!("{id}.jsonl")), id }
    }

    pub fn jobspec(&self) -> String {
        let Self { id, record, .. } = self;
        let (python, program) = (tools::python(), tools::root().join("tests/csi/plugin.py"));
        format!(
            r#"job "{id}" {{
  group "main" {{
    task "plugin" {{
      driver = "raw_exec"

      config {{
        command = {python:?}
        args    = [{program:?}, {record:?}]
      }}

      csi_plugin {{
        id             = "{id}"
        type           = "monolith"
        mount_dir      = "/csi"
        health_timeout = "4m"
      }}
    }}
  }}
}}
"#
        )
    }

    pub fn wait_until_healthy(&self) {
        let is_healthy = |plugin: Value| plugin["ControllersHealthy"] == 1 && plugin["NodesHealthy"] == 1;
        let path = format!("/v1/plugin/csi/{}", self.id);
        wait_until("the CSI plugin", || self.nomad.try_get(&path).is_some_and(is_healthy));
    }

    /// Creates a volume as `nomad volume create` does, with `id` for a name too, and the members of `more` on top.
    #[track_caller]
    pub fn create(&self, id: &str, more: Value) {
        let mut volume = json!({
            "ID": id,
            "Name": id,
            "PluginID": self.id,
            "RequestedCapabilities": [{ "AccessMode": "single-node-writer", "AttachmentMode": "file-system" }],
        });
        volume.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        self.nomad.put(&format!("/v1/volume/csi/{id}/create"), json!({ "Volumes": [volume] }));
    }

    /// What was done to the storage with this external ID, in order: `create`, `expand` and `delete`.
    pub fn calls(&self, storage: &str) -> Vec<String> {
        self.entries(storage).iter().map(|entry| entry["call"].as_str().unwrap().to_owned()).collect()
    }

    /// The secrets that came with the last of those [`calls`](Self::calls).
    pub fn last_secrets(&self, storage: &str) -> Value {
        self.entries(storage).pop().unwrap_or_default()["secrets"].take()
    }

    fn entries(&self, storage: &str) -> Vec<Value> {
        let record = fs::read_to_string(&self.record).unwrap_or_default();
        // The last line may be half written.
        let entries = record.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries.filter(|entry| entry["storage"] == storage).collect()
    }
}
