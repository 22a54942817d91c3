//! Changes to files, each with an error that names the file.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::error::{Error, Result};

/// Turns a failure to do something with a path into an error.
pub fn failed(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    let action = format!("{verb} {}", path.display());
    |cause| Error::new(cause).during(action).hint("check its permissions and the disk's free space, then run again")
}

/// The file that Pulumi looks for in a folder, for the plugin with this name.
pub fn binary_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("pulumi-resource-{name}{}", std::env::consts::EXE_SUFFIX))
}

/// Puts the running binary at each of the paths, and returns whether one of them did not have it.
pub fn copy_self_to(paths: &[PathBuf]) -> Result<bool> {
    let source = std::env::current_exe().map_err(failed("find", Path::new("the running binary")))?;
    let bytes = fs::read(&source).map_err(failed("read", &source))?;
    let permissions = |path: &Path| fs::metadata(path).map(|file| file.permissions()).ok();
    let mut has_copied = false;
    for path in paths {
        // A cache or an archive may have dropped the permission to run it.
        if permissions(path) == permissions(&source) && fs::read(path).is_ok_and(|there| there == bytes) {
            continue;
        }
        path.parent()
            .into_iter()
            .try_for_each(|folder| fs::create_dir_all(folder).map_err(failed("create", folder)))?;
        // A link to the first takes no room, but not every file system has links.
        let link = |first: &PathBuf| {
            drop(fs::remove_file(path));
            fs::hard_link(first, path).is_ok()
        };
        if !paths.first().filter(|first| *first != path).is_some_and(link) {
            replace(path, &bytes, &source)?;
        }
        has_copied = true;
    }
    Ok(has_copied)
}

/// Replaces a file in one step, so that nothing reads half of it and a running binary is left alone. The new file has
/// the permissions of `like`.
pub fn replace(path: &Path, bytes: &[u8], like: &Path) -> Result<()> {
    let draft = path.with_added_extension(format!("{}.new", std::process::id()));
    let written = fs::write(&draft, bytes)
        .and_then(|()| fs::set_permissions(&draft, fs::metadata(like)?.permissions()))
        .and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| drop(fs::remove_file(&draft))).map_err(failed("write", path))
}

/// Writes a small file, and makes its folder if need be.
pub fn write(folder: &Path, name: &str, text: &str) -> Result<()> {
    let path = folder.join(name);
    fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)).map_err(failed("write", &path))
}

/// Returns whether there was such a folder.
pub fn remove_folder(folder: &Path) -> Result<bool> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true).map_err(failed("remove", folder)),
    }
}
