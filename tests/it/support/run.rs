//! A `pulumi` command, while it runs and afterwards.

use std::{
    fmt,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus},
    sync::LazyLock,
    time::Instant,
};

use regex::Regex;
use serde_json::Value;

use super::{DEADLINE, tools, wait_for, wait_until};

/// A command that has been started.
pub struct Running {
    child: Child,
    command: String,
    /// With the extensions `stdout`, `stderr` and `events`.
    files: PathBuf,
}

impl Running {
    pub(super) fn start(mut command: Command, files: PathBuf) -> Self {
        let file = |extension| File::create(files.with_extension(extension)).unwrap();
        let child = command.stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap();
        let words = [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy());
        Self { child, command: words.collect::<Vec<_>>().join(" "), files }
    }

    /// The command's process ID.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Whether the command has ended.
    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits until the command has printed `text`. Pulumi prints status lines too.
    #[track_caller]
    pub fn wait_for_output(&mut self, text: &str) {
        wait_until(&format!("`{text}` in the output"), || {
            let (ended, output) = (self.has_ended(), self.output());
            assert!(output.contains(text) || !ended, "`{}` ended without `{text}`:\n{output}", self.command);
            output.contains(text)
        });
    }

    /// Presses Ctrl-C once.
    pub fn interrupt(&self) {
        signal("-INT", self.pid());
    }

    /// Kills the CLI with no warning. Its plugins notice by themselves.
    pub fn kill(&self) {
        signal("-KILL", self.pid());
    }

    /// The process IDs of the copies of our plugin that this command is running.
    pub fn plugins(&self) -> Vec<u32> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid())).into_iter().flatten().flatten();
        let children: String = threads.map(|thread| read(&thread.path().join("children"))).collect();
        let ours = |pid: &&str| read(Path::new(&format!("/proc/{pid}/cmdline"))).contains("pulumi-resource-nomad");
        children.split_whitespace().filter(ours).map(|pid| pid.parse().unwrap()).collect()
    }

    /// Kills this command's copies of our plugin with no warning, and leaves the CLI to notice.
    #[track_caller]
    pub fn kill_plugins(&self) {
        let plugins = self.plugins();
        assert!(!plugins.is_empty(), "`{}` is not running {}", self.command, tools::plugin().display());
        plugins.into_iter().for_each(|pid| signal("-KILL", pid));
    }

    /// Waits for the command to end.
    #[track_caller]
    pub fn wait(mut self) -> Run {
        let start = Instant::now();
        let status = wait_for("a command to end", || {
            assert!(start.elapsed() < DEADLINE.mul_f32(0.99), "`{}` hangs:\n{}", self.command, self.output());
            self.child.try_wait().unwrap()
        });
        let events = self.read("events").lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        Run { status, stdout: self.read("stdout"), stderr: self.read("stderr"), events, command: self.command }
    }

    /// What the command has printed so far.
    pub fn output(&self) -> String {
        self.read("stdout") + &self.read("stderr")
    }

    fn read(&self, extension: &str) -> String {
        read(&self.files.with_extension(extension))
    }
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

fn signal(name: &str, pid: u32) {
    Command::new("sh").arg("-c").arg(format!("kill {name} {pid}")).output().unwrap();
}

/// A command that has ended. Its assertions chain, and print the whole output when they fail.
pub struct Run {
    command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    /// The engine's events, as `--event-log` writes them.
    pub events: Vec<Value>,
}

/// Something that the engine did to a resource, or would do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// The resource's name in the program.
    pub name: String,
    /// `same`, `create`, `update`, `delete`, `create-replacement`, `replace`, `delete-replaced`, `import`, `read` or
    /// `refresh`. A refresh that found a difference is `refresh-update` or `refresh-delete`.
    pub op: String,
}

