//! The Pulumi project that the working directory is in.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use super::{
    entry::{self, Standing},
    files::{self, failed},
};
use crate::{
    error::{Error, Result},
    project::{self, BYTE_ORDER_MARK, Language, yaml},
};

pub struct Project {
    root: PathBuf,
    pub file_name: &'static str,
    /// The project file, without its byte order mark.
    text: String,
    mark: &'static str,
}

impl Project {
    pub fn find() -> Result<Self> {
        let start = env::current_dir().map_err(failed("find", Path::new("the working directory")))?;
        let (root, file_name) = project::find(&start).ok_or_else(|| {
            Error::new(format_args!("there is no Pulumi.yaml in {} or above it", start.display()))
                .hint("run this in the folder of a Pulumi project, or start one with `pulumi new`")
        })?;
        let file = root.join(file_name);
        let text = String::from_utf8(fs::read(&file).map_err(failed("read", &file))?).ok();
        let text = text.filter(|text| !text.contains('\0')).ok_or_else(|| {
            Error::new(format_args!("{} is not in UTF-8", file.display())).hint("save it as UTF-8, and run again")
        })?;
        let (mark, text) = text.strip_prefix(BYTE_ORDER_MARK).map_or(("", &*text), |rest| (BYTE_ORDER_MARK, rest));
        Ok(Self { root: root.to_owned(), file_name, text: text.to_owned(), mark })
    }

    /// The folders that the entry's path is taken from. The engine starts at the project's, but the YAML host, which loads
    /// plugins by itself, starts at the program's.
    fn bases(&self) -> Vec<PathBuf> {
        let settings = yaml::parse(&self.text).ok().filter(|settings| Language::of(settings) == Language::Yaml);
        let main = settings.and_then(|settings| Some(self.root.join(settings.member("main")?.value.text()?)));
        let folder = main.and_then(|main| if main.is_file() { main.parent().map(Path::to_owned) } else { Some(main) });
        let is_other =
            |folder: &PathBuf| folder.is_dir() && folder.canonicalize().ok() != self.root.canonicalize().ok();
        [self.root.clone()].into_iter().chain(folder.filter(is_other)).collect()
    }

    /// Where the binary goes. For a folder under `packages`, Pulumi looks for a plugin whose name is empty.
    pub fn binaries(&self) -> Vec<PathBuf> {
        let in_base = |base: PathBuf| ["nomad", ""].map(|name| files::binary_in(&base.join(entry::FOLDER), name));
        self.bases().into_iter().flat_map(in_base).collect()
    }

    /// The folders around those that the entry names. They are ours too: the YAML host keeps a plugin's schema there.
    pub fn plugin_folders(&self) -> Vec<PathBuf> {
        self.bases().iter().filter_map(|base| base.join(entry::FOLDER).parent().map(Path::to_owned)).collect()
    }

    pub fn standing(&self) -> Result<Standing> {
        entry::standing(&self.text).map_err(|error| error.during(format_args!("read {}", self.file_name)))
    }

    /// Edits the text of the project file, and returns whether it has changed. Nothing is written yet.
    pub fn edit(&mut self, edit: fn(&str) -> Result<String>) -> Result<bool> {
        let edited = edit(&self.text).map_err(|error| error.during(format_args!("edit {}", self.file_name)))?;
        Ok(std::mem::replace(&mut self.text, edited) != self.text)
    }

    /// Writes the project file. If that is a link, it stays one.
    pub fn save(&self) -> Result<()> {
        let named = self.root.join(self.file_name);
        let file = named.canonicalize().map_err(failed("write", &named))?;
        files::replace(&file, [self.mark, &self.text].concat().as_bytes(), &file)
    }
}
