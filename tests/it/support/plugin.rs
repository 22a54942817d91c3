//! The built plugin, driven over gRPC by the test itself.

use std::{
    io::{BufRead, BufReader},
    mem,
    net::Ipv4Addr,
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

use prost::Message;
use serde_json::{Value, json};
use tokio::{runtime::Runtime, task::JoinHandle};
use tonic::transport::{Channel, Server, server::TcpIncoming};

use super::{
    DEADLINE, Log, Sandbox,
    pulumirpc::{self as pb, engine_server::EngineServer, resource_provider_client::ResourceProviderClient},
    rpc::{Engine, from_struct, to_struct},
    tools,
};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// One provider process, with the test as its engine. Values are JSON, and calls may come from many threads.
///
/// A process is one phase of one run: it may remember what it saw. Start another where the engine would.
///
/// ```ignore
/// let state = Plugin::new(nomad.address()).create(JOB, "web", &json!({ "jobspec": text })).unwrap();
/// let diff = Plugin::new(nomad.address()).diff(&state, &json!({ "jobspec": text }), &[]).unwrap();
/// assert!(!diff.changes);
/// ```
pub struct Plugin {
    child: Child,
    client: ResourceProviderClient<Channel>,
    engine: Engine,
    server: JoinHandle<()>,
    _sandbox: Sandbox,
}

/// What the engine would store for a resource.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub urn: String,
    pub id: String,
    pub inputs: Value,
    pub outputs: Value,
}

/// What Diff answered.
#[derive(Clone, Debug)]
pub struct Diff {
    pub changes: bool,
    pub replaces: bool,
    pub response: pb::DiffResponse,
}

/// A gRPC error, or the failures of a check.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What the user would read.
    pub message: String,
    /// What the engine would store in spite of the failure.
    pub partial: Option<Box<State>>,
}

type Result<T> = std::result::Result<T, Failure>;

/// The process.
impl Plugin {
    /// A plugin that is configured with this address alone.
    #[track_caller]
    pub fn new(address: &str) -> Self {
        Self::with_config(&json!({ "address": address }))
    }

    /// A plugin that is configured with these provider inputs.
    #[track_caller]
    pub fn with_config(config: &Value) -> Self {
        Self::prepared(config, |_| {})
    }

    /// Like [`with_config`](Self::with_config), with `prepare` as for [`start`](Self::start).
    #[track_caller]
    pub fn prepared(config: &Value, prepare: impl FnOnce(&mut Command)) -> Self {
        let plugin = Self::start(prepare);
        plugin.configure(config).unwrap();
        plugin
    }

    /// A plugin that has shaken hands and no more. `prepare` may set its working directory and environment.
    pub fn start(prepare: impl FnOnce(&mut Command)) -> Self {
        let engine = Engine::default();
        let _context = RUNTIME.enter();
        let incoming = TcpIncoming::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap().with_nodelay(Some(true));
        let engine_address = incoming.local_addr().unwrap().to_string();
        let serving = Server::builder().serve_with_incoming(EngineServer::new(engine.clone()), incoming);
        let server = RUNTIME.spawn(async { serving.await.unwrap() });

        let sandbox = Sandbox::new("plugin");
        let mut command = sandbox.command(tools::plugin());
        prepare(&mut command);
        let mut child = command.arg(&engine_address).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut port = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut port).unwrap();
        let port: u16 = port.trim().parse().expect("the plugin prints its port first");

        let channel = Channel::from_shared(format!("http://127.0.0.1:{port}")).unwrap().connect_lazy();
        let client = ResourceProviderClient::new(channel).max_decoding_message_size(usize::MAX);
        let plugin = Self { child, client, engine, server, _sandbox: sandbox };
        plugin.rpc(async |client| client.handshake(pb::ProviderHandshakeRequest { engine_address }).await).unwrap();
        plugin
    }

    /// The process ID.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The messages that came since the last call of this.
    pub fn take_logs(&self) -> Vec<Log> {
        mem::take(&mut self.engine.0.lock().unwrap())
    }

    /// The text of [`take_logs`](Self::take_logs) that `Diagnostics:` would show, a message to a line.
    pub fn take_messages(&self) -> String {
        let shown = self.take_logs().into_iter().filter(|log| !log.ephemeral && log.severity != "DEBUG");
        shown.map(|log| log.message + "\n").collect()
    }

    /// Makes any call on the generated client.
    pub fn rpc<T>(
        &self,
        call: impl AsyncFnOnce(&mut ResourceProviderClient<Channel>) -> tonic::Result<tonic::Response<T>>,
    ) -> Result<T> {
        let answer = RUNTIME.block_on(async { tokio::time::timeout(DEADLINE, call(&mut self.client.clone())).await });
        answer.expect("the plugin hangs").map(tonic::Response::into_inner).map_err(Failure::from)
    }
}

