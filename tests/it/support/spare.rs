//! A second cluster, for tests that need what the shared agents lack.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

use super::{Agent, Csi, Sandbox};

/// A host volume plugin that makes a folder. It refuses a volume with the parameter `refuse`, and notes each refusal.
const PLUGIN: &str = r#"#!/bin/sh
case "$1:$DHV_PARAMETERS" in
fingerprint:*) echo '{"version": "1.0.0"}' ;;
create:*refuse*)
  echo "$DHV_VOLUME_NAME" >>"$DHV_PLUGIN_DIR/../refusals"
  echo '{"error": "the disk is full"}'
  exit 1 ;;
create:*)
  mkdir -p "$DHV_VOLUMES_DIR/picky-$DHV_VOLUME_ID"
  printf '{"path": "%s"}' "$DHV_VOLUMES_DIR/picky-$DHV_VOLUME_ID" ;;
esac
"#;

/// A cluster with ACLs, two nodes, the host volume plugin `picky`, and a CSI plugin with the ID of [`Csi::shared`].
pub struct Spare {
    pub nomad: Agent,
    plugins: Sandbox,
    scheduler: Mutex<()>,
}

impl Spare {
    pub fn shared() -> &'static Self {
        static SPARE: LazyLock<Spare> = LazyLock::new(|| {
            let plugins = Sandbox::new("nomad");
            let script = plugins.write("plugins/picky", PLUGIN);
            fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
            let config = format!("client {{\n  host_volume_plugin_dir = {:?}\n}}", script.parent().unwrap());
            let unlimited = "limits {\n  http_max_conns_per_client = 0\n}";
            let nomad = Agent::builder().acl().client().client().config(&config).config(unlimited).start();
            Spare { nomad, plugins, scheduler: Mutex::default() }
        });
        &SPARE
    }

    /// The cluster's CSI plugin, healthy.
    pub fn csi() -> &'static Csi {
        static CSI: LazyLock<Csi> = LazyLock::new(|| {
            let mut csi = Csi::on(&Spare::shared().nomad);
            csi.id.clone_from(&Csi::shared().id);
            csi.nomad.register(&csi.jobspec());
            csi.wait_until_healthy();
            csi
        });
        &CSI
    }

    /// How often `picky` has refused a volume of this name.
    pub fn refusals(&self, name: &str) -> usize {
        let notes = fs::read_to_string(self.plugins.path().join("refusals")).unwrap_or_default();
        notes.lines().filter(|line| *line == name).count()
    }

    /// The right to change the scheduler's configuration, of which a cluster has one.
    pub fn lock_scheduler(&self) -> MutexGuard<'_, ()> {
        self.scheduler.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
