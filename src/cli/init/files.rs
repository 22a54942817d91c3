//! The files that `init` writes: all of them or none, and never over another.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use crate::error::{Error, Result};

#[derive(Default)]
pub struct NewFiles {
    pub files: Vec<(String, String)>,
    taken: HashSet<String>,
}

/// A link that leads nowhere counts too.
pub fn exists(path: &str) -> bool {
    fs::symlink_metadata(path).is_ok()
}

impl NewFiles {
    /// Adds a file under a name that is free, and returns its path. `stem` is a resource's name, and so has no slash.
    pub fn add(&mut self, folder: &str, stem: &str, ending: &str, text: String) -> String {
        let mut path = format!("{folder}/{stem}.{ending}");
        for number in 2.. {
            if !exists(&path) && self.taken.insert(path.clone()) {
                break;
            }
            path = format!("{folder}/{stem}-{number}.{ending}");
        }
        self.files.push((path.clone(), text));
        path
    }

    /// Writes the files and calls `finish`. If anything fails, it removes what it has made.
    pub fn write(&self, finish: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut made: Vec<&Path> = Vec::new();
        let written = self.files.iter().try_for_each(|(path, text)| {
            create(Path::new(path), text, &mut made).map_err(|cause| {
                let hint = "check the folder's permissions and the disk's free space, then run again";
                Error::new(cause).during(format_args!("write {path}")).hint(hint)
            })
        });
        written.and_then(|()| finish()).inspect_err(|_| {
            made.iter().rev().for_each(|path| drop(fs::remove_file(path).or_else(|_| fs::remove_dir(path))));
        })
    }
}

fn create<'a>(path: &'a Path, text: &str, made: &mut Vec<&'a Path>) -> io::Result<()> {
    if let Some(folder) = path.parent().filter(|folder| *folder != "" && !folder.is_dir()) {
        fs::create_dir(folder)?;
        made.push(folder);
    }
    let mut file = File::create_new(path)?;
    made.push(path);
    file.write_all(text.as_bytes())
}