/// The calls of each step, in the engine's order. `inputs` are the program's, and go through Check first.
impl Plugin {
    /// CheckConfig, then Configure.
    pub fn configure(&self, config: &Value) -> Result<()> {
        let urn = urn("pulumi:providers:nomad", "default");
        let request = pb::CheckRequest { urn, news: to_struct(config), ..Default::default() };
        let checked = self.rpc(async |client| client.check_config(request).await)?;
        refuse(&checked.failures)?;
        self.rpc(async |client| client.configure(pb::ConfigureRequest { args: checked.inputs }).await).map(drop)
    }

    /// Check alone. For a new resource, `old` is a [`State::new`].
    pub fn check(&self, old: &State, inputs: &Value) -> Result<Value> {
        let (urn, olds, news) = (old.urn.clone(), to_struct(&old.inputs), to_struct(inputs));
        let (old_outputs, random_seed) = (to_struct(&old.outputs), vec![7; 32]);
        let request = pb::CheckRequest { urn, olds, old_outputs, news, random_seed, ..Default::default() };
        let checked = self.rpc(async |client| client.check(request).await)?;
        refuse(&checked.failures).map(|()| from_struct(checked.inputs))
    }

    /// Check, then Create.
    pub fn create(&self, token: &str, name: &str, inputs: &Value) -> Result<State> {
        let mut state = State::new(token, name);
        state.inputs = self.check(&state, inputs)?;
        let request =
            pb::CreateRequest { urn: state.urn.clone(), properties: to_struct(&state.inputs), ..Default::default() };
        let created = self.rpc(async |client| client.create(request).await).map_err(|error| error.over(&state))?;
        Ok(State { id: created.id, outputs: from_struct(created.properties), ..state })
    }

    /// The preview of a Create with no Check, which is all that a run makes of a resource that it skips.
    pub fn preview_skipped(&self, token: &str, name: &str, inputs: &Value) {
        let (urn, properties) = (urn(token, name), to_struct(inputs));
        let request = pb::CreateRequest { urn, properties, preview: true, ..Default::default() };
        // The engine disregards an error.
        let _ = self.rpc(async |client| client.create(request).await);
    }

    /// Check, then Diff: what a preview decides. Unlike the engine, this applies no `ignore` path to the inputs.
    pub fn diff(&self, old: &State, inputs: &Value, ignore: &[&str]) -> Result<Diff> {
        self.diff_checked(old, &self.check(old, inputs)?, ignore)
    }

    /// Check, Diff, and Update if Diff found a change: what `up` does short of a replacement.
    pub fn update(&self, old: &State, inputs: &Value, ignore: &[&str]) -> Result<State> {
        let inputs = self.check(old, inputs)?;
        let diff = self.diff_checked(old, &inputs, ignore)?;
        assert!(!diff.replaces, "{} needs a replacement, which takes a `Stack`", old.urn);
        if !diff.changes {
            return Ok(State { inputs, ..old.clone() });
        }
        self.update_checked(old, inputs, ignore)
    }

    /// Update alone, with inputs from [`check`](Self::check).
    pub fn update_checked(&self, old: &State, inputs: Value, ignore: &[&str]) -> Result<State> {
        let request = pb::UpdateRequest {
            id: old.id.clone(),
            urn: old.urn.clone(),
            olds: to_struct(&old.outputs),
            old_inputs: to_struct(&old.inputs),
            news: to_struct(&inputs),
            ignore_changes: ignore.iter().map(ToString::to_string).collect(),
            ..Default::default()
        };
        let updated = self.rpc(async |client| client.update(request).await).map_err(|error| error.over(old))?;
        Ok(State { inputs, outputs: from_struct(updated.properties), ..old.clone() })
    }

    /// Read alone. `None` means that the object is gone.
    pub fn read(&self, old: &State) -> Result<Option<State>> {
        let (properties, inputs) = (to_struct(&old.outputs), to_struct(&old.inputs));
        let request = pb::ReadRequest { id: old.id.clone(), urn: old.urn.clone(), properties, inputs };
        let read = self.rpc(async |client| client.read(request).await).map_err(|error| error.over(old))?;
        let inputs = read.inputs.map_or_else(|| old.inputs.clone(), |inputs| from_struct(Some(inputs)));
        let state = State { urn: old.urn.clone(), id: read.id, inputs, outputs: from_struct(read.properties) };
        Ok(Some(state).filter(|state| !state.id.is_empty()))
    }

