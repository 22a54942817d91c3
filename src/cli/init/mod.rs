//! `init`: writes a project that imports a cluster's objects, with the user's own jobspecs where they are.

mod cluster;
mod draft;
mod files;
mod folder;
mod jobs;
mod links;
pub mod secrets;
mod sensitive;

use std::{env, path::PathBuf};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use self::{
    cluster::Cluster,
    draft::{Draft, Found},
    folder::Folder,
};
use super::{
    discover, install,
    output::{note, say},
    parse,
};
use crate::{
    codegen::{Language, Program},
    error::{Error, Result},
    inventory::Kind,
    package::catalog,
    property::show::{counted, printable},
};

/// More than the client has connections, so that none is idle while a job is compared.
const OBJECTS_AT_ONCE: usize = 24;
const PROGRESS_STEP: usize = 100;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The language of the program
    #[arg(short, long, ignore_case = true)]
    language: Language,
    /// The folder in which to look for your jobspecs, variable files and policies
    #[arg(long, value_name = "DIR", default_value = ".")]
    jobs: PathBuf,
    /// The project's name. Defaults to the name of this folder
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    filters: discover::Arguments,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let (language, name) = (arguments.language, project_name(arguments.name)?);
    let mut draft = Draft::default();
    let names = Program { language, name: &name, resources: &[] }.files(&Value::Null).into_iter().map(|(name, _)| name);
    let names = [secrets::FILE].into_iter().chain(names).chain(["Pulumi.yml", "Pulumi.json"]);
    if let Some(name) = names.rev().find(|name| files::exists(name)) {
        return Err(Error::new(format_args!("this folder has a {name} already, and `init` overwrites nothing"))
            .hint("make a new folder in this one, and run `init` there with `--jobs ..`"));
    }
    let folder = Folder::scan(&arguments.jobs)?;
    let cluster = Cluster::connect()?;
    let objects = arguments.filters.list(&cluster.nomad).await?;
    // The cluster may be far from empty, and is then no place for a sample job.
    if objects.is_empty() && arguments.filters.is_narrowed() {
        return Err(Error::new("no object matches the filters").hint("check `--namespace` and `--type`"));
    }

    let reads =
        objects.iter().map(async |(kind, object)| (*kind, object, Found::read(&cluster, &folder, kind, object).await));
    let mut reads = stream::iter(reads).buffered(OBJECTS_AT_ONCE).zip(stream::iter(1..));
    while let Some(((kind, object, found), count)) = reads.next().await {
        if let Some(found) =
            found.map_err(|error| error.during(format_args!("read {} {:?}", kind.name(), object.id)))?
        {
            draft.add(kind, object, found);
        }
        if count % PROGRESS_STEP == 0 {
            note(format_args!("Read {count} of {} objects", objects.len()));
        }
    }
    let imported = draft.resources.len();
    if let Some(kind) = Kind::of(parse::JOB).filter(|_| imported == 0) {
        draft.add_first_job(kind, cluster.first_job().await);
    }

    let from_cluster = draft.new_files.files.len();
    let package = serde_json::from_str(&catalog().schema()).map_err(Error::new)?;
    let mut project = Program { language, name: &name, resources: &draft.resources }.files(&package);
    if !draft.secrets.is_empty() {
        project.insert(0, (secrets::FILE, format!("{:#}\n", json!(draft.secrets))));
    }
    let names = Vec::from_iter(project.iter().rev().map(|(name, _)| *name)).join(", ");
    let ignored = match language {
        Language::TypeScript => Some("node_modules/\n"),
        Language::Python => Some("__pycache__/\nvenv/\n"),
        Language::Go | Language::Yaml => None,
    };
    let ignored = ignored.filter(|_| !files::exists(".gitignore")).map(|text| (".gitignore", text.to_owned()));
    draft.new_files.files.extend(ignored.into_iter().chain(project).map(|(name, text)| (name.to_owned(), text)));
    draft.new_files.write(install::into_new_project)?;

    say(format_args!("Installed the plugin in the project, and wrote {names}."));
    report(&draft, &folder, imported, from_cluster);
    if imported > 0 && !arguments.filters.has_variables() {
        say("\nNomad variables are left out. With `--include-variables`, their items become secret config.");
    }
    say_next_steps(language, draft.secrets.len());
    if imported > 0 {
        say(
            "\nThen take the import IDs out of the program, or a second stack would take these objects for its own too.",
        );
    }
    Ok(())
}

fn project_name(given: Option<String>) -> Result<String> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    let folder = env::current_dir().ok().and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
    let words = folder.unwrap_or_default().replace(|letter| !is_allowed(letter), "-");
    let made_up = Some(words.trim_matches(['-', '_', '.'])).filter(|name| !["", "nomad", "pulumi"].contains(name));
    let name = given.unwrap_or_else(|| made_up.unwrap_or("cluster").chars().take(100).collect());
    // The configuration of a project with one of these names would be taken for the provider's or the engine's.
    if !(1..=100).contains(&name.len()) || !name.chars().all(is_allowed) || ["nomad", "pulumi"].contains(&&*name) {
        return Err(Error::new(format_args!("a project can't be called {name:?}"))
            .hint("give `--name` up to 100 letters, digits, `-`, `_` and `.`, other than `nomad` and `pulumi`"));
    }
    Ok(name)
}

fn report(draft: &Draft, folder: &Folder, imported: usize, from_cluster: usize) {
    let count = |count: usize, noun| counted(count as u64, noun);
    if imported == 0 {
        say("There is nothing to import, so the program has a small first job, `hello`, which `pulumi up` will start.");
    } else {
        say(format_args!(
            "The program imports {}, and reads {} of yours.",
            count(imported, "object"),
            count(draft.used.len(), "file")
        ));
    }
    if from_cluster > 0 {
        say("\nNew files:");
        draft.new_files.files.iter().take(from_cluster).for_each(|(path, _)| say(format_args!("  {path}")));
    }
    let differing = draft.resources.iter().filter(|resource| !resource.ignore_changes.is_empty()).count();
    if differing > 0 {
        say(format_args!(
            "\nThe program holds back a difference in {}: see the warnings above.",
            count(differing, "job")
        ));
    }
    let left_out = draft.left_out(folder);
    if !left_out.is_empty() {
        say("\nLeft out of the program:");
        left_out.iter().for_each(|(path, reason)| say(printable(&format!("  {path}: {reason}"))));
    }
    let has_values = draft.resources.iter().any(|resource| resource.inputs.pointer("/hcl2/vars").is_some());
    if imported > 0 && (from_cluster > 0 || has_values) {
        say("\nRead the new files before you commit them, since Nomad doesn't record which values are secret.");
    }
}

fn say_next_steps(language: Language, secrets: usize) {
    say("\nNext, with the same NOMAD_ variables:");
    if language != Language::Yaml {
        say("  pulumi install --no-plugins");
    }
    say("  pulumi stack init dev");
    if secrets > 0 {
        let secrets = counted(secrets as u64, "secret");
        say(format_args!(
            "  pulumi-resource-nomad set-secrets   # copies {secrets} from Nomad into the stack's config, encrypted"
        ));
    }
    say("  pulumi up");
}
