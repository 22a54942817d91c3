//! Answers a jobspec's file functions as the Nomad CLI does.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use base64::Engine;

use super::failure::Failure;
use crate::job::jobspec::limits::{self, Limit};
use crate::job::jobspec::{Answer, Answers, Digests, Error, Function, Query, VarFile, paths};

/// The answers so far. Each query is answered once, so one parse sees one version of a file.
pub struct Disk {
    folder: PathBuf,
    answers: Answers,
    bytes: usize,
}

impl Disk {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), answers: Answers::new(), bytes: 0 }
    }

    pub fn answers(&self) -> &Answers {
        &self.answers
    }

    pub fn ask(&mut self, query: &Query) -> Result<(), Limit> {
        if self.answers.contains_key(query) {
            return Ok(());
        }
        if self.answers.len() >= limits::FILES {
            return Err(Limit::Files);
        }
        let answer = match self.call(query) {
            Ok(answer) => answer,
            Err(Failure::Call(reason)) => Answer::Failed(reason),
            Err(Failure::Limit(limit)) => return Err(limit),
        };
        self.bytes += answer.size();
        if self.bytes > limits::ALL_FILES_BYTES {
            return Err(Limit::AllFiles);
        }
        self.answers.insert(query.clone(), answer);
        Ok(())
    }

    pub fn digests<'a>(&self, queries: impl Iterator<Item = &'a Query>) -> Digests {
        let distinct: std::collections::BTreeSet<_> = queries.filter(|it| it.function.depends_on_machine()).collect();
        distinct.into_iter().filter_map(|query| Some((query.to_string(), self.answers.get(query)?.digest()))).collect()
    }

    fn call(&self, query: &Query) -> Result<Answer, Failure> {
        let path = paths::to_slash(&query.path);
        let native = |path: &str| Answer::Text(path.replace('/', MAIN_SEPARATOR_STR));
        Ok(match query.function {
            Function::File => {
                let text = String::from_utf8(read(&self.locate(&path)?)?);
                Answer::Text(text.map_err(|_| "it is not UTF-8 text; `filebase64` reads any file")?)
            }
            Function::FileBase64 => {
                Answer::Text(base64::engine::general_purpose::STANDARD.encode(read(&self.locate(&path)?)?))
            }
            Function::FileExists => Answer::Exists(exists(&self.locate(&path)?)?),
            Function::FileSet => {
                let pattern = paths::to_slash(query.pattern.as_deref().unwrap_or_default());
                Answer::Names(super::fileset::list(&self.folder, &path, &pattern)?)
            }
            Function::AbsPath => {
                let folder = std::path::absolute(&self.folder)?;
                Answer::Text(paths::resolve(&paths::to_slash(&folder.to_string_lossy()), &path))
            }
            Function::BaseName => native(paths::base(&path)),
            Function::DirName => native(&paths::dir(&path)),
            Function::PathExpand if path.starts_with('~') => native(&expand_home(&path)?),
            Function::PathExpand => Answer::Text(query.path.clone()),
        })
    }

    fn locate(&self, path: &str) -> Result<PathBuf, Failure> {
        Ok(self.folder.join(paths::clean(&expand_home(path)?)))
    }
}

/// Reads `hcl2.varFiles`. Relative paths start at `folder`.
pub fn var_files(paths: &[String], folder: &Path) -> Result<Vec<VarFile>, Error> {
    let (disk, mut bytes) = (Disk::new(folder), 0);
    let mut load = |path: &str| {
        let content = read(&disk.locate(&paths::to_slash(path))?)?;
        bytes += content.len();
        if bytes > limits::ALL_FILES_BYTES {
            return Err(Limit::AllFiles.into());
        }
        String::from_utf8(content).map_err(|_| Failure::from("it is not UTF-8 text"))
    };
    let file = |path: &String| match load(path) {
        Ok(text) => Ok(VarFile { path: path.clone(), text }),
        Err(failure) => Err(failure.of(&format!("the variable file {path:?}"), "name a UTF-8 file in `hcl2.varFiles`")),
    };
    paths.iter().map(file).collect()
}

/// The folder that `hcl2.baseDir` names. It must exist, or `fileset` and `try` would hide the mistake.
pub fn base_dir(path: &str, folder: &Path) -> Result<PathBuf, Error> {
    let located = Disk::new(folder).locate(&paths::to_slash(path));
    let found = located.and_then(|it| if it.is_dir() { Ok(it) } else { Err("there is no such folder".into()) });
    found.map_err(|failure| failure.of(&format!("the folder {path:?}"), "name a folder in `hcl2.baseDir`"))
}

fn expand_home(path: &str) -> Result<String, Failure> {
    let Some(rest) = path.strip_prefix('~') else { return Ok(path.to_owned()) };
    if !rest.is_empty() && !rest.starts_with('/') {
        return Err("`~` stands only for the current user's home".into());
    }
    let home = std::env::home_dir().ok_or("the user has no home folder")?;
    Ok(paths::clean(&format!("{}/{rest}", paths::to_slash(&home.to_string_lossy()))))
}

fn exists(path: &Path) -> Result<bool, Failure> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => Ok(true),
        Ok(_) => Err("it is not a regular file".into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Opens no pipe or terminal: a read of one may never end, and the next run would read something else.
fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() && path != Path::new("/dev/null") {
        return Err(if metadata.is_dir() { "it is a folder" } else { "it is not a regular file" }.into());
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limits::FILE_BYTES { Err(Limit::File.into()) } else { Ok(bytes) }
}
