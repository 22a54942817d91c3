//! Replies that report success and are not Nomad's, and replies without end.

use std::{
    io::{Read, Write},
    net::{Ipv4Addr, TcpListener},
    thread,
};

use serde_json::json;

use super::*;
use crate::{
    resources::{NODE_POOL, POLICY, TOKEN, VARIABLE, with},
    support::{Agent, JOB, NAMESPACE, Plugin, Relay, Reply, Response, unique},
};

#[test]
fn a_gateways_success_is_no_read_no_write_and_no_delete() {
    let nomad = Agent::shared_with_acl();
    let relay = Relay::to(nomad.address());
    let plugin = || Plugin::with_config(&json!({ "address": relay.address(), "secretId": nomad.token() }));
    let (name, script, described) = (unique("gated"), service(), json!({ "description": "edited" }));
    let creator = plugin();
    let objects = [
        (NAMESPACE, json!({ "name": name }), described.clone()),
        (NODE_POOL, json!({ "name": name }), described.clone()),
        (POLICY, json!({ "name": name, "rulesHcl": "node { policy = \"read\" }" }), described),
        (TOKEN, json!({ "type": "client", "policies": [name] }), json!({ "name": "edited" })),
        (VARIABLE, json!({ "path": name, "items": { "key": "one" } }), json!({ "items": { "key": "two" } })),
        (JOB, json!({ "jobspec": script.hcl() }), json!({ "jobspec": script.count(2).hcl() })),
    ]
    .map(|(token, inputs, edit)| (creator.create(token, "it", &inputs).unwrap(), with(&inputs, edit)));

    let ok = json!({ "message": "ok" });
    let replies =
        [Response::new(200, ok.to_string()), Response::ok(&ok), Response::new(200, ""), Response::new(204, "")];
    for reply in replies {
        let refused = |failure: crate::support::Failure| {
            assert!(failure.message.contains("did not answer as Nomad's API does"), "{reply:?}: {failure:?}");
            assert!(failure.partial.is_none(), "{reply:?}: {failure:?}");
        };
        let (sent, deleter, updater) = (reply.clone(), plugin(), plugin());
        relay.on(move |call| if call.request.is_write() { Reply::Send(sent.clone()) } else { Reply::Pass });
        for (state, edited) in &objects {
            refused(updater.update(state, edited, &[]).unwrap_err());
            refused(deleter.delete(state).unwrap_err());
        }
        let sent = reply.clone();
        relay.on(move |_| Reply::Send(sent.clone()));
        objects.iter().for_each(|(state, _)| refused(deleter.read(state).unwrap_err()));
    }
}

#[test]
fn a_reply_past_the_limit_is_an_error_whether_or_not_it_states_its_length() {
    for framing in ["content-length: 2000000000", "connection: close"] {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let plugin = Plugin::new(&format!("http://{}", listener.local_addr().unwrap()));
        let server = thread::spawn(move || {
            let (mut client, _) = listener.accept().unwrap();
            assert!(client.read(&mut [0; 4096]).unwrap() > 0);
            write!(client, "HTTP/1.1 200 OK\r\nx-nomad-index: 1\r\n{framing}\r\n\r\n").unwrap();
            let mebibyte = vec![b' '; 1 << 20];
            (0..400).take_while(|_| client.write_all(&mebibyte).is_ok()).count()
        });
        let message = plugin.import(NAMESPACE, "team", "team").unwrap_err().message;
        assert!(message.contains("is larger than the limit of 256 MiB"), "{message}");
        assert!(server.join().unwrap() < 400, "it read on past the limit");
    }
}
