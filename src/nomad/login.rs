//! Trades a JWT for a Nomad token.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use super::{Error, JwtLogin, Request, pauses, transport::Transport};

/// The token of the last login. The first request logs in, and so does the first one after the token has run out.
#[derive(Default)]
pub(super) struct Session(Mutex<Option<Grant>>);

struct Grant {
    token: SecretString,
    renew_at: Option<Timestamp>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Token {
    #[serde(rename = "SecretID")]
    secret_id: String,
    /// Nanoseconds or Go's text, by version, so the lifetime is taken from the two times.
    create_time: Option<String>,
    expiration_time: Option<String>,
}

impl Token {
    /// Nine tenths into its life, by our own clock, which may differ from the server's.
    fn renew_at(&self) -> Option<Timestamp> {
        let time = |text: &Option<String>| text.as_ref()?.parse::<Timestamp>().ok();
        let life: SignedDuration = time(&self.expiration_time)?.duration_since(time(&self.create_time)?);
        Timestamp::now().checked_add(life - life / 10).ok()
    }
}

impl Session {
    pub async fn token(
        &self,
        transport: &Transport,
        jwt: &JwtLogin,
        region: Option<&str>,
        timeout: Duration,
    ) -> Result<SecretString, Error> {
        let mut grant = self.0.lock().await;
        if let Some(grant) = grant.as_ref().filter(|grant| grant.renew_at.is_none_or(|at| Timestamp::now() < at)) {
            return Ok(grant.token.clone());
        }
        let fresh = log_in(transport, jwt, region, timeout).await.map_err(|cause| Error::Login(Box::new(cause)))?;
        Ok(grant.insert(fresh).token.clone())
    }
}

async fn log_in(
    transport: &Transport,
    jwt: &JwtLogin,
    region: Option<&str>,
    timeout: Duration,
) -> Result<Grant, Error> {
    let body = json!({ "AuthMethodName": jwt.auth_method, "LoginToken": jwt.login_token.expose_secret() });
    let reply = transport.send(&Request::put(["acl", "login"], &body).region(region), None, timeout).await?;
    let token: Token = reply.json()?;
    let grant = Grant { renew_at: token.renew_at(), token: token.secret_id.into() };

    // A global token is made in the authoritative region, and takes a moment to reach this one.
    let check = Request::get(["acl", "token", "self"]).region(region);
    let mut pauses = pauses();
    while let Err(error) = transport.send(&check, Some(&grant.token), timeout).await {
        tokio::time::sleep(pauses.next().ok_or(error)?).await;
    }
    Ok(grant)
}
