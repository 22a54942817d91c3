//! A Pulumi project in a temporary folder, run by the real CLI.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsStr,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    sync::{LazyLock, Mutex},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Relay, Response, Run, Running, Sandbox, tools, unique};

/// The stack `dev` of a YAML project `test`, with a backend and a plugin cache of its own.
///
/// `up`, `preview`, `refresh` and `destroy` must succeed. Their `try_` forms take flags, and leave the outcome to the
/// test. All skip the preview that the CLI would run first; [`pulumi`](Self::pulumi) runs a command as it is given.
pub struct Stack {
    sandbox: Sandbox,
    env: Mutex<BTreeMap<String, String>>,
}

/// Setting up.
impl Stack {
    /// A stack with `nomad:address` in its configuration.
    pub fn new(address: &str) -> Self {
        Self::with_config(json!({ "nomad:address": address }))
    }

    /// A stack with this configuration, none of it secret.
    pub fn with_config(config: Value) -> Self {
        let stack = Self::without_plugin(config);
        let cached = stack.plugin_cache().join(format!("resource-nomad-v{}", tools::VERSION));
        fs::create_dir_all(&cached).unwrap();
        symlink(tools::plugin(), cached.join("pulumi-resource-nomad")).unwrap();
        stack
    }

    /// A stack whose plugin cache is empty.
    pub fn without_plugin(config: Value) -> Self {
        let stack = Self { sandbox: Sandbox::new("stack"), env: Mutex::default() };
        // What `pulumi stack init` would write, without the cost of a command.
        let checkpoint = json!({ "version": 3, "checkpoint": { "stack": "organization/test/dev" } });
        stack.sandbox.write("state/.pulumi/meta.yaml", "version: 1\n");
        stack.sandbox.write("state/.pulumi/stacks/test/dev.json", checkpoint.to_string());
        let settings = json!({ "secretsprovider": "hashivault://test", "encryptedkey": "a2V5", "config": config });
        stack.write("Pulumi.dev.yaml", to_yaml(&settings));
        stack.program(json!({}));
        stack
    }

    /// Replaces the program: `resources`, `variables`, `outputs` and whatever else `Pulumi.yaml` may hold.
    pub fn program(&self, mut program: Value) -> &Self {
        program["name"] = "test".into();
        program["runtime"] = "yaml".into();
        self.write("Pulumi.yaml", to_yaml(&program));
        self
    }

    /// Replaces the program with one that has these resources, by name, and nothing else.
    pub fn resources(&self, resources: Value) -> &Self {
        self.program(json!({ "resources": resources }))
    }

    /// Runs `pulumi config set`.
    #[track_caller]
    pub fn config(&self, key: &str, value: &str) -> &Self {
        self.pulumi(&["config", "set", "--plaintext", key, "--", value]).success();
        self
    }

    /// Runs `pulumi config set --secret`.
    #[track_caller]
    pub fn secret_config(&self, key: &str, value: &str) -> &Self {
        self.pulumi(&["config", "set", "--secret", key, "--", value]).success();
        self
    }

    /// Sets an environment variable for later commands.
    pub fn env(&self, name: &str, value: &str) -> &Self {
        self.env.lock().unwrap().insert(name.to_owned(), value.to_owned());
        self
    }

    /// Takes back an [`env`](Self::env).
    pub fn unset_env(&self, name: &str) -> &Self {
        self.env.lock().unwrap().remove(name);
        self
    }

    /// Writes a file in the project's folder, and returns its full path.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        self.sandbox.write(self.dir().join(name), contents)
    }

    /// The project's folder, which is the plugin's working directory.
    pub fn dir(&self) -> PathBuf {
        self.root().join("project")
    }

    /// The folder that holds all that Pulumi writes: the project, `state/` and the CLI's logs under `home/`.
    pub fn root(&self) -> &Path {
        self.sandbox.path()
    }

    /// The folder of installed plugins.
    pub fn plugin_cache(&self) -> PathBuf {
        self.root().join("home/plugins")
    }
}

/// Running.
impl Stack {
    #[track_caller]
    pub fn up(&self) -> Run {
        self.try_up(&[]).success()
    }

    #[track_caller]
    pub fn preview(&self) -> Run {
        self.try_preview(&[]).success()
    }

    #[track_caller]
    pub fn refresh(&self) -> Run {
        self.try_refresh(&[]).success()
    }

    #[track_caller]
    pub fn destroy(&self) -> Run {
        self.try_destroy(&[]).success()
    }

    pub fn try_up(&self, flags: &[&str]) -> Run {
        self.pulumi(&[&["up", "--yes", "--skip-preview"], flags].concat())
    }

    pub fn try_preview(&self, flags: &[&str]) -> Run {
        self.pulumi(&[&["preview"], flags].concat())
    }

    pub fn try_refresh(&self, flags: &[&str]) -> Run {
        self.pulumi(&[&["refresh", "--yes", "--skip-preview"], flags].concat())
    }

