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
    project::{self, BYTE_ORDER_MARK},
};

pub struct Project {
    pub root: PathBuf,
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

    /// The folder that the entry names.
    pub fn binary_folder(&self) -> PathBuf {
        self.root.join(entry::FOLDER)
    }

    /// The one around it, which is ours too: Pulumi's YAML host keeps a plugin's schema beside the plugin's folder.
    pub fn plugin_folder(&self) -> PathBuf {
        let mut folder = self.binary_folder();
        folder.pop();
        folder
    }

    pub fn standing(&self) -> Result<Standing> {
        entry::standing(&self.text).map_err(|error| error.during(format_args!("read {}", self.file_name)))
    }

    /// The text of the project file after an edit. Nothing is written yet.
    pub fn edited(&self, edit: fn(&str) -> Result<String>) -> Result<String> {
        edit(&self.text).map_err(|error| error.during(format_args!("edit {}", self.file_name)))
    }

    /// Writes the project file. If that is a link, it stays one.
    pub fn save(&self, text: &str) -> Result<()> {
        let named = self.root.join(self.file_name);
        let file = named.canonicalize().map_err(failed("write", &named))?;
        files::replace(&file, [self.mark, text].concat().as_bytes(), &file)
    }
}
