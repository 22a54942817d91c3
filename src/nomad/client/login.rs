//! Trades a JWT for a Nomad token.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use super::{Error, JwtLogin, Request, pauses, transport::Transport};

/// The token of the last login. The first request logs in, and so does the first one after the token has grown old.
#[derive(Default)]
pub(super) struct Session(Mutex<Option<Grant>>);

struct Grant {
    token: SecretString,
    /// By our own clock, which may differ from the server's.
    renew_at: Timestamp,
    expires_at: Timestamp,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Token {
    #[serde(rename = "SecretID")]
    secret_id: String,
    /// The lifetime itself is nanoseconds or Go's text, by version, so it is taken from the two times.
    create_time: Option<String>,
    expiration_time: Option<String>,
}

impl Token {
    fn life(&self) -> Option<SignedDuration> {
        let time = |text: &Option<String>| text.as_ref()?.parse::<Timestamp>().ok();
        Some(time(&self.expiration_time)?.duration_since(time(&self.create_time)?))
    }
}

impl Grant {
    /// Due for renewal nine tenths into its life.
    fn new(token: Token, asked_at: Timestamp) -> Self {
        let after = |span: Option<SignedDuration>| span.and_then(|span| asked_at.checked_add(span).ok());
        Self {
            renew_at: after(token.life().map(|life| life - life / 10)).unwrap_or(Timestamp::MAX),
            expires_at: after(token.life()).unwrap_or(Timestamp::MAX),
            token: token.secret_id.into(),
        }
    }

    /// After a renewal has failed, as it does once the JWT has expired: the token serves to its end, if that is ahead.
    fn use_up(&mut self, now: Timestamp) -> Option<SecretString> {
        self.renew_at = self.expires_at;
        (now < self.expires_at).then(|| self.token.clone())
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
        if let Some(grant) = grant.as_ref().filter(|grant| Timestamp::now() < grant.renew_at) {
            return Ok(grant.token.clone());
        }
        match log_in(transport, jwt, region, timeout).await {
            Ok(fresh) => Ok(grant.insert(fresh).token.clone()),
            Err(cause) => grant.as_mut().and_then(|old| old.use_up(Timestamp::now())).ok_or(Error::Login(cause.into())),
        }
    }
}

async fn log_in(
    transport: &Transport,
    jwt: &JwtLogin,
    region: Option<&str>,
    timeout: Duration,
) -> Result<Grant, Error> {
    let body = json!({ "AuthMethodName": jwt.auth_method, "LoginToken": jwt.login_token.expose_secret() });
    let asked_at = Timestamp::now();
    let reply = transport.send(&Request::put(["acl", "login"], &body).region(region), None, timeout).await?;
    let grant = Grant::new(reply.json()?, asked_at);

    // A global token is made in the authoritative region, and takes a moment to reach this one. Any other fault is left
    // to the request that wants the token, which knows how patient to be.
    let check = Request::get(["acl", "token", "self"]).region(region);
    let mut pauses = pauses();
    while let Err(error @ (Error::Forbidden { .. } | Error::NotFound(_))) =
        transport.send(&check, Some(&grant.token), timeout).await
    {
        tokio::time::sleep(pauses.next().ok_or(error)?).await;
    }
    Ok(grant)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grant(expiration_time: Option<&str>) -> Grant {
        let token = json!({ "SecretID": "s", "CreateTime": "2020-01-01T00:00:00Z", "ExpirationTime": expiration_time });
        Grant::new(serde_json::from_value(token).unwrap(), Timestamp::UNIX_EPOCH)
    }

    #[test]
    fn a_token_is_renewed_late_in_its_life_or_else_used_up() {
        let second = |count| Timestamp::from_second(count).unwrap();
        let mut ageing = grant(Some("2020-01-01T00:01:40Z"));
        assert_eq!(ageing.renew_at, second(90));
        assert!(ageing.use_up(second(95)).is_some() && ageing.renew_at == second(100));
        assert!(ageing.use_up(second(100)).is_none());
        assert_eq!(grant(None).renew_at, Timestamp::MAX);
    }
}
