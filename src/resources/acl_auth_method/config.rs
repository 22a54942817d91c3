//! How an auth method verifies logins.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result},
    units::GoDuration,
};

/// What Nomad answers in place of a secret.
const REDACTED: &str = "redacted";
const THUMBPRINT_HEADER: &str = "x5t#S256";

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// Public keys, in PEM, that a JWT's signature is checked with. Give this, `jwksUrl` or `oidcDiscoveryUrl`.
    #[schemars(extend("since" = "1.5.4"))]
    jwt_validation_pub_keys: Vec<String>,
    /// Where to fetch the keys that a JWT's signature is checked with.
    #[schemars(extend("since" = "1.5.4"))]
    jwks_url: String,
    /// The authority, in PEM, that vouches for the server at `jwksUrl`.
    #[schemars(extend("since" = "1.5.4"))]
    jwks_ca_cert: String,
    /// The identity provider's base URL, without `/.well-known/…`.
    oidc_discovery_url: String,
    /// The authorities, in PEM, that vouch for the server at `oidcDiscoveryUrl`.
    #[schemars(extend("nomad" = "DiscoveryCaPem"))]
    discovery_ca_pems: Vec<String>,
    /// Nomad's client ID at the identity provider.
    oidc_client_id: String,
    /// Nomad's client secret at the identity provider. Nomad doesn't give it back, so only its removal is seen as drift.
    #[schemars(extend("secret" = true))]
    oidc_client_secret: Option<String>,
    /// Has Nomad prove itself to the identity provider with a signed JWT.
    #[schemars(extend("since" = "1.10"))]
    oidc_client_assertion: Option<Assertion>,
    /// Whether logins use PKCE.
    #[schemars(extend("since" = "1.10"))]
    oidc_enable_pkce: bool,
    /// Whether to go by the ID token's claims alone, and not ask the provider's UserInfo endpoint.
    #[schemars(extend("since" = "1.7.3"))]
    oidc_disable_userinfo: bool,
    /// The scopes to ask for besides `openid`.
    oidc_scopes: Vec<String>,
    /// Where the identity provider may send a browser after a login.
    allowed_redirect_uris: Vec<String>,
    /// A login's `aud` claim must have one of these.
    bound_audiences: Vec<String>,
    /// A login's `iss` claim must be one of these.
    #[schemars(extend("nomad" = "BoundIssuer", "since" = "1.5.4"))]
    bound_issuers: Vec<String>,
    /// The signature algorithms to accept, such as `RS256`.
    signing_algs: Vec<String>,
    /// How long past its `exp` claim a JWT still passes, such as `30s`.
    #[schemars(extend("since" = "1.5.4"))]
    expiration_leeway: GoDuration,
    /// How long ahead of its `nbf` claim a JWT already passes.
    #[schemars(extend("since" = "1.5.4"))]
    not_before_leeway: GoDuration,
    /// How far the issuer's clock may be from Nomad's, for every claim that is a time.
    #[schemars(extend("since" = "1.5.4"))]
    clock_skew_leeway: GoDuration,
    /// Claims with one value, each with the name that binding rules see under `value.`.
    claim_mappings: BTreeMap<String, String>,
    /// Claims with several values, each with the name that binding rules see under `list.`.
    list_claim_mappings: BTreeMap<String, String>,
    /// Whether the servers log each login's claims, which may be sensitive.
    #[schemars(extend("since" = "1.9.6"))]
    verbose_logging: bool,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Assertion {
    /// What signs the assertion: `nomad` for Nomad's own keys, `private_key`, or `client_secret`.
    #[schemars(extend("choices" = ["nomad", "private_key", "client_secret"]))]
    key_source: String,
    /// The signature algorithm. Nomad chooses `HS256` for a client secret and `RS256` otherwise.
    #[schemars(extend("computed" = true))]
    key_algorithm: Option<String>,
    /// Who the assertion is for. Nomad chooses `oidcDiscoveryUrl`.
    #[schemars(extend("computed" = true, "nomad" = "Audience"))]
    audiences: Option<Vec<String>>,
    /// More headers for the assertion.
    #[serde(default)]
    extra_headers: BTreeMap<String, String>,
    /// The key, when `keySource` is `private_key`.
    private_key: Option<PrivateKey>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PrivateKey {
    /// An RSA key in PEM. Give this or `pemKeyFile`. Nomad doesn't give it back, so only its removal is seen as drift.
    #[schemars(extend("secret" = true))]
    pem_key: Option<String>,
    /// The absolute path of the key on Nomad's servers.
    #[serde(default)]
    pem_key_file: String,
    /// The key's certificate in PEM, whose thumbprint names the key. Give this, `pemCertFile` or `keyId`.
    #[serde(default)]
    pem_cert: String,
    /// The absolute path of the certificate on Nomad's servers.
    #[serde(default)]
    pem_cert_file: String,
    /// The name by which the identity provider knows the key.
    #[serde(default)]
    key_id: String,
    /// The header that names the key: `kid` with `keyId`, and otherwise `x5t#S256`, the default, or `x5t`.
    #[serde(default = "thumbprint_header")]
    #[schemars(extend("choices" = ["kid", "x5t", "x5t#S256"]))]
    key_id_header: String,
}

fn thumbprint_header() -> String {
    THUMBPRINT_HEADER.into()
}

impl Config {
    /// The header's default doesn't go with a key ID.
    pub fn settle(&mut self) {
        if let Some(key) = self.key_mut().filter(|key| !key.key_id.is_empty() && key.key_id_header == THUMBPRINT_HEADER)
        {
            key.key_id_header = "kid".into();
        }
        if let Some(assertion) = &mut self.oidc_client_assertion {
            assertion.audiences.take_if(|audiences| audiences.is_empty());
        }
    }

    pub fn validate(&self) -> Result<()> {
        let unset =
            [self.jwt_validation_pub_keys.is_empty(), self.jwks_url.is_empty(), self.oidc_discovery_url.is_empty()];
        if unset.into_iter().filter(|is_unset| !is_unset).count() == 1 {
            return Ok(());
        }
        Err(Error::new("`config` must have exactly one source of keys")
            .hint("set one of `jwtValidationPubKeys`, `jwksUrl` and `oidcDiscoveryUrl`"))
    }

    /// Keeps what the program leaves to the server, unless Nomad derived it from something that may have changed since.
    pub fn keep_choices(&mut self, before: &Self) {
        let (Some(new), Some(old)) = (&mut self.oidc_client_assertion, &before.oidc_client_assertion) else { return };
        let audiences = old.audiences.clone().filter(|audiences| *audiences != [before.oidc_discovery_url.as_str()]);
        new.audiences = new.audiences.take().or(audiences);
        let algorithm = old.key_algorithm.clone().filter(|_| old.key_source == new.key_source);
        new.key_algorithm = new.key_algorithm.take().or(algorithm);
    }

    /// Puts the secrets that we know in place of those that Nomad withholds, and returns the paths of the others.
    pub fn restore_secrets(&mut self, known: Option<&Self>) -> Vec<&'static str> {
        let mut known = known.cloned().unwrap_or_default();
        let mut missing = Vec::new();
        let mut restore = |path, live: &mut Option<String>, known: Option<String>| {
            if live.as_deref() == Some(REDACTED) {
                missing.extend(known.is_none().then_some(path));
                *live = known;
            }
        };
        restore("oidcClientSecret", &mut self.oidc_client_secret, known.oidc_client_secret.take());
        if let Some(key) = self.key_mut() {
            let known = known.key_mut().and_then(|key| key.pem_key.take());
            restore("oidcClientAssertion.privateKey.pemKey", &mut key.pem_key, known);
        }
        missing
    }

    /// Whether it names an OIDC client, and gives no secret for it.
    pub fn lacks_client_secret(&self) -> bool {
        !self.oidc_client_id.is_empty() && self.oidc_client_secret.is_none()
    }

    fn key_mut(&mut self) -> Option<&mut PrivateKey> {
        self.oidc_client_assertion.as_mut()?.private_key.as_mut()
    }
}
