//! Volumes on a cluster that loses replies, is slow, or is old.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::*;
use crate::support::{Call, Relay, Reply, Request, Response, Stack, resource};

/// The ways in which a write can seem to have failed.
const LOSSES: [fn(&mut Call) -> Reply; 4] = [
    |_| Reply::Reset,
    |call| {
        call.forward();
        Reply::Reset
    },
    |call| Reply::Truncate(call.forward()),
    |call| {
        call.forward();
        Reply::Send(Response::new(504, "upstream timed out"))
    },
];

#[test]
fn no_volume_is_created_or_deleted_twice() {
    let csi = Csi::shared();
    let relay = Relay::to(csi.nomad.address());
    let (creator, deleter) = (Plugin::new(relay.address()), Plugin::new(relay.address()));
    for loss in LOSSES {
        let [name, made, known] = ["lost", "lost", "lost"].map(unique);
        let registration = json!({ "pluginId": null, "nodeId": node_id(csi.nomad), "hostPath": csi.nomad.dir() });
        let states = [
            (CREATED, csi_volume(csi, &name)),
            (HOST, host_volume(&made)),
            (HOST_REGISTERED, with(&host_volume(&known), registration)),
        ]
        .map(|(token, inputs)| {
            relay.once(Request::is_write, loss);
            creator.create(token, "data", &inputs).unwrap()
        });
        assert_eq!(csi.calls(&disk(&name)), ["create"]);
        for (name, state) in [(&made, &states[1]), (&known, &states[2])] {
            let ids: Vec<_> = host_volumes_named(csi.nomad, name).iter().map(|volume| text(&volume["ID"])).collect();
            assert_eq!(ids, [state.id.as_str()]);
        }

        for state in &states {
            relay.once(Request::is_write, loss);
            deleter.delete(state).unwrap();
            assert!(deleter.read(state).unwrap().is_none());
        }
        assert_eq!(csi.calls(&disk(&name)), ["create", "delete"]);
    }
}

#[test]
fn a_volume_that_is_not_ready_still_reaches_the_state() {
    let (nomad, name) = (Agent::shared_with_client(), unique("slow"));
    let relay = Relay::to(nomad.address());
    relay.on(|call| {
        let mut response = call.forward();
        response.body = response.text().replace(r#""State":"ready""#, r#""State":"pending""#).into_bytes();
        Reply::Send(response)
    });
    let stack = Stack::new(relay.address());
    let volume = resource(HOST, host_volume(&name)).option("customTimeouts", json!({ "create": "1s" }));
    stack
        .resources(json!({ "data": volume }))
        .try_up(&[])
        .failure()
        .assert_says("gave up after 1s of waiting for its node");
    assert_eq!(stack.state("data")["id"], host_volumes_named(nomad, &name)[0]["ID"]);

    relay.heal();
    stack.up().assert_changes(&[("data", "update")]);
    assert_eq!(stack.state("data")["outputs"]["state"], "ready");
    assert_eq!(relay.writes(), ["PUT /v1/volume/host/create"]);
}

#[test]
fn a_volume_that_cannot_be_read_back_still_reaches_the_state() {
    let (csi, id) = (Csi::shared(), unique("unread"));
    let relay = Relay::to(csi.nomad.address());
    let writes = AtomicUsize::new(0);
    relay.on(move |call| match writes.fetch_add(call.request.is_write().into(), Ordering::Relaxed) {
        0 => Reply::Pass,
        _ => Reply::Send(Response::new(403, "Permission denied")),
    });
    let inputs = with(&csi_volume(csi, &id), json!({ "capacityMin": "10GB" }));
    let state = Plugin::new(relay.address()).create(CREATED, "data", &inputs).unwrap_err().partial.unwrap();
    assert_refused(Plugin::new(relay.address()).read(&state), "Permission denied");
    assert_eq!(plan(&Plugin::new(csi.nomad.address()), &state, &inputs), "same");
    Plugin::new(csi.nomad.address()).delete(&state).unwrap();
    assert_eq!(csi.calls(&disk(&id)), ["create", "delete"]);
}

#[test]
fn a_server_that_ignores_a_new_size_is_named_as_too_old() {
    let (csi, id) = (Csi::shared(), unique("stunted"));
    let relay = Relay::to(csi.nomad.address());
    let plugin = Plugin::new(relay.address());
    let sized = |min: &str| with(&csi_volume(csi, &id), json!({ "capacityMin": min }));
    let state = plugin.create(CREATED, "data", &sized("1GiB")).unwrap();
    relay.once(Request::is_write, |_| Reply::Send(Response::ok(&json!({}))));
    let failure = plugin.update(&state, &sized("2GiB"), &[]).unwrap_err();
    assert!(failure.message.contains("this needs Nomad 1.6.3 or later"), "{failure:?}");
    assert_eq!(plan(&plugin, &failure.partial.unwrap(), &sized("2GiB")), "update");
}

/// `make test-matrix` brings real old servers. Without it, a fake answers as they do.
#[test]
fn a_host_volume_names_the_release_that_it_needs() {
    let (nomad, fake) = (Agent::shared(), Relay::fake(|_| Response::new(404, "")));
    let plugin = Plugin::new(if nomad.release() < (1, 10) { nomad.address() } else { fake.address() });
    assert_refused(plugin.create(HOST, "data", &host_volume("data")), "this needs Nomad 1.10 or later");
}
