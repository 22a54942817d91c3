//! Throwaway Nomad agents.

use std::{
    fs::{self, File},
    ops::Deref,
    path::{Path, PathBuf},
    process::{Child, Command},
    sync::{LazyLock, Mutex},
};

use serde_json::json;

use super::{Api, Sandbox, ports::Ports, tools, wait_until};

/// A Nomad server on loopback, with a `raw_exec` client if asked. It derefs to its [`Api`].
///
/// Prefer a shared one, with [`unique`](super::unique) names. Start your own to change what others would notice:
/// the scheduler's settings, garbage collection, the agent's life.
pub struct Agent {
    api: Api,
    server: Process,
    clients: Vec<Process>,
    sandbox: Sandbox,
}

/// Tests that run at once all count as one address.
const NO_CONNECTION_LIMIT: &str = "limits {\n  http_max_conns_per_client = 0\n}";

impl Agent {
    /// The shared server with no client. Jobs register and never run, so any driver will do.
    pub fn shared() -> &'static Self {
        static AGENT: LazyLock<Agent> = LazyLock::new(|| Agent::builder().config(NO_CONNECTION_LIMIT).start());
        &AGENT
    }

    /// The shared server whose client runs `raw_exec` tasks. It has 100,000 MHz and 100,000 MB.
    pub fn shared_with_client() -> &'static Self {
        static AGENT: LazyLock<Agent> = LazyLock::new(|| Agent::builder().client().config(NO_CONNECTION_LIMIT).start());
        &AGENT
    }

    /// The shared server with ACLs and no client. Its [`Api`] has the management token.
    pub fn shared_with_acl() -> &'static Self {
        static AGENT: LazyLock<Agent> = LazyLock::new(|| Agent::builder().acl().config(NO_CONNECTION_LIMIT).start());
        &AGENT
    }

    /// An agent of the test's own: by default one server, with no client and no ACLs.
    pub fn builder() -> AgentBuilder {
        AgentBuilder { clients: 0, acl: false, servers: 1, config: Vec::new() }
    }

    /// The agent's folder, which goes when the agent does.
    pub fn dir(&self) -> &Path {
        self.sandbox.path()
    }

    /// Where the server takes RPCs, as `host:port`. `/v1/status/leader` answers in this form.
    pub fn rpc_address(&self) -> String {
        format!("127.0.0.1:{}", self.server.ports.rpc)
    }

    /// What the server, and then each client, have logged.
    pub fn log(&self) -> String {
        self.server.log() + &self.clients.iter().map(Process::log).collect::<String>()
    }

    /// Kills the server with no warning. A client and its tasks live on until the agent is dropped.
    pub fn kill(&self) {
        self.server.kill();
    }

    /// Kills the clients, whose nodes Nomad can then no longer reach.
    pub fn kill_clients(&self) {
        self.clients.iter().for_each(Process::kill);
    }

    /// The Nomad CLI, pointed at this agent with its token.
    pub fn command(&self) -> Command {
        let mut command = self.sandbox.command(tools::nomad());
        command.env("NOMAD_ADDR", self.address()).envs(self.token().map(|token| ("NOMAD_TOKEN", token)));
        command
    }

    /// Runs the Nomad CLI, which must succeed, and returns its standard output.
    #[track_caller]
    pub fn cli(&self, args: &[&str]) -> String {
        let output = self.command().args(args).output().unwrap();
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success(), "nomad {args:?} failed:\n{stdout}{stderr}");
        stdout.into_owned()
    }

    /// The major and minor version, for a test that expects something else of an older Nomad.
    pub fn release(&self) -> (u32, u32) {
        let log = self.server.log();
        let version = log.lines().find_map(|line| line.trim().strip_prefix("Version: ")).unwrap();
        let mut numbers = version.split('.').map(|number| number.parse().unwrap());
        (numbers.next().unwrap(), numbers.next().unwrap())
    }
}

impl Deref for Agent {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

/// The options of an [`Agent`].
pub struct AgentBuilder {
    clients: usize,
    acl: bool,
    servers: u32,
    config: Vec<String>,
}

impl AgentBuilder {
    /// Adds a client that runs `raw_exec` tasks. A second call adds another.
    pub fn client(self) -> Self {
        Self { clients: self.clients + 1, ..self }
    }

    /// Turns ACLs on and bootstraps them, so that the agent's [`Api`] has the management token.
    pub fn acl(self) -> Self {
        Self { acl: true, ..self }.config("acl {\n  enabled = true\n}")
    }

