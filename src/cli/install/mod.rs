//! `install` and `uninstall`: make one project run this plugin, whatever version its program and its state ask for.
//!
//! Pulumi takes a plugin that the project file names before any other, and for every version. So the binary goes into a
//! folder of the project, and [`entry`] names that folder.

mod cache;
mod entry;
mod files;
mod project;

use std::env;

use self::{
    entry::{FOLDER, Standing},
    project::Project,
};
use super::output::say;
use crate::{
    error::{Error, Result},
    version::VERSION,
};

pub fn install() -> Result<()> {
    add_to(&mut Project::find()?)?.iter().for_each(say);
    say(format_args!(
        "\nEvery stack of this project now runs this plugin, {VERSION}, whichever version it asks for.\n\
         Install the program's dependencies with `pulumi install --no-plugins`, which downloads no plugin.\n\
         If a stack is deployed already, run `pulumi preview` first: it shows drift that the official plugin misses."
    ));
    Ok(())
}

/// Installs the plugin in a project that has just been written. It prints nothing, and leaves no folder if it fails.
pub fn into_new_project() -> Result<()> {
    let mut project = Project::find()?;
    let new: Vec<_> = project.plugin_folders().into_iter().filter(|folder| !folder.exists()).collect();
    add_to(&mut project).map(drop).inspect_err(|_| new.iter().for_each(|folder| drop(files::remove_folder(folder))))
}

/// Returns what it did, as lines for the user.
fn add_to(project: &mut Project) -> Result<Vec<String>> {
    let file = project.file_name;
    // The edits come first, so that a project file which can't be edited leaves everything as it was.
    if project.standing()? == Standing::BehindAnother {
        return Err(Error::new(format_args!("{file} names another `nomad` plugin ahead of {FOLDER}"))
            .hint("Pulumi runs the first: remove that entry from `plugins.providers`, or move it down"));
    }
    let (added, redirected) = (project.edit(entry::add)?, project.edit(entry::take_package)?);

    let mut report = Vec::new();
    let folders = project.plugin_folders();
    folders.iter().try_for_each(|folder| files::write(folder, ".gitignore", "*\n"))?;
    let shown = folders.iter().map(|folder| folder.display().to_string()).collect::<Vec<_>>().join(" and ");
    report.push(if files::copy_self_to(&project.binaries())? {
        format!("Copied this plugin to {shown}, which Git ignores.")
    } else {
        format!("This plugin is in {shown} already.")
    });
    if added || redirected {
        project.save()?;
    }
    report.push(if added {
        format!("Added it to `plugins.providers` in {file}.")
    } else {
        format!("{file} names it already.")
    });
    if redirected {
        report
            .push(format!("Pointed `packages.nomad` at it, so that `pulumi install` generates the SDK from {FOLDER}."));
    }
    report.extend(cache::remove_stand_ins()?);
    Ok(report)
}

pub fn uninstall() -> Result<()> {
    let mut project = Project::find()?;
    let file = project.file_name;
    let (removed, redirected) = (project.edit(entry::remove)?, project.edit(entry::give_back_package)?);
    if removed || redirected {
        project.save()?;
    }
    if removed {
        say(format_args!("Removed {FOLDER} from `plugins.providers` in {file}."));
    } else {
        say(format_args!("{file} does not name {FOLDER} in `plugins.providers`."));
    }
    if redirected {
        say("Pointed `packages.nomad` at the official plugin. `pulumi install` generates the SDK from that.");
    }
    for folder in project.plugin_folders() {
        if files::remove_folder(&folder)? {
            cache::forget_schemas()?;
            say(format_args!("Removed {}.", folder.display()));
        }
    }
    cache::remove_stand_ins()?.iter().for_each(say);

    say("\nPulumi now chooses the plugin for this project as it did before.");
    let path = env::var_os("PATH").unwrap_or_default();
    let mut on_path = env::split_paths(&path).map(|folder| files::binary_in(&folder, "nomad"));
    if let Some(binary) = on_path.find(|binary| binary.is_file()) {
        say(format_args!("It takes {} before any in its cache, since that is on PATH.", binary.display()));
    }
    for version in cache::our_versions() {
        say(format_args!("Its cache has this plugin too, as {version}; `pulumi plugin rm` removes that."));
    }
    Ok(())
}
