//! The shell that `make playground` opens.

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
    process::{Child, Stdio},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::page::Terminal;
use crate::support::{Relay, Response, Sandbox, tools, wait_for};

/// A passphrase costs each command more than all its other work, so new stacks get their key from a stand-in for Vault.
const WITHOUT_PASSPHRASE: &str = r#"pulumi() {
  if [[ "$1 $2" == "stack init" ]]; then set -- "$@" --secrets-provider hashivault://test; fi
  command pulumi "$@"
}"#;

pub struct Playground {
    shell: Child,
    /// All that the shell has printed, and how much of that has been returned.
    screen: PathBuf,
    seen: usize,
    dir: PathBuf,
    _keys: Relay,
    _sandbox: Sandbox,
}

impl Playground {
    pub fn open() -> Self {
        let key = json!({ "data": { "plaintext": BASE64_STANDARD.encode([7; 32]), "ciphertext": "key" } });
        let (keys, sandbox) = (Relay::fake(move |_| Response::ok(&key)), Sandbox::new("playground"));
        let screen = sandbox.path().join("screen");
        let file = File::create(&screen).unwrap();
        let shell = sandbox
            .command(tools::root().join("tools/playground.sh"))
            .env("PLUGIN", tools::plugin())
            .envs([("VAULT_SERVER_URL", keys.address()), ("VAULT_SERVER_TOKEN", "test"), ("GOGC", "400")])
            .stdin(Stdio::piped())
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .spawn()
            .unwrap();
        let mut playground = Self { shell, screen, seen: 0, dir: PathBuf::new(), _keys: keys, _sandbox: sandbox };
        playground.prepare(WITHOUT_PASSPHRASE);
        playground
    }

    /// Runs a command that the page doesn't show, and that must succeed.
    #[track_caller]
    pub fn prepare(&mut self, command: &str) {
        let (succeeded, printed) = self.run(command);
        assert!(succeeded, "`{command}` failed:\n{printed}");
    }
}

impl Terminal for Playground {
    fn run(&mut self, command: &str) -> (bool, String) {
        // A record separator ends the output. The exit status and the folder follow it.
        let input = self.shell.stdin.as_mut().unwrap();
        writeln!(input, "{{ {command}\n}} < /dev/null; printf '\\36%s %s\\n' $? \"$PWD\"").unwrap();
        let unseen = wait_for(&format!("`{command}` to end"), || {
            let unseen = String::from_utf8_lossy(&fs::read(&self.screen).unwrap()[self.seen..]).into_owned();
            assert!(self.shell.try_wait().unwrap().is_none(), "the playground has closed:\n{unseen}");
            (unseen.contains('\x1e') && unseen.ends_with('\n')).then_some(unseen)
        });
        self.seen += unseen.len();
        let (printed, end) = unseen.split_once('\x1e').unwrap();
        let (status, dir) = end.trim_end().split_once(' ').unwrap();
        self.dir = dir.into();
        (status == "0", printed.to_owned())
    }

    fn dir(&self) -> PathBuf {
        self.dir.clone()
    }
}

impl Drop for Playground {
    fn drop(&mut self) {
        // A command may be hanging, so don't wait for the shell to read to the end of its input.
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}
