//! `secretsWo` and `mountOptions.mountFlagsWo`, which reach Nomad and never the state.

use super::parts::Common;
use crate::error::{Error, Result};

/// One write-only input, with the plain one that it stands in for and the version that goes with it.
struct WriteOnly {
    /// The plain input's path.
    plain: &'static str,
    has_plain: bool,
    /// How many entries the write-only input has, if it is given.
    entries: Option<usize>,
    version: Option<u64>,
}

impl Common {
    fn write_only(&self) -> [WriteOnly; 2] {
        let mount = self.mount_options.clone().unwrap_or_default();
        [
            WriteOnly {
                plain: "secrets",
                has_plain: self.secrets.as_ref().is_some_and(|secrets| !secrets.is_empty()),
                entries: self.secrets_wo.as_ref().map(|secrets| secrets.len()),
                version: self.secrets_wo_version,
            },
            WriteOnly {
                plain: "mountOptions.mountFlags",
                has_plain: mount.mount_flags.is_some_and(|flags| !flags.is_empty()),
                entries: mount.mount_flags_wo.map(|flags| flags.len()),
                version: mount.mount_flags_wo_version,
            },
        ]
    }

    pub fn write_only_versions(&self) -> [Option<u64>; 2] {
        self.write_only().map(|input| input.version)
    }

    /// Whether the program gives secrets, and whether it gives mount flags, in either form.
    pub fn hidden_values(&self) -> [bool; 2] {
        self.write_only().map(|input| input.has_plain || input.version.is_some())
    }

    pub fn validate_write_only(&self) -> Result<()> {
        for WriteOnly { plain, has_plain, entries, version } in self.write_only() {
            let (cause, hint) = match (entries, version) {
                (None, None) => continue,
                _ if has_plain => (
                    format!("`{plain}` can't be used with `{plain}Wo` or `{plain}WoVersion`"),
                    "remove one or the other",
                ),
                (_, None | Some(0)) => {
                    (format!("`{plain}Wo` needs `{plain}WoVersion`"), "set it to 1, and raise it with each change")
                }
                (Some(0), _) => (format!("`{plain}Wo` is empty"), "give it an entry, or remove it and its version"),
                _ => continue,
            };
            return Err(Error::new(cause).hint(hint));
        }
        Ok(())
    }

    /// These inputs as Nomad takes them, with the write-only values in the plain ones.
    ///
    /// `ignoreChanges` takes a write-only input away, since the state has no earlier value to put in its place. A write
    /// without it would clear it in Nomad.
    pub fn with_write_only(&self) -> Result<Self> {
        let is_missing = |input: &WriteOnly| input.version.is_some() && input.entries.is_none();
        if let Some(WriteOnly { plain, .. }) = self.write_only().into_iter().find(is_missing) {
            return Err(Error::new(format_args!("`{plain}WoVersion` is set, and a write needs `{plain}Wo` with it"))
                .hint("set it, or take it out of `ignoreChanges`"));
        }
        let mut whole = self.clone();
        whole.secrets = whole.secrets_wo.take().or(whole.secrets);
        if let Some(mount) = &mut whole.mount_options {
            mount.mount_flags = mount.mount_flags_wo.take().or(mount.mount_flags.take());
        }
        Ok(whole)
    }
}
