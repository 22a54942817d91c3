//! A temporary folder that takes its processes with it.

use std::{
    env,
    ffi::OsStr,
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use super::tools;

/// A temporary folder, and every process that was started through [`Sandbox::command`] or descends from one.
///
/// All of it goes when the sandbox is dropped, and also if it never is: in a `static`, or in a test that is killed.
/// `tools/reap.sh` does the work, once its end of a pipe from this process closes.
pub struct Sandbox {
    path: PathBuf,
    reaper: Child,
}

impl Sandbox {
    /// Makes the folder, with `label` in its name.
    pub fn new(label: &str) -> Self {
        let path = tempfile::Builder::new().prefix(&format!("{label}-")).tempdir().unwrap().keep();
        fs::create_dir(path.join("tmp")).unwrap();
        let reaper = Command::new(tools::root().join("tools/reap.sh"))
            .arg(&path)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0) // Out of the reach of a Ctrl-C that ends the tests.
            .spawn()
            .unwrap();
        Self { path, reaper }
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file and its parent folders, and returns its full path.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// A command that runs in the folder. It inherits `PATH` alone, so no setting of the user's can reach a test.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.path)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap_or_default())
            .env("HOME", &self.path)
            .env("TMPDIR", self.path.join("tmp"))
            .env("TEST_SANDBOX", &self.path);
        command
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        let _ = self.reaper.wait();
    }
}