    pub fn try_destroy(&self, flags: &[&str]) -> Run {
        self.pulumi(&[&["destroy", "--yes", "--skip-preview"], flags].concat())
    }

    /// Runs `pulumi import`, and leaves the resource unprotected. The output ends with the generated code.
    pub fn import(&self, token: &str, name: &str, id: &str) -> Run {
        self.pulumi(&["import", "--yes", "--skip-preview", "--protect=false", token, name, id])
    }

    /// Fails the test unless a preview succeeds and finds nothing to do.
    #[track_caller]
    pub fn assert_no_changes(&self) -> Run {
        self.try_preview(&["--expect-no-changes"]).success().assert_changes(&[])
    }

    /// Runs any `pulumi` command to its end.
    pub fn pulumi(&self, args: &[&str]) -> Run {
        self.spawn(args).wait()
    }

    /// Starts any `pulumi` command, for a test that acts while it runs.
    pub fn spawn(&self, args: &[&str]) -> Running {
        let mut command = self.command(tools::pulumi());
        command.args(args);
        let files = self.root().join(unique("run"));
        if args.first().is_some_and(|verb| ["up", "preview", "refresh", "destroy", "import"].contains(verb)) {
            command.arg("--event-log").arg(files.with_extension("events"));
        }
        Running::start(command, files)
    }

    /// Any program, in the project's folder and with the environment that points `pulumi` at this stack.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let bin = tools::pulumi().with_file_name("");
        let mut command = self.sandbox.command(program);
        command
            .current_dir(self.dir())
            .env("PATH", format!("{}:{}", bin.display(), env::var("PATH").unwrap_or_default()))
            .env("PULUMI_HOME", self.root().join("home"))
            .env("PULUMI_BACKEND_URL", format!("file://{}", self.root().join("state").display()))
            .env("VAULT_SERVER_URL", KEY_SERVER.address())
            .envs(FIXED_ENV)
            .envs(self.env.lock().unwrap().iter());
        command
    }
}

/// Reading and writing state.
impl Stack {
    /// The state as `pulumi stack export --show-secrets` prints it.
    #[track_caller]
    pub fn export(&self) -> Value {
        serde_json::from_str(&self.pulumi(&["stack", "export", "--show-secrets"]).success().stdout).unwrap()
    }

    /// Replaces the state with a document in the form of [`export`](Self::export).
    #[track_caller]
    pub fn import_state(&self, state: &Value) {
        let file = self.sandbox.write("import.json", state.to_string());
        self.pulumi(&["stack", "import", "--file", file.to_str().unwrap()]).success();
    }

    /// The text of the state file. Secrets in it are encrypted.
    pub fn state_file(&self) -> String {
        fs::read_to_string(self.root().join("state/.pulumi/stacks/test/dev.json")).unwrap()
    }

    /// The state file's entry for a resource (`id`, `inputs`, `outputs`, `initErrors`…), or null. It costs no command.
    pub fn state(&self, name: &str) -> Value {
        let file: Value = serde_json::from_str(&self.state_file()).unwrap();
        let mut resources = file["checkpoint"]["latest"]["resources"].as_array().into_iter().flatten();
        let named = |entry: &&Value| entry["urn"].as_str().unwrap().ends_with(&format!("::{name}"));
        resources.find(named).cloned().unwrap_or_default()
    }

    /// The program's `outputs`, from the state file.
    pub fn outputs(&self) -> Value {
        self.state("test-dev")["outputs"].take()
    }
}

const FIXED_ENV: [(&str, &str); 9] = [
    ("PULUMI_STACK", "dev"),
    ("PULUMI_SKIP_UPDATE_CHECK", "true"),
    ("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true"),
    ("PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS", "true"),
    // For state that was exported from a stack with a passphrase.
    ("PULUMI_CONFIG_PASSPHRASE", "test"),
    // Unlocks `--event-log`.
    ("PULUMI_DEBUG_COMMANDS", "true"),
    ("VAULT_SERVER_TOKEN", "test"),
    ("NO_COLOR", "1"),
    // A short command spends much of its time collecting garbage.
    ("GOGC", "400"),
];

/// Hands every stack the same data key, as Vault's transit engine would. Pulumi encrypts secrets with it as ever, and
/// each command is spared the million rounds of PBKDF2 that a passphrase costs.
static KEY_SERVER: LazyLock<Relay> = LazyLock::new(|| {
    Relay::fake(|_| Response::ok(&json!({ "data": { "plaintext": BASE64_STANDARD.encode([7; 32]) } })))
});

/// JSON is YAML, but for characters that YAML forbids or reads as line breaks.
fn to_yaml(value: &Value) -> String {
    let escape = |c: char| if c < '\x7f' { c.to_string() } else { format!("\\U{:08x}", u32::from(c)) };
    format!("{value:#}").chars().map(escape).collect()
}
