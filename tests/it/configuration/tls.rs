//! TLS, against agents with certificates from Nomad's own CLI and from OpenSSL.

use std::{fs, sync::LazyLock};

use serde_json::{Value, json};

use super::{configured, openssl, regions};
use crate::support::{Agent, NAMESPACE, Sandbox, Stack, resource, tools};

const CA: &str = "ca/nomad-agent-ca.pem";
const CERT: &str = "global-cli-nomad.pem";
const KEY: &str = "global-cli-nomad-key.pem";

/// An agent that speaks HTTPS alone, and the folder with its certificates.
struct Secured {
    nomad: Agent,
    files: Sandbox,
}

/// Wants a client certificate. `other/` holds an authority that has signed nothing.
static MUTUAL: LazyLock<Secured> = LazyLock::new(|| {
    let files = Sandbox::new("tls");
    let run = |folder: &str, arguments: &[&str]| {
        let dir = files.path().join(folder);
        fs::create_dir_all(&dir).unwrap();
        let output = files.command(tools::nomad()).current_dir(dir).arg("tls").args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    run("ca", &["ca", "create"]);
    run("other", &["ca", "create"]);
    for role in ["-server", "-cli"] {
        run(".", &["cert", "create", role, "-ca", CA, "-key", "ca/nomad-agent-ca-key.pem"]);
    }
    Secured::start(files, [CA, "global-server-nomad.pem", "global-server-nomad-key.pem"], true)
});

impl Secured {
    fn start(files: Sandbox, names: [&str; 3], verify_client: bool) -> Self {
        let [ca, cert, key] = names.map(|name| files.path().join(name));
        let config = format!(
            "tls {{\nhttp = true\nverify_https_client = {verify_client}\n\
             ca_file = {ca:?}\ncert_file = {cert:?}\nkey_file = {key:?}\n}}"
        );
        Self { nomad: Agent::builder().config(&config).start(), files }
    }

    fn address(&self) -> String {
        self.nomad.address().replace("http:", "https:")
    }

    fn path(&self, name: &str) -> String {
        self.files.path().join(name).to_str().unwrap().to_owned()
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn connect(&self, mut options: Value, env: &[(&str, &str)]) -> Result<Value, String> {
        options["address"] = self.address().into();
        regions(&configured(&options, env))
    }
}

#[test]
fn each_way_to_give_certificates_connects() {
    let tls = &*MUTUAL;
    let [ca, cert, key, other, folder] = [CA, CERT, KEY, "other/nomad-agent-ca.pem", "ca"].map(|name| tls.path(name));
    assert!(tls.text(KEY).contains("BEGIN EC PRIVATE KEY"));
    openssl(tls.files.path(), &format!("pkey -in {KEY} -out pkcs8.pem"));
    // A request signed with no extensions, which OpenSSL before 3.2 turns into a certificate of version 1.
    openssl(tls.files.path(), "req -new -newkey rsa:2048 -nodes -subj /CN=ci -keyout rsa.pem -out rsa.csr");
    let authority = format!("-CA {CA} -CAkey ca/nomad-agent-ca-key.pem");
    openssl(tls.files.path(), &format!("x509 -req -in rsa.csr {authority} -set_serial 1 -out plain.pem"));

    let identity = [("NOMAD_CLIENT_CERT", cert.as_str()), ("NOMAD_CLIENT_KEY", &key)];
    let with_identity = |more: &[(&'static str, &str)]| -> Vec<(&str, String)> {
        identity.iter().chain(more).map(|(name, value)| (*name, (*value).to_owned())).collect()
    };
    let pems = json!({ "caPem": tls.text(CA), "certPem": tls.text(CERT), "keyPem": tls.text(KEY) });
    let wrong_files = ["NOMAD_CACERT", "NOMAD_CLIENT_CERT", "NOMAD_CLIENT_KEY"].map(|name| (name, other.clone()));
    let bundle = format!("{}{}", tls.text("other/nomad-agent-ca.pem"), tls.text(CA)).replace('\n', "\r\n");
    for (case, options, env) in [
        ("files", json!({ "caFile": ca, "certFile": cert, "keyFile": key }), vec![]),
        ("PEM text beats files from the environment", pems, wrong_files.to_vec()),
        ("a file and text", json!({ "caFile": ca, "certFile": cert, "keyPem": tls.text("pkcs8.pem") }), vec![]),
        ("RSA", json!({ "caFile": ca, "certPem": tls.text("plain.pem"), "keyPem": tls.text("rsa.pem") }), vec![]),
        ("a bundle with CRLF", json!({ "caPem": bundle }), with_identity(&[])),
        ("variables", json!({}), with_identity(&[("NOMAD_CACERT", &ca)])),
        ("a folder", json!({}), with_identity(&[("NOMAD_CAPATH", &folder)])),
        ("a name", json!({ "caFile": ca }), with_identity(&[("NOMAD_TLS_SERVER_NAME", "server.global.nomad")])),
        ("no check", json!({ "skipVerify": "true", "caFile": other }), with_identity(&[])),
        ("no check, by variable", json!({}), with_identity(&[("NOMAD_SKIP_VERIFY", "true")])),
    ] {
        let env: Vec<_> = env.iter().map(|(name, value)| (*name, value.as_str())).collect();
        assert_eq!(tls.connect(options, &env), Ok(json!(["global"])), "{case}");
    }
}

#[test]
fn each_mistake_is_explained() {
    let tls = &*MUTUAL;
    let [ca, cert, key] = [CA, CERT, KEY].map(|name| tls.path(name));
    let all_but = |option: &str, value: Value| {
        let mut options = json!({ "caFile": ca, "certFile": cert, "keyFile": key });
        options[option] = value;
        options
    };
    let elsewhere = [("NOMAD_TLS_SERVER_NAME", "server.west.nomad")];
    for (options, env, want) in [
        (all_but("caFile", tls.path("other/nomad-agent-ca.pem").into()), &[][..], "invalid peer certificate"),
        (all_but("caFile", Value::Null), &[], "invalid peer certificate"),
        (all_but("skipVerify", false.into()), &elsewhere, "not valid for name \"server.west.nomad\""),
        (json!({ "caFile": ca }), &[], "CertificateRequired"),
        (all_but("caFile", tls.path("missing.pem").into()), &[], "missing.pem: No such file"),
        (all_but("caFile", key.clone().into()), &[], "the certificate authority holds no certificate"),
        (all_but("keyFile", cert.clone().into()), &[], "holds no private key"),
        (all_but("keyFile", tls.path("global-server-nomad-key.pem").into()), &[], "does not belong to"),
    ] {
        let message = tls.connect(options, env).unwrap_err();
        assert!(message.contains(want) && message.contains("hint: ") && !message.contains("BEGIN"), "{message}");
    }
}

/// What `openssl req -x509` makes is marked as an authority, and yet serves as the server's own certificate.
#[test]
fn a_self_signed_certificate_can_be_its_own_authority() {
    let files = Sandbox::new("tls");
    for name in ["own", "other"] {
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        let names = "-subj /CN=nomad -addext subjectAltName=IP:127.0.0.1";
        openssl(files.path(), &format!("req -x509 {key} {names} -keyout {name}.key -out {name}.pem"));
    }
    let tls = Secured::start(files, ["own.pem", "own.pem", "own.key"], false);
    let trusting = |name: &str| json!({ "caFile": tls.path(name) });
    assert_eq!(tls.connect(trusting("own.pem"), &[]), Ok(json!(["global"])));
    for (options, env) in [(trusting("other.pem"), &[][..]), (trusting("own.pem"), &[("NOMAD_TLS_SERVER_NAME", "a.b")])]
    {
        let message = tls.connect(options, env).unwrap_err();
        assert!(message.contains("invalid peer certificate"), "{message}");
    }
}

#[test]
fn a_stack_runs_over_mutual_tls_and_stores_its_key_encrypted() {
    let tls = &*MUTUAL;
    let stack = Stack::with_config(json!({
        "nomad:address": tls.address(),
        "nomad:caPem": tls.text(CA),
        "nomad:certPem": tls.text(CERT),
        "nomad:keyPem": tls.text(KEY),
    }));
    stack.resources(json!({ "team": resource(NAMESPACE, json!({})) })).up().assert_changes(&[("team", "create")]);
    assert!(!stack.state_file().contains("PRIVATE KEY"));
    stack.destroy().assert_changes(&[("team", "delete")]);
}
