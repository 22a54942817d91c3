//! The proxy variables. Each proxy here answers for a made-up name itself, and connects to nothing.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    thread::{self, JoinHandle},
};

use serde_json::json;

use super::{configured, regions};
use crate::support::{Relay, Response};

/// Serves one connection, and gives what `serve` makes of it.
fn proxy(serve: fn(BufReader<&TcpStream>, &TcpStream) -> String) -> (String, JoinHandle<String>) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let served = thread::spawn(move || {
        let (client, _) = listener.accept().unwrap();
        serve(BufReader::new(&client), &client)
    });
    (address, served)
}

fn head(from: BufReader<&TcpStream>) -> String {
    from.lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

fn bytes(from: &mut impl Read, count: u8) -> Vec<u8> {
    let mut bytes = vec![0; count.into()];
    from.read_exact(&mut bytes).unwrap();
    bytes
}

/// A length, and that many bytes.
fn counted(from: &mut impl Read) -> String {
    let count = bytes(from, 1)[0];
    String::from_utf8(bytes(from, count)).unwrap()
}

#[test]
fn http_proxy_gets_the_request_unless_the_address_is_loopback() {
    let (proxy, nomad) =
        (Relay::fake(|_| Response::ok(&json!(["proxied"]))), Relay::fake(|_| Response::ok(&json!(["direct"]))));
    let with_no_scheme = proxy.address().replace("http://", "ops:p%40ss@");
    let env = [("http_proxy", with_no_scheme.as_str()), ("NO_PROXY", "nomad.invalid:80")];
    assert_eq!(regions(&configured(&json!({ "address": nomad.address() }), &env)), Ok(json!(["direct"])));
    let plugin = configured(&json!({ "address": "http://nomad.invalid:4646" }), &env);
    assert_eq!(regions(&plugin), Ok(json!(["proxied"])));
    let asked = proxy.take().remove(0).request;
    assert_eq!(asked.path, "http://nomad.invalid:4646/v1/regions");
    assert_eq!(asked.header("proxy-authorization"), Some("Basic b3BzOnBAc3M="));

    proxy.on(|_| crate::support::Reply::Send(Response::new(407, "")));
    let message = regions(&plugin).unwrap_err();
    assert!(message.contains("(through the proxy 127.0.0.1:") && message.contains("wants a user name"), "{message}");
    assert!(!message.contains("ops:"), "{message}");
}

#[test]
fn https_proxy_is_asked_for_a_tunnel_and_sees_no_token() {
    let (address, served) = proxy(|from, mut to| {
        let head = head(from);
        // What follows is no TLS, which ends the request at once.
        to.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        assert_eq!(bytes(&mut to, 1), [22], "a TLS handshake follows");
        to.write_all(b"this is no TLS").unwrap();
        let _ = to.read_to_end(&mut Vec::new());
        head
    });
    let options = json!({ "address": "https://nomad.invalid:4646", "secretId": "hunter2", "skipVerify": true });
    let message = regions(&configured(&options, &[("HTTPS_PROXY", &format!("http://{address}"))])).unwrap_err();
    assert!(message.contains("the TLS handshake with https://nomad.invalid:4646 (through the proxy"), "{message}");
    let head = served.join().unwrap();
    assert!(head.starts_with("CONNECT nomad.invalid:4646 ") && !head.contains("hunter2"), "{head}");
}

#[test]
fn a_socks5_proxy_gets_the_name_to_look_up() {
    let (address, served) = proxy(|mut from, mut to| {
        assert_eq!(bytes(&mut from, 1), [5]);
        assert!(counted(&mut from).contains('\x02'), "it offers a password");
        to.write_all(&[5, 2]).unwrap();
        bytes(&mut from, 1);
        let credentials = [counted(&mut from), counted(&mut from)].join(":");
        to.write_all(&[1, 0]).unwrap();
        assert_eq!(bytes(&mut from, 4), [5, 1, 0, 3], "it asks to connect to a name");
        let (name, port) = (counted(&mut from), u16::from_be_bytes(bytes(&mut from, 2).try_into().unwrap()));
        to.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        assert!(head(from).starts_with("GET /v1/regions "));
        to.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n[\"socks\"]").unwrap();
        format!("{credentials}@{name}:{port}")
    });
    let env = [("HTTP_PROXY", &*format!("socks5://ops:pass@{address}"))];
    assert_eq!(regions(&configured(&json!({ "address": "http://nomad.invalid:4646" }), &env)), Ok(json!(["socks"])));
    assert_eq!(served.join().unwrap(), "ops:pass@nomad.invalid:4646");
}
