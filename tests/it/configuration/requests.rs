//! What the options add to a request, and where it goes.

use std::{
    fs, io,
    net::{Shutdown, TcpStream},
    os::unix::net::UnixListener,
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{configured, regions};
use crate::support::{Agent, NAMESPACE, Relay, Reply, Request, Response, Sandbox, unique};

/// The one request that a plugin so configured makes. `RELAY` in an address stands for the relay's host and port.
fn request_with(options: Value, env: &[(&str, &str)]) -> Request {
    let relay = Relay::to(Agent::shared().address());
    let host = relay.address().trim_start_matches("http://");
    let options = serde_json::from_str(&options.to_string().replace("RELAY", host)).unwrap();
    let env = [env, &[("NOMAD_ADDR", relay.address())]].concat();
    regions(&configured(&options, &env)).unwrap();
    let [exchange] = relay.take().try_into().unwrap();
    exchange.request
}

fn basic(credentials: &str) -> Option<String> {
    Some(format!("Basic {}", BASE64_STANDARD.encode(credentials)))
}

#[test]
fn headers_and_credentials_are_sent() {
    let header = |name: &str, value: &str| json!({ "name": name, "value": value });
    let headers =
        [header("X-Team", "a"), header("x-team", "b"), header("X-Nomad-Token", "x"), header("Authorization", "x")];
    let some = |text: &str| Some(text.to_owned());
    let ambient = [("NOMAD_TOKEN", "ambient\n"), ("NOMAD_HTTP_AUTH", "env:p")];
    for (options, env, want) in [
        (json!({}), &[][..], [None, None, None]),
        (json!({}), &ambient, [some("ambient"), basic("env:p"), None]),
        (json!({ "secretId": "", "httpAuth": "ops" }), &ambient, [None, basic("ops:"), None]),
        (json!({ "address": "http://url:p%40@RELAY/ui", "httpAuth": "a:b" }), &[], [None, basic("url:p@"), None]),
        (json!({ "headers": headers }), &[], [some("x"), some("x"), some("a, b")]),
        (
            json!({ "headers": headers, "secretId": "given", "httpAuth": "ops:p:w" }),
            &ambient,
            [some("given"), basic("ops:p:w"), some("a, b")],
        ),
    ] {
        let request = request_with(options.clone(), env);
        let sent = ["x-nomad-token", "authorization", "x-team"].map(|name| request.header(name).map(str::to_owned));
        assert_eq!((request.path.as_str(), sent), ("/v1/regions", want), "{options}");
    }
}

#[test]
fn the_region_is_sent() {
    let ambient = [("NOMAD_REGION", "ambient")];
    for (options, want) in [
        (json!({}), Some("ambient")),
        (json!({ "region": "a&b" }), Some("a&b")),
        (json!({ "ignoreEnvVars": { "NOMAD_REGION": true } }), None),
    ] {
        assert_eq!(request_with(options, &ambient).param("region").as_deref(), want);
    }
}

#[test]
fn a_header_that_http_cannot_carry_is_refused_unquoted() {
    for (name, value) in [("X Key", "hunter2"), ("X-Key", "hunter2\r\nX-Other: 1")] {
        let options = json!({ "address": Agent::shared().address(), "headers": [{ "name": name, "value": value }] });
        let message = regions(&configured(&options, &[])).unwrap_err();
        assert!(message.contains("`nomad:headers`") && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_token_never_follows_a_redirect_to_another_host() {
    let (nomad, other) = (Relay::to(Agent::shared().address()), Relay::to(Agent::shared().address()));
    let plugin = configured(&json!({ "address": nomad.address(), "secretId": "token" }), &[]);
    for status in [301, 302, 303, 307, 308] {
        let location = format!("{}/v1/regions", other.address());
        let redirect = Response::new(status, "").with_header("location", &location);
        nomad.on(move |_| Reply::Send(redirect.clone()));
        let message = regions(&plugin).unwrap_err();
        assert!(message.contains(&format!("it redirects to {location}")), "{status}: {message}");
    }
    assert!(other.exchanges().is_empty());

    nomad.once(|_| true, |_| Reply::Send(Response::new(307, "").with_header("location", "/v1/regions?moved")));
    assert_eq!(regions(&plugin), Ok(json!(["global"])), "a redirect within the host is followed");
    let last = nomad.take().pop().unwrap().request;
    assert_eq!((last.query.as_str(), last.header("x-nomad-token")), ("moved", Some("token")));
}

#[test]
fn a_unix_socket_is_an_address() {
    let (nomad, sandbox) = (Agent::shared(), Sandbox::new("socket"));
    let socket = sandbox.path().join("api.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut server = TcpStream::connect(nomad.address().trim_start_matches("http://")).unwrap();
            let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to));
            thread::spawn(move || io::copy(&mut client, &mut server).and_then(|_| server.shutdown(Shutdown::Both)));
        }
    });

    let plugin = configured(&json!({ "address": format!("unix://{}", socket.display()) }), &[]);
    let name = unique("by-socket");
    plugin.create(NAMESPACE, "team", &json!({ "name": name })).unwrap();
    assert_eq!(nomad.get(&format!("/v1/namespace/{name}"))["Name"], name);
}

#[test]
fn the_timeout_bounds_each_attempt_and_the_log_has_a_line_for_each() {
    let (relay, sandbox) = (Relay::to(Agent::shared().address()), Sandbox::new("log"));
    let log = sandbox.path().join("requests.log");
    let env = [("PULUMI_NOMAD_TIMEOUT", "3s"), ("PULUMI_NOMAD_LOG", log.to_str().unwrap())];
    let options = json!({ "address": relay.address(), "secretId": "hunter2", "httpAuth": "ops:hunter2" });
    relay.once(|_| true, |_| Reply::Stall);
    assert_eq!(regions(&configured(&options, &env)), Ok(json!(["global"])));

    let log = fs::read_to_string(log).unwrap();
    let lines: Vec<_> = log.lines().collect();
    assert!(lines[0].contains("GET /v1/regions") && lines[0].contains("did not answer within 3s"), "{log}");
    assert!(lines.last().unwrap().contains("GET /v1/regions 200 ") && !log.contains("hunter2"), "{log}");
    assert_eq!(lines.len(), relay.exchanges().len(), "{log}");
}
