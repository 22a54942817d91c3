//! What the tests stand on. Everything here is synchronous, stays on loopback, and panics with the evidence.
//!
//! | Piece | Is |
//! | --- | --- |
//! | [`Agent`] | A throwaway Nomad. Its [`Api`] acts on the cluster behind Pulumi's back |
//! | [`Stack`] | A YAML project run by the real CLI. Each command gives a [`Run`] |
//! | [`Csi`] | A storage plugin on the shared client, with a record of what it was asked |
//! | [`Spare`] | A second cluster, with ACLs, two nodes and storage plugins |
//! | [`Relay`] | An HTTP relay that records, delays and breaks requests, or a fake server |
//! | [`Plugin`] | The binary driven over gRPC, for cases too many to run through the CLI |
//! | [`Declared`] | One resource, taken through a preview or an `up` on a [`Plugin`] as the engine would |
//! | [`data`] | Third-party jobspecs and the official schema, when `NOMAD_TEST_DATA` names them |
//!
//! ```ignore
//! let nomad = Agent::shared();
//! let id = unique("web");
//! let stack = Stack::new(nomad.address());
//! stack.resources(json!({ "web": job(&sleeper(&id)).ignore(&["modifyIndex"]) }));
//! stack.up().assert_changes(&[("web", "create")]);
//! nomad.scale(&id, "main", 3);
//! stack.assert_no_changes();
//! ```

mod agent;
mod api;
mod csi;
pub mod data;
mod driver;
mod engine;
mod http;
mod plugin;
mod ports;
mod program;
mod relay;
mod rpc;
mod run;
mod sandbox;
mod script;
mod spare;
mod stack;
pub mod tools;

use std::{
    sync::atomic::{AtomicU32, Ordering},
    thread,
    time::{Duration, Instant},
};

pub use agent::{Agent, AgentBuilder};
pub use api::Api;
pub use csi::Csi;
pub use engine::{Declared, Force, Op, Report, Slot};
pub use http::{Request, Response, encode};
pub use plugin::{Diff, Failure, Plugin, State, urn};
pub use program::{JOB, NAMESPACE, Resource, job, literal, provider, resource, sleeper};
pub use relay::{Call, Exchange, Relay, Reply};
pub use rpc::{Log, UNKNOWN, pulumirpc, secret};
pub use run::{Run, Running, Step};
pub use sandbox::Sandbox;
pub use script::{LATE_RESCHEDULE, NO_RESCHEDULE, SERVE, Script, Stage, rerunnable_kinds};
pub use spare::Spare;
pub use stack::Stack;

/// How long anything may take before its test fails. Only a hang should reach it, however busy the machine.
pub const DEADLINE: Duration = Duration::from_secs(240);

/// A name that no other test in this process has, such as `web-u0007`. Everything on a shared agent needs one.
///
/// All have the same width, so that Pulumi's tables line up the same in every run. [`Run::masked`] drops the number.
pub fn unique(prefix: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    format!("{prefix}-u{:04}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// Polls until `probe` has a value, and fails the test with `what` after [`DEADLINE`].
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < DEADLINE, "gave up waiting for {what}");
        thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}

/// Polls until `condition` holds, and fails the test with `what` after [`DEADLINE`].
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}