    /// Names the region, which is `global` otherwise.
    pub fn region(self, name: &str) -> Self {
        self.config(&format!("region = {name:?}"))
    }

    /// Makes this one of `count` servers. [`start`](Self::start) returns without a leader, so add a client, if any,
    /// to the last of them: a client is waited for.
    pub fn one_of(self, count: u32) -> Self {
        Self { servers: count, ..self }
    }

    /// Joins another server, of the same region or not.
    pub fn join(self, other: &Agent) -> Self {
        let serf = other.server.ports.serf;
        self.config(&format!("server {{\n  server_join {{\n    retry_join = [\"127.0.0.1:{serf}\"]\n  }}\n}}"))
    }

    /// Adds a file of agent configuration, for the server and the client alike.
    ///
    /// Starting makes no HTTP call without [`acl`](Self::acl) or [`client`](Self::client), so this may turn TLS on.
    /// [`Api`] speaks none: use [`Agent::command`] then.
    pub fn config(mut self, hcl: &str) -> Self {
        self.config.push(hcl.to_owned());
        self
    }

    /// Starts the agent, and waits until it can schedule.
    pub fn start(self) -> Agent {
        let sandbox = Sandbox::new("nomad");
        let role = format!("server {{\n  enabled = true\n  bootstrap_expect = {}\n}}", self.servers);
        let server = self.spawn(&sandbox, "server", &role);
        server.wait_for_log(if self.servers == 1 { "initialized keyring" } else { "Nomad agent started" });

        // A process of its own, started second: a client that calls before the keyring is there backs off for 30 s.
        let start_client = |number: usize| {
            let role = format!("client {{\n  enabled = true\n  servers = [\"127.0.0.1:{}\"]\n}}", server.ports.rpc);
            let client =
                self.spawn(&sandbox, &if number == 1 { "client".to_owned() } else { format!("client{number}") }, &role);
            client.wait_for_log("node registration complete");
            client
        };
        let clients = (1..=self.clients).map(start_client).collect();

        let mut api = Api::new(&format!("http://127.0.0.1:{}", server.ports.http));
        if self.acl {
            api = api.with_token(api.put("/v1/acl/bootstrap", json!({}))["SecretID"].as_str().unwrap());
        }
        if self.clients > 0 {
            // That may be seconds after it has registered, and a sysbatch job that finds no node is not tried again.
            wait_until("the node to be ready", || {
                let nodes = api.list("/v1/nodes");
                let ready = nodes
                    .iter()
                    .filter(|node| node["Status"] == "ready" && node["Drivers"]["raw_exec"]["Healthy"] == true);
                ready.count() >= self.clients
            });
        }
        Agent { api, server, clients, sandbox }
    }

    fn spawn(&self, sandbox: &Sandbox, name: &str, role: &str) -> Process {
        let ports = Ports::reserve();
        let Ports { http, rpc, serf, .. } = ports;
        let place = format!(
            "name = \"{name}-{http}\"\ndata_dir = {:?}\nports {{\n  http = {http}\n  rpc = {rpc}\n  serf = {serf}\n}}",
            sandbox.path().join(name),
        );

        let mut command = sandbox.command(tools::nomad());
        if cfg!(debug_assertions) {
            // Spends memory to save time. The benchmark, a release build, measures a Nomad with Go's defaults.
            command.env("GOGC", "400");
        }
        command.args(["agent", "-config"]).arg(tools::root().join("tools/agent.hcl"));
        let files = [place.as_str(), role].into_iter().chain(self.config.iter().map(String::as_str));
        for (number, hcl) in files.enumerate() {
            command.arg("-config").arg(sandbox.write(format!("{name}-{number}.hcl"), format!("{hcl}\n")));
        }

        let log = sandbox.path().join(format!("{name}.log"));
        let file = File::create(&log).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Process { child: Mutex::new(child), log, ports }
    }
}

struct Process {
    child: Mutex<Child>,
    log: PathBuf,
    ports: Ports,
}

impl Process {
    fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned()
    }

    fn wait_for_log(&self, line: &str) {
        wait_until(&format!("Nomad to log `{line}`"), || {
            let exit = self.child.lock().unwrap().try_wait().unwrap();
            assert!(exit.is_none(), "Nomad exited:\n{}", self.log());
            self.log().contains(line)
        });
    }

    fn kill(&self) {
        let mut child = self.child.lock().unwrap();
        let _ = child.kill();
        let _ = child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
