//! Lists the files that a pattern matches.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::failure::Failure;
use crate::job::jobspec::limits::{self, Limit};
use crate::job::jobspec::{Glob, Step, paths};

/// `fileset(path, pattern)`: the regular files that match, as seen from `path`, in order.
///
/// As in the CLI, links are followed, and a folder that can't be listed holds nothing.
pub fn list(folder: &Path, path: &str, pattern: &str) -> Result<Vec<String>, Failure> {
    let path = paths::clean(path);
    let whole = paths::clean(&format!("{path}/{pattern}"));
    let (root, rest) = paths::split_root(&whole);
    let globs = Glob::parse(rest)?.ok_or("the pattern is malformed")?;

    let mut pending: Vec<(String, &[Step])> = globs.iter().map(|glob| (root.to_owned(), glob.0.as_slice())).collect();
    let (mut found, mut looked_at) = (BTreeSet::new(), 0);
    while let Some((at, steps)) = pending.pop() {
        let below = |name: &str| if at == root { format!("{at}{name}") } else { format!("{at}/{name}") };
        match steps.split_first() {
            None => match fs::metadata(folder.join(&at)) {
                Ok(metadata) => found.extend(metadata.is_file().then(|| paths::relative(&path, &at))),
                Err(_) if folder.join(&at).is_symlink() => return Err("it matches a link that leads nowhere".into()),
                Err(_) => {}
            },
            Some((Step::Name(name), rest)) => pending.push((below(name), rest)),
            Some((Step::Wildcard(wildcard), rest)) => {
                let names = names(&folder.join(&at), &mut looked_at)?;
                pending.extend(names.iter().filter(|name| wildcard.matches(name)).map(|name| (below(name), rest)));
            }
            Some((Step::Descend, rest)) => {
                pending.extend(names(&folder.join(&at), &mut looked_at)?.iter().map(|name| (below(name), steps)));
                pending.push((at.clone(), rest));
            }
        }
        if found.len() > limits::FILES {
            return Err(Limit::Files.into());
        }
    }
    Ok(found.into_iter().collect())
}

fn names(folder: &Path, looked_at: &mut usize) -> Result<Vec<String>, Limit> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(limits::ENTRIES + 1);
    let names: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    *looked_at += names.len();
    if *looked_at > limits::ENTRIES { Err(Limit::Entries) } else { Ok(names) }
}
