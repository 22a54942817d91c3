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

use super::{Relay, Response, Run, Running, Sandbox, driver, tools, unique};

/// The stack `dev` of a project, with a backend and a plugin cache of its own. The project is YAML and named `test`,
/// unless it is a [`copy_of`](Self::copy_of) another, [`typescript`](Self::typescript) or [`python`](Self::python).
///
/// `up`, `preview`, `refresh` and `destroy` must succeed. Their `try_` forms take flags, and leave the outcome to the
/// test. All skip the preview that the CLI would run first; [`pulumi`](Self::pulumi) runs a command as it is given.
pub struct Stack {
    sandbox: Sandbox,
    project: String,
    name: &'static str,
    driver: Option<Vec<PathBuf>>,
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
        Self::without_plugin(config).with_plugin()
    }

    /// Another stack than `dev` of the same project.
    pub fn named(name: &'static str, config: Value) -> Self {
        Self::init_as(name, "test", "yaml", config).with_plugin()
    }

    /// A stack whose plugin cache is empty.
    pub fn without_plugin(config: Value) -> Self {
        let stack = Self::init("test", "yaml", config);
        stack.program(json!({}));
        stack
    }

    /// A stack of a copy of a project in the checkout. Keys in `config` need their prefix: its name, or `nomad`.
    ///
    /// If the project is in Go or Python, `up` and `preview` take only `--refresh` and `--expect-no-changes`, and in
    /// Python `--replace`.
    pub fn copy_of(folder: &str, config: Value) -> Self {
        let project = tools::root().join(folder);
        let settings = fs::read_to_string(project.join("Pulumi.yaml")).unwrap();
        let setting = |key| settings.lines().find_map(|line| line.strip_prefix(key)).unwrap().trim();
        let stack = Self::init(setting("name:"), setting("runtime:"), config);
        for file in fs::read_dir(project).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
            stack.write(file.file_name().unwrap(), fs::read(&file).unwrap());
        }
        stack.with_plugin()
    }

    /// A stack of a TypeScript project that is set up as the example is, with `program` as its `index.ts`.
    ///
    /// The program runs [`without_type_check`](Self::without_type_check). `make drivers` checks the types of every program
    /// in `tests/drivers/typescript/`.
    pub fn typescript(program: &str, config: Value) -> Self {
        let stack = Self::init("test", "nodejs", config);
        stack.write("Pulumi.yaml", "name: test\nruntime: nodejs\n");
        for file in ["package.json", "tsconfig.json"] {
            stack.write(file, fs::read(tools::root().join("examples/typescript").join(file)).unwrap());
        }
        stack.write("index.ts", program);
        stack.without_type_check();
        stack.with_plugin()
    }

    /// Lets later commands run a TypeScript program without checking its types, which takes seconds each time.
    pub fn without_type_check(&self) -> &Self {
        self.env("PULUMI_NODEJS_TRANSPILE_ONLY", "true")
    }

    /// A stack of a Python project on the official SDK. [`write`](Self::write) its `__main__.py`.
    pub fn python(config: Value) -> Self {
        let stack = Self::init("test", "python", config);
        stack.write("Pulumi.yaml", "name: test\nruntime: python\n");
        stack.with_plugin()
    }

    /// A stack of the program `options`, which the driver for `go` has compiled in besides its example.
    pub fn compiled(runtime: &str, config: Value) -> Self {
        let stack = Self::init("test", runtime, config);
        stack.write("Pulumi.yaml", format!("name: test\nruntime: {runtime}\n"));
        stack.env("DRIVER_PROGRAM", "options");
        stack.with_plugin()
    }

    fn init(project: &str, runtime: &str, config: Value) -> Self {
        Self::init_as("dev", project, runtime, config)
    }

    /// Writes what `pulumi stack init` and `pulumi config set` would, without the cost of a command.
    fn init_as(name: &'static str, project: &str, runtime: &str, config: Value) -> Self {
        let (sandbox, driver) = (Sandbox::new("stack"), driver::for_runtime(runtime));
        let stack = Self { sandbox, project: project.to_owned(), name, driver, env: Mutex::default() };
        let checkpoint = json!({ "version": 3, "checkpoint": { "stack": format!("organization/{project}/{name}") } });
        stack.sandbox.write("state/.pulumi/meta.yaml", "version: 1\n");
        stack.sandbox.write(stack.state_path(), checkpoint.to_string());
        let settings = json!({ "secretsprovider": "hashivault://test", "encryptedkey": "a2V5", "config": config });
        stack.write(format!("Pulumi.{name}.yaml"), to_yaml(&settings));
        if runtime == "nodejs" {
            driver::install_nodejs(&stack);
        }
        stack
    }

    fn with_plugin(self) -> Self {
        let cached = self.plugin_cache().join(format!("resource-nomad-v{}", tools::VERSION));
        fs::create_dir_all(&cached).unwrap();
        symlink(tools::plugin(), cached.join("pulumi-resource-nomad")).unwrap();
        self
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
        if env::var_os("PULUMI_TEST_BIN").is_some() {
            // An older CLI doesn't know PULUMI_STACK.
            Run::of(self.command(tools::pulumi()).args(["stack", "select", self.name]));
        }
        let runs_program = ["up", "preview", "refresh", "destroy"].contains(&args[0]);
        let driver = self.driver.as_ref().filter(|_| runs_program);
        let mut command = self.command(driver.map_or_else(tools::pulumi, |driver| driver[0].clone()));
        match driver {
            // The Automation API adds these two flags itself.
            Some(driver) => {
                command.args(&driver[1..]).args(args.iter().filter(|arg| !["--yes", "--skip-preview"].contains(arg)))
            }
            None => command.args(args),
        };
        let files = self.root().join(unique("run"));
        if runs_program || args[0] == "import" {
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
            // A few commands download a plugin although they are told not to. They get no further than here.
            .env("PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES", format!(".*={}", KEY_SERVER.address()))
            .env("PULUMI_STACK", self.name)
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
        fs::read_to_string(self.state_path()).unwrap()
    }

    /// Where the state file is.
    pub fn state_path(&self) -> PathBuf {
        self.root().join(format!("state/.pulumi/stacks/{}/{}.json", self.project, self.name))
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
        self.state(&format!("{}-{}", self.project, self.name))["outputs"].take()
    }
}

const FIXED_ENV: [(&str, &str); 8] = [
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
