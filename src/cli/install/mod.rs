//! `install` and `uninstall`: make one project run this plugin, whatever version its program and its state ask for.
//!
//! Pulumi takes a plugin that the project file names before any other, and for every version. So the binary goes into a
//! folder of the project, and [`entry`] names that folder. [`cache`] deals with `pulumi install`.

mod cache;
mod entry;
mod files;
mod project;
mod pulumi;

use std::env;

use self::{
    cache::Cache,
    entry::{FOLDER, Standing},
    project::Project,
    pulumi::Versions,
};
use super::output::{say, warn};
use crate::{
    error::{Error, Result},
    version::{PACKAGE_VERSION, Release, VERSION},
};

pub fn install() -> Result<()> {
    let (project, cache) = (Project::find()?, Cache::locate()?);
    let (file, folder) = (project.file_name, project.plugin_folder());
    // First, so that a project file which can't be edited leaves everything as it was.
    let edited = match project.standing()? {
        Standing::Absent => Some(project.edited(entry::add)?),
        Standing::First => None,
        Standing::BehindAnother => {
            return Err(Error::new(format_args!("{file} names another `nomad` plugin ahead of {FOLDER}"))
                .hint("Pulumi runs the first: remove that entry from `plugins.providers`, or move it down"));
        }
    };

    files::write(&folder, ".gitignore", "*\n")?;
    if files::copy_self_to(&project.binary_folder())? {
        cache.forget_schemas()?;
        say(format_args!("Copied this plugin to {}, which Git ignores.", folder.display()));
    } else {
        say(format_args!("{} has this plugin already.", folder.display()));
    }
    if let Some(text) = edited {
        project.save(&text)?;
        say(format_args!("Added it to `plugins.providers` in {file}."));
    } else {
        say(format_args!("{file} names it already."));
    }

    let program = pulumi::program_versions(&project.root);
    let Survey { stacks, may_be_deployed } = survey(&project);
    let in_state = stacks.iter().flat_map(|(_, versions)| versions).cloned().collect();
    let asked = match &program {
        Ok(Some(asked)) => asked,
        // In a new clone the SDK is not installed yet, and the state is the best guess at its version.
        Ok(None) | Err(_) => &in_state,
    };
    keep_downloads_away(&cache, &project, asked)?;
    if let Err(cause) = &program {
        warn(format_args!(
            "Pulumi can't tell which version the program asks for ({cause}), so `pulumi install` may download the \
             official plugin. This project won't run it.\n\nhint: to avoid the download, run `pulumi install \
             --no-plugins` and then this command again"
        ));
    }
    for newer in asked.union(&in_state).filter(|version| Release::of(version) > Release::of(PACKAGE_VERSION)) {
        warn(format_args!(
            "the project asks for version {newer}, and this plugin lacks what the official one has gained since \
             {PACKAGE_VERSION}\n\nhint: pin the SDK to {PACKAGE_VERSION}"
        ));
    }

    say("");
    let asked = program.ok().flatten().unwrap_or_default();
    say(format_args!("The program runs this plugin, {VERSION}{}.", in_place_of(&asked)));
    for (stack, versions) in &stacks {
        say(format_args!("Stack {stack} runs this plugin, {VERSION}{}.", in_place_of(versions)));
    }
    if may_be_deployed {
        say("\nRun `pulumi preview` before the next `pulumi up`: it shows drift that the official plugin misses.");
    }
    Ok(())
}

pub fn uninstall() -> Result<()> {
    let (project, cache) = (Project::find()?, Cache::locate()?);
    let (file, folder) = (project.file_name, project.plugin_folder());
    if project.standing()? == Standing::Absent {
        say(format_args!("{file} does not name {FOLDER}."));
    } else {
        project.save(&project.edited(entry::remove)?)?;
        say(format_args!("Removed {FOLDER} from `plugins.providers` in {file}."));
    }
    if files::remove_folder(&folder)? {
        cache.forget_schemas()?;
        say(format_args!("Removed {}.", folder.display()));
    }
    for version in cache.release()? {
        say(format_args!("Removed the stand-in {}.", cache.folder(&version).display()));
    }

    say("\nPulumi now chooses the plugin for this project as it did before.");
    let path = env::var_os("PATH").unwrap_or_default();
    if let Some(binary) = env::split_paths(&path).map(|folder| files::binary_in(&folder)).find(|it| it.is_file()) {
        say(format_args!("It takes {} before any in its cache, since that is on PATH.", binary.display()));
    }
    for version in cache.versions() {
        if cache.is_stand_in(&version) {
            say(format_args!("Its cache keeps the stand-in for {version}, which another project needs."));
        } else if version.contains("+rs.") {
            say(format_args!("Its cache has this plugin too, as {version}; `pulumi plugin rm` removes that."));
        }
    }
    Ok(())
}

/// Keeps a stand-in from switching a project to this plugin that never asked for it.
pub fn refuse_to_stand_in() -> Result<()> {
    let Some(version) = cache::running_stand_in() else { return Ok(()) };
    if Project::find().and_then(|project| project.standing()).is_ok_and(|standing| standing == Standing::First) {
        return Ok(());
    }
    Err(Error::new(format_args!(
        "version {version} of the `nomad` plugin in Pulumi's cache is a stand-in, which `pulumi-resource-nomad install` \
         put there for another project"
    ))
    .hint(format_args!(
        "run `pulumi-resource-nomad install` in this project too, or get the official plugin with `pulumi plugin \
         install resource nomad {version} --reinstall`"
    )))
}

struct Survey {
    stacks: Vec<(String, Versions)>,
    /// False only where Pulumi has shown that no stack uses the package yet.
    may_be_deployed: bool,
}

/// The entry holds for every stack, so one that can't be read costs only its line in the report.
fn survey(project: &Project) -> Survey {
    let stacks = pulumi::stacks(&project.root)
        .inspect_err(|cause| warn(format_args!("Pulumi can't list the stacks ({cause}). All of them run this plugin")));
    let mut survey = Survey { stacks: Vec::new(), may_be_deployed: stacks.is_err() };
    for stack in stacks.unwrap_or_default() {
        let versions = pulumi::state_versions(&project.root, &stack)
            .inspect_err(|cause| warn(format_args!("Pulumi can't read the state of stack {stack} ({cause})")));
        survey.may_be_deployed |= !matches!(versions, Ok(None));
        survey.stacks.push((stack, versions.ok().flatten().unwrap_or_default()));
    }
    survey
}

fn keep_downloads_away(cache: &Cache, project: &Project, asked: &Versions) -> Result<()> {
    let mut needed = asked.clone();
    // A program that names no version is content with any plugin in the cache.
    if asked.is_empty() && cache.versions().iter().all(|version| cache.is_stand_in(version)) {
        needed.insert(cache.versions().pop_last().unwrap_or_else(|| PACKAGE_VERSION.to_owned()));
    }
    for version in &needed {
        if cache.hold(version, &project.root)? {
            let folder = cache.folder(version);
            say(format_args!(
                "Put a stand-in for the official plugin at {}, so that `pulumi install` downloads nothing.",
                folder.display()
            ));
        }
    }
    Ok(())
}

fn in_place_of(versions: &Versions) -> String {
    let listed = versions.iter().map(String::as_str).collect::<Vec<_>>().join(" and ");
    if listed.is_empty() { listed } else { format!(", where it asks for {listed}") }
}
