//! Pulumi's plugin cache, and the stand-ins that keep `pulumi install` from downloading the official plugin.
//!
//! `pulumi install` disregards `plugins.providers`, and downloads unless the cache has a folder of exactly the version
//! that the program asks for. A stand-in is such a folder, with this binary in it. All projects on a machine share the
//! cache, so nothing that is in it already is touched, and a stand-in doesn't run for a project that has not chosen it.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

use super::{entry::FOLDER, files};
use crate::error::{Error, Result};

const PREFIX: &str = "resource-nomad-v";

/// Marks a stand-in, and lists the projects that it is there for, one to a line.
const PROJECTS: &str = "stand-in-for.txt";

pub struct Cache {
    home: PathBuf,
}

impl Cache {
    pub fn locate() -> Result<Self> {
        let named = env::var_os("PULUMI_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let home = named.or_else(|| env::home_dir().map(|home| home.join(".pulumi")));
        home.map(|home| Self { home })
            .ok_or_else(|| Error::new("there is no home folder for Pulumi's plugin cache").hint("set PULUMI_HOME"))
    }

    pub fn folder(&self, version: &str) -> PathBuf {
        self.home.join("plugins").join(format!("{PREFIX}{version}"))
    }

    /// Every version of the `nomad` plugin in the cache, stand-ins included.
    pub fn versions(&self) -> BTreeSet<String> {
        let version = |name: String| name.strip_prefix(PREFIX).map(str::to_owned);
        names_in(&self.home.join("plugins")).filter_map(version).filter(|it| self.folder(it).is_dir()).collect()
    }

    pub fn is_stand_in(&self, version: &str) -> bool {
        projects(&self.folder(version)).is_some()
    }

    /// Sees to it that the cache has this version, and returns whether that took a new or a newer stand-in.
    pub fn hold(&self, version: &str, project: &Path) -> Result<bool> {
        let folder = self.folder(version);
        let mut projects = match projects(&folder) {
            None if folder.exists() => return Ok(false),
            known => known.unwrap_or_default(),
        };
        if projects.insert(project.display().to_string()) {
            record(&folder, &projects)?;
        }
        files::copy_self_to(&folder)
    }

    /// Removes the stand-ins that no project needs any more, and returns their versions.
    pub fn release(&self) -> Result<Vec<String>> {
        let mut removed = Vec::new();
        for version in self.versions() {
            let folder = self.folder(&version);
            let Some(mut projects) = projects(&folder) else { continue };
            projects.retain(|project| Path::new(project).join(FOLDER).is_dir());
            if projects.is_empty() {
                files::remove_folder(&folder)?;
                removed.push(version);
            } else {
                record(&folder, &projects)?;
            }
        }
        Ok(removed)
    }

    /// Pulumi keeps a schema under the version that was asked for, whichever plugin gave it. It fetches a missing one.
    pub fn forget_schemas(&self) -> Result<()> {
        let folder = self.home.join("schemas");
        let is_ours =
            |name: &String| name.strip_prefix("nomad-").is_some_and(|rest| rest.starts_with(char::is_numeric));
        let mut stale = names_in(&folder).filter(is_ours).map(|name| folder.join(name));
        stale.try_for_each(|file| fs::remove_file(&file).map_err(files::failed("remove", &file)))
    }
}

/// The version that the running binary stands in for, if it is a stand-in and the only plugin of that version.
///
/// Where someone has put this plugin into the cache as well, every project is meant to run it.
pub fn running_stand_in() -> Option<String> {
    let binary = env::current_exe().ok()?;
    let folder = binary.parent().filter(|folder| folder.join(PROJECTS).is_file())?;
    let version = folder.file_name()?.to_str()?.strip_prefix(PREFIX)?;
    let installed = format!("{PREFIX}{version}+rs.");
    (!names_in(folder.parent()?).any(|name| name.starts_with(&installed))).then(|| version.to_owned())
}

/// `None` unless the folder is a stand-in.
fn projects(folder: &Path) -> Option<BTreeSet<String>> {
    fs::read_to_string(folder.join(PROJECTS)).ok().map(|text| text.lines().map(str::to_owned).collect())
}

fn record(folder: &Path, projects: &BTreeSet<String>) -> Result<()> {
    files::write(folder, PROJECTS, &projects.iter().map(|project| format!("{project}\n")).collect::<String>())
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok())
}
