//! What Pulumi's home folder, which all projects on a machine share, holds of this plugin.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use super::files;
use crate::error::Result;

/// Marks a copy of release rs.002 that stands in the cache under an official version. It refuses to run for any other
/// project than its own, so it breaks them.
const STAND_IN_MARK: &str = "stand-in-for.txt";

/// Removes each stand-in, and says so.
pub fn remove_stand_ins() -> Result<Vec<String>> {
    let stand_ins = entries("plugins", "resource-nomad-v").filter(|(folder, _)| folder.join(STAND_IN_MARK).is_file());
    let remove = |folder: &Path| {
        files::remove_folder(folder)
            .map(|_| format!("Removed {}, a stand-in that an earlier release put there.", folder.display()))
    };
    stand_ins.map(|(folder, _)| remove(&folder)).collect()
}

/// The versions under which this plugin is installed for every project.
pub fn our_versions() -> impl Iterator<Item = String> {
    let plugins = entries("plugins", "resource-nomad-v").filter(|(folder, _)| folder.is_dir());
    plugins.map(|(_, version)| version).filter(|version| version.contains("+rs."))
}

/// Pulumi keeps a schema under the version that was asked for, whichever plugin gave it, until a plugin is newer than that
/// file. So the official plugin would be left with ours. Pulumi fetches a missing one.
pub fn forget_schemas() -> Result<()> {
    let mut schemas = entries("schemas", "nomad-").filter(|(_, rest)| rest.starts_with(char::is_numeric));
    schemas.try_for_each(|(file, _)| fs::remove_file(&file).map_err(files::failed("remove", &file)))
}

/// What is in one of Pulumi's folders under a name with this prefix, and the rest of each name.
fn entries(folder: &str, prefix: &'static str) -> impl Iterator<Item = (PathBuf, String)> + use<> {
    let named = env::var_os("PULUMI_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    let home = named.or_else(|| env::home_dir().map(|home| home.join(".pulumi")));
    let all = home.and_then(|home| fs::read_dir(home.join(folder)).ok()).into_iter().flatten().flatten();
    all.filter_map(move |entry| Some((entry.path(), entry.file_name().to_str()?.strip_prefix(prefix)?.to_owned())))
}