impl Run {
    /// Runs any command that soon ends by itself.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let words = [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy());
        Self { command: words.collect::<Vec<_>>().join(" "), status: output.status, stdout, stderr, events: Vec::new() }
    }

    /// Standard output, then standard error.
    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// Fails the test unless the command succeeded.
    #[track_caller]
    pub fn success(self) -> Self {
        assert!(self.status.success(), "expected success of {self}");
        self
    }

    /// Fails the test unless the command failed.
    #[track_caller]
    pub fn failure(self) -> Self {
        assert!(!self.status.success(), "expected failure of {self}");
        self
    }

    /// Fails the test unless the output has `text`.
    #[track_caller]
    pub fn assert_says(self, text: &str) -> Self {
        assert!(self.output().contains(text), "expected `{text}` in {self}");
        self
    }

    /// Fails the test if the output has `text`.
    #[track_caller]
    pub fn assert_silent_on(self, text: &str) -> Self {
        assert!(!self.output().contains(text), "expected no `{text}` in {self}");
        self
    }

    /// Fails the test unless [`changes`](Self::changes) are exactly these pairs of name and op, in any order.
    #[track_caller]
    pub fn assert_changes(self, expected: &[(&str, &str)]) -> Self {
        let changes = self.changes();
        let mut actual: Vec<_> = changes.iter().map(|step| (step.name.as_str(), step.op.as_str())).collect();
        let mut expected = expected.to_vec();
        actual.sort_unstable();
        expected.sort_unstable();
        assert_eq!(actual, expected, "in {self}");
        self
    }

    /// The steps that were begun, in order. Those of the stack itself and of providers are left out.
    pub fn steps(&self) -> Vec<Step> {
        let mut steps: Vec<(&Value, String)> = Vec::new();
        for event in &self.events {
            let (begun, ended) = (&event["resourcePreEvent"]["metadata"], &event["resOutputsEvent"]["metadata"]);
            if let Some(op) = begun["op"].as_str() {
                steps.push((&begun["urn"], op.to_owned()));
            } else if let Some(outcome @ ("update" | "delete")) = ended["op"].as_str()
                && let Some((_, op)) = steps.iter_mut().rfind(|(urn, _)| **urn == ended["urn"])
                && op == "refresh"
            {
                *op = format!("refresh-{outcome}");
            }
        }
        let step = |(urn, op): (&Value, String)| {
            let (kind, name) = split_urn(urn)?;
            (!kind.starts_with("pulumi:")).then(|| Step { name: name.to_owned(), op })
        };
        steps.into_iter().filter_map(step).collect()
    }

    /// The [`steps`](Self::steps) that change something: all but `same`, `read` and `refresh`.
    pub fn changes(&self) -> Vec<Step> {
        self.steps().into_iter().filter(|step| !["same", "read", "refresh"].contains(&step.op.as_str())).collect()
    }

    /// The ops of one resource's [`steps`](Self::steps), in order.
    pub fn ops(&self, name: &str) -> Vec<String> {
        self.steps().into_iter().filter(|step| step.name == name).map(|step| step.op).collect()
    }

    /// What `Diagnostics:` shows for one resource, masked as in [`masked`](Self::masked).
    pub fn messages(&self, name: &str) -> String {
        self.diagnostics(name, false).concat()
    }

    /// What the status line showed for one resource, in order.
    pub fn statuses(&self, name: &str) -> Vec<String> {
        self.diagnostics(name, true).iter().map(|line| line.trim_end().to_owned()).collect()
    }

    /// The output for a snapshot: without times, ports, temporary paths, UUIDs and the numbers of unique names, and
    /// without the stack's own rows. The order of several resources' rows varies: use [`messages`](Self::messages) then.
    pub fn masked(&self) -> String {
        static PROGRESS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^(@ .*|.{4}pulumi:pulumi:Stack .*|Duration: .*)\n").unwrap());
        mask(&PROGRESS.replace_all(&self.output(), ""))
    }

    fn diagnostics(&self, name: &str, ephemeral: bool) -> Vec<String> {
        let all = self.events.iter().map(|event| &event["diagnosticEvent"]);
        all.filter(|event| split_urn(&event["urn"]).is_some_and(|(_, about)| about == name))
            .filter(|event| event["severity"] != "debug" && (event["ephemeral"] == true) == ephemeral)
            .map(|event| mask(&["prefix", "message"].map(|part| event[part].as_str().unwrap_or_default()).concat()))
            .collect()
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` ({}):\n{}", self.command, self.status, self.output())
    }
}

/// The type and the name in `urn:pulumi:STACK::PROJECT::TYPE::NAME`.
fn split_urn(urn: &Value) -> Option<(&str, &str)> {
    urn.as_str()?.splitn(3, "::").nth(2)?.split_once("::")
}

fn mask(text: &str) -> String {
    static MASKS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let masks = [
            (r"127\.0\.0\.1:\d+", "127.0.0.1:[PORT]"),
            (r"/[\w/.-]*/(stack|nomad|plugin)-\w{6}\b", "[TMP]"),
            (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "[UUID]"),
            (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[\d.]*Z", "[TIME]"),
            (r" \([\d.]+s\)", ""),
            (r"(a moment|\d+ \w+) ago\)", "[AGE])"),
            (r"-u\d{4}\b", ""),
            (r"(?m) +$", ""),
        ];
        masks.into_iter().map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask)).collect()
    });
    MASKS.iter().fold(text.to_owned(), |text, (pattern, mask)| pattern.replace_all(&text, *mask).into_owned())
}
