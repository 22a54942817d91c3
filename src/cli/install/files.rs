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

/// The name under which Pulumi looks for the plugin in a folder.
pub fn binary_in(folder: &Path) -> PathBuf {
    folder.join(format!("{}{}", env!("CARGO_PKG_NAME"), std::env::consts::EXE_SUFFIX))
}

/// Copies the running binary into the folder, and returns whether it was not there already.
pub fn copy_self_to(folder: &Path) -> Result<bool> {
    let source = std::env::current_exe().map_err(failed("find", Path::new("the running binary")))?;
    let (bytes, target) = (fs::read(&source).map_err(failed("read", &source))?, binary_in(folder));
    if fs::read(&target).is_ok_and(|there| there == bytes) {
        return Ok(false);
    }
    fs::create_dir_all(folder).map_err(failed("create", folder))?;
    replace(&target, &bytes, &source).map(|()| true)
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
