//! The user's files, indexed so that finding those of one job takes the same time however many there are.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    env, fs,
    path::Path,
};

use walkdir::{DirEntry, WalkDir};

use crate::{
    error::{Error, Result},
    job::jobspec::{JobSketch, Sketch, limits, paths},
    provider::digest,
};

const EXTENSIONS: [&str; 9] = ["nomad", "hcl", "json", "job", "var", "vars", "nomadvars", "tfvars", "sentinel"];
const OTHER_TOOLS_FOLDERS: [&str; 3] = ["node_modules", "venv", "vendor"];

/// How many variable files in one place are looked at for a jobspec.
const MOST_VAR_FILES: usize = 64;

/// Every path starts at the working directory, and has `/` between its parts.
pub struct JobFile {
    pub path: String,
    pub sketch: JobSketch,
    pub digest: String,
}

pub struct ValueFile {
    pub path: String,
    pub names: BTreeSet<String>,
}

#[derive(Default)]
pub struct Folder {
    pub root: String,
    pub jobspecs: Vec<JobFile>,
    /// The files that look like jobspecs or variable files and can't be read, with the reason.
    pub unreadable: Vec<(String, String)>,
    /// Positions in `jobspecs`, by ID and by the namespace that the text spells out.
    by_id: HashMap<(String, Option<String>), Vec<usize>>,
    /// By the folder and by the stem of the jobspecs that they may be for. Empty text stands for any.
    var_files: HashMap<(String, String), Vec<ValueFile>>,
    /// The other files, by the digest of their text.
    others: HashMap<String, String>,
    /// The same files, by their stems.
    stems: HashMap<String, String>,
}

impl Folder {
    pub fn scan(root: &Path) -> Result<Self> {
        let refuse = |cause| Error::new(cause).during(format_args!("read {}", root.display())).hint("check `--jobs`");
        let slashed = |path: &Path| paths::to_slash(&path.to_string_lossy());
        let (here, root) = (env::current_dir().and_then(fs::canonicalize), fs::read_dir(root).and(root.canonicalize()));
        let root = paths::relative(&slashed(&here.map_err(refuse)?), &slashed(&root.map_err(refuse)?));

        let (mut folder, mut values) = (Self { root, ..Self::default() }, Vec::new());
        let walk = WalkDir::new(&folder.root).follow_links(true).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(is_worth_a_look) {
            let path = entry.as_ref().map_or_else(|error| error.path(), |entry| Some(entry.path()));
            let path = paths::clean(&path.map(slashed).unwrap_or_default());
            let text = match entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(_) => read(&path),
                Err(error) => Err(Error::new(error)),
            };
            let sketch = text.as_ref().map_err(Error::clone).and_then(|text| Ok(Sketch::of(text)?));
            let text = text.unwrap_or_default();
            match sketch {
                Ok(Sketch::Job(sketch)) => folder.jobspecs.push(JobFile { path, sketch, digest: digest(&text) }),
                Ok(Sketch::Values(names)) => values.push(ValueFile { path, names }),
                Err(error) if seems_meant_for_nomad(&path, &text) => folder.unreadable.push((path, first_line(&error))),
                Ok(Sketch::Other) | Err(_) => {
                    let [(_, stem), ..] = places(&path);
                    folder.stems.entry(stem).or_insert(path.clone());
                    folder.others.entry(digest(&text)).or_insert(path);
                }
            }
        }
        folder.index(values);
        Ok(folder)
    }

    fn index(&mut self, values: Vec<ValueFile>) {
        for (position, JobFile { sketch, .. }) in self.jobspecs.iter().enumerate() {
            self.by_id.entry((sketch.id.clone(), sketch.namespace.clone())).or_default().push(position);
        }
        let taken: HashSet<_> = self.jobspecs.iter().flat_map(|file| places(&file.path)).collect();
        for file in values {
            // `web-prod.vars` goes with `web.nomad`, as `web.prod.vars` does.
            let [beside, by_stem, in_folder, anywhere] = places(&file.path);
            let shorter = (beside.0.clone(), beside.1.rsplit_once(['-', '_']).unzip().0.unwrap_or("/").to_owned());
            let place = [beside, shorter, by_stem, in_folder].into_iter().find(|place| taken.contains(place));
            self.var_files.entry(place.unwrap_or(anywhere)).or_default().push(file);
        }
    }

    /// The files that may declare this job.
    pub fn jobspecs_for(&self, id: &str, namespace: &str) -> impl Iterator<Item = &JobFile> {
        let lists = [Some(namespace.to_owned()), None].map(|namespace| self.by_id.get(&(id.to_owned(), namespace)));
        lists.into_iter().flatten().flatten().filter_map(|position| self.jobspecs.get(*position))
    }

    /// The files that set only variables of this jobspec, with the nearest first.
    pub fn var_files_for(&self, jobspec: &JobFile) -> Vec<&ValueFile> {
        let lists = places(&jobspec.path).into_iter().filter_map(|place| self.var_files.get(&place));
        let near = lists.flat_map(|list| list.iter().take(MOST_VAR_FILES));
        near.filter(|file| file.names.is_subset(&jobspec.sketch.variables)).collect()
    }

    /// A file that is called as a policy is.
    pub fn named_for(&self, policy: &str) -> Option<&String> {
        self.stems.get(policy)
    }

    /// A file that has exactly this text, such as that of a policy.
    pub fn with_text(&self, text: &str) -> Option<&String> {
        self.others.get(&digest(text)).filter(|path| read(path).is_ok_and(|there| there == text))
    }
}

pub fn read(path: &str) -> Result<String> {
    if fs::metadata(path).is_ok_and(|it| !it.is_file() || it.len() > limits::TEXT_BYTES as u64) {
        return Err(Error::new("it is larger than a jobspec may be, or is no regular file"));
    }
    fs::read_to_string(path).map_err(Error::new)
}

pub fn first_line(error: &Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

/// Tells a broken jobspec or variable file from another tool's file. The text is empty if it can't be read.
fn seems_meant_for_nomad(path: &str, text: &str) -> bool {
    [".nomad", "vars"].iter().any(|word| paths::base(path).contains(word))
        || ["job \"", "\"TaskGroups\""].iter().any(|mark| text.contains(mark))
        || text.is_empty() && !path.ends_with(".json")
}

fn is_worth_a_look(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    if !entry.file_type().is_dir() {
        return name.rsplit_once('.').is_some_and(|(_, ending)| EXTENSIONS.contains(&&*ending.to_lowercase()));
    }
    entry.depth() == 0 || name == ".nomad" || !(name.starts_with('.') || OTHER_TOOLS_FOLDERS.contains(&&*name))
}

/// The keys of [`Folder::var_files`] for a file, from the nearest to the widest.
fn places(path: &str) -> [(String, String); 4] {
    let (folder, stem) = (paths::dir(path), paths::base(path).split('.').find(|it| !it.is_empty()).unwrap_or("/"));
    [(&*folder, stem), ("", stem), (&folder, ""), ("", "")].map(|(folder, stem)| (folder.to_owned(), stem.to_owned()))
}