    /// Read, then the swapped Diff of a refresh, which decides `--expect-no-changes`.
    pub fn refresh(&self, old: &State, ignore: &[&str]) -> Result<Option<(State, Diff)>> {
        let Some(state) = self.read(old)? else { return Ok(None) };
        let diff = self.diff_checked(&state, &old.inputs, ignore)?;
        Ok(Some((state, diff)))
    }

    /// Read with an ID alone.
    pub fn import(&self, token: &str, name: &str, id: &str) -> Result<Option<State>> {
        self.read(&State { id: id.to_owned(), ..State::new(token, name) })
    }

    /// List, to its last page. Each result has an `id` and a `name`.
    pub fn list(&self, token: &str, query: &Value, page_size: i64) -> Result<Vec<Vec<Value>>> {
        use pb::list_response::Response::{Computed, Continuation, Result};
        let (mut pages, mut next) = (Vec::new(), Some(String::new()));
        while let Some(continuation_token) = next.take() {
            let request = pb::ListRequest {
                token: token.into(),
                query: to_struct(query),
                limit: 0,
                page_size,
                continuation_token,
            };
            let (mut stream, mut page) = (self.rpc(async |client| client.list(request).await)?, Vec::new());
            while let Some(message) = RUNTIME.block_on(stream.message())? {
                match message.response.unwrap() {
                    Result(result) => page.push(json!({ "id": result.id, "name": result.name })),
                    Continuation(more) => next = Some(more.continuation_token),
                    Computed(_) => page.push(super::UNKNOWN.into()),
                }
            }
            pages.push(page);
        }
        Ok(pages)
    }

    /// Delete.
    pub fn delete(&self, old: &State) -> Result<()> {
        let (properties, old_inputs) = (to_struct(&old.outputs), to_struct(&old.inputs));
        let request =
            pb::DeleteRequest { id: old.id.clone(), urn: old.urn.clone(), properties, old_inputs, timeout: 0.0 };
        self.rpc(async |client| client.delete(request).await)
    }

    /// Invoke, which calls a function.
    pub fn invoke(&self, token: &str, args: &Value) -> Result<Value> {
        let request = pb::InvokeRequest { tok: token.to_owned(), args: to_struct(args) };
        let answer = self.rpc(async |client| client.invoke(request).await)?;
        refuse(&answer.failures).map(|()| from_struct(answer.r#return))
    }

    fn diff_checked(&self, old: &State, inputs: &Value, ignore: &[&str]) -> Result<Diff> {
        let request = pb::DiffRequest {
            id: old.id.clone(),
            urn: old.urn.clone(),
            olds: to_struct(&old.outputs),
            old_inputs: to_struct(&old.inputs),
            news: to_struct(inputs),
            ignore_changes: ignore.iter().map(ToString::to_string).collect(),
        };
        let response = self.rpc(async |client| client.diff(request).await)?;
        let by_path = response.detailed_diff.values().any(|diff| diff.kind().as_str_name().ends_with("_REPLACE"));
        let changes = response.changes() == pb::diff_response::DiffChanges::DiffSome;
        Ok(Diff { changes, replaces: by_path || !response.replaces.is_empty(), response })
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        self.server.abort();
    }
}

impl State {
    /// The state of a resource that does not exist yet.
    pub fn new(token: &str, name: &str) -> Self {
        Self { urn: urn(token, name), ..Self::default() }
    }
}

impl Failure {
    /// Completes a partial state with the URN and the inputs that the engine would keep.
    fn over(mut self, kept: &State) -> Self {
        if let Some(partial) = &mut self.partial {
            (partial.urn, partial.inputs) = (kept.urn.clone(), kept.inputs.clone());
        }
        self
    }
}

impl From<tonic::Status> for Failure {
    fn from(status: tonic::Status) -> Self {
        let details = tonic_types::Status::decode(status.details()).unwrap_or_default().details;
        let Some(detail) = details.iter().find(|detail| detail.type_url.ends_with(".ErrorResourceInitFailed")) else {
            return Self { message: status.message().to_owned(), partial: None };
        };
        let failed = pb::ErrorResourceInitFailed::decode(detail.value.as_slice()).unwrap();
        let partial = State { id: failed.id, outputs: from_struct(failed.properties), ..State::default() };
        Self { message: failed.reasons.join("\n"), partial: Some(Box::new(partial)) }
    }
}

pub fn urn(token: &str, name: &str) -> String {
    format!("urn:pulumi:dev::test::{token}::{name}")
}

fn refuse(failures: &[pb::CheckFailure]) -> Result<()> {
    let reasons: Vec<_> = failures.iter().map(|failure| failure.reason.as_str()).collect();
    if reasons.is_empty() { Ok(()) } else { Err(Failure { message: reasons.join("\n"), partial: None }) }
}
