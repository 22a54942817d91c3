//! Logging in with a JWT.

use std::{fs, sync::LazyLock};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::{configured, openssl};
use crate::support::{Agent, NAMESPACE, Plugin, Relay, Reply, Response, Sandbox, unique, wait_until};

/// An auth method on the shared agent with ACLs, and a JWT that it trades for a management token.
pub struct Issuer {
    pub method: String,
    pub jwt: String,
}

pub static ISSUER: LazyLock<Issuer> = LazyLock::new(|| {
    let (nomad, files, method) = (Agent::shared_with_acl(), Sandbox::new("jwt"), unique("ci"));
    openssl(files.path(), "genrsa -out key.pem 2048");
    let public = String::from_utf8(openssl(files.path(), "rsa -in key.pem -pubout")).unwrap();
    let config = json!({ "JWTValidationPubKeys": [public], "BoundAudiences": ["nomad"] });
    nomad.put(
        "/v1/acl/auth-method",
        json!({ "Name": method, "Type": "JWT", "TokenLocality": "local", "MaxTokenTTL": "1h", "Config": config }),
    );
    nomad.put("/v1/acl/binding-rule", json!({ "AuthMethod": method, "BindType": "management" }));

    let now = jiff::Timestamp::now().as_second();
    let parts = [json!({ "alg": "RS256", "typ": "JWT" }), json!({ "aud": "nomad", "iat": now, "exp": now + 7200 })];
    let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    fs::write(files.path().join("signed"), &signed).unwrap();
    let signature = BASE64_URL_SAFE_NO_PAD.encode(openssl(files.path(), "dgst -sha256 -sign key.pem signed"));
    Issuer { method, jwt: format!("{signed}.{signature}") }
});

const LOGIN: &str = "/v1/acl/login";

fn plugin(relay: &Relay, method: &str, jwt: &str) -> Plugin {
    let login = json!({ "authMethod": method, "loginToken": jwt });
    configured(&json!({ "address": relay.address(), "secretId": "displaced", "authJwt": login }), &[])
}

/// The secret of the token that the plugin uses now.
fn token_of(plugin: &Plugin) -> Result<Value, String> {
    let own = plugin.invoke("nomad:index/getAclToken:getAclToken", &json!({ "accessorId": "self" }));
    own.map(|mut own| own["secretId"]["value"].take()).map_err(|failure| failure.message)
}

fn logins(relay: &Relay) -> usize {
    relay.exchanges().iter().filter(|exchange| exchange.request.path == LOGIN).count()
}

#[test]
fn the_first_request_logs_in_and_waits_for_the_token_to_arrive() {
    let relay = Relay::to(Agent::shared_with_acl().address());
    let plugin = plugin(&relay, &ISSUER.method, &ISSUER.jwt);
    assert!(relay.exchanges().is_empty(), "Configure makes no request");

    // As a region answers that has yet to hear of a global token.
    relay.once(|request| request.path != LOGIN, |_| Reply::Send(Response::new(403, "Permission denied")));
    let token = token_of(&plugin).unwrap();
    assert_eq!(token_of(&plugin).unwrap(), token);
    assert_eq!(logins(&relay), 1);
    let granted = Agent::shared_with_acl().with_token(token.as_str().unwrap()).get("/v1/acl/token/self");
    assert_eq!(granted["Name"], format!("JWT-{}", ISSUER.method));
    assert!(relay.exchanges().iter().all(|exchange| exchange.request.header("x-nomad-token") != Some("displaced")));
}

#[test]
fn a_token_that_runs_out_is_renewed() {
    let relay = Relay::to(Agent::shared_with_acl().address());
    // Only the plugin is told of the short life, so that no request can lose a race against the real one.
    relay.on(|call| {
        if call.request.path != LOGIN {
            return Reply::Pass;
        }
        let mut token = call.forward().json();
        (token["CreateTime"], token["ExpirationTime"]) = ("2020-01-01T00:00:00Z".into(), "2020-01-01T00:00:01Z".into());
        Reply::Send(Response::ok(&token))
    });
    let plugin = plugin(&relay, &ISSUER.method, &ISSUER.jwt);
    let first = token_of(&plugin).unwrap();
    wait_until("a second login", || token_of(&plugin).unwrap() != first);

    relay.on(|call| match call.request.path.as_str() {
        LOGIN => Reply::Send(Response::new(401, "unable to validate provided token: token is expired")),
        _ => Reply::Pass,
    });
    wait_until("the end of the last token", || token_of(&plugin).is_err());
    assert!(token_of(&plugin).unwrap_err().contains("that the login token has not expired"));
}

#[test]
fn a_refused_login_is_explained_and_not_repeated() {
    let (signed, _) = ISSUER.jwt.rsplit_once('.').unwrap();
    let unsigned = format!("{signed}.AAAA");
    for (method, jwt, want) in [
        ("nothing", ISSUER.jwt.as_str(), "not found"),
        (&ISSUER.method, &unsigned, "signature"),
        (&ISSUER.method, "hunter2", "unable to validate"),
    ] {
        let relay = Relay::to(Agent::shared_with_acl().address());
        let message = token_of(&plugin(&relay, method, jwt)).unwrap_err();
        assert!(message.contains("the login with `nomad:authJwt` failed") && message.contains(want), "{message}");
        assert!(!message.contains(jwt) && relay.exchanges().len() == 1, "{message}");
    }
}

#[test]
fn a_refresh_with_a_stale_jwt_points_to_the_program() {
    let relay = Relay::to(Agent::shared_with_acl().address());
    let state =
        plugin(&relay, &ISSUER.method, &ISSUER.jwt).create(NAMESPACE, "team", &json!({ "name": unique("team") }));
    let message = plugin(&relay, &ISSUER.method, "stale").read(&state.unwrap()).unwrap_err().message;
    assert!(message.contains("add `--run-program`"), "{message}");
}
