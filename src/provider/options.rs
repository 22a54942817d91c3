//! The provider's options, as a program or a stack's configuration gives them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::version::Release;

/// Has no `Debug`, since it holds secrets in clear.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    /// Where Nomad's HTTP API is: `http://…`, `https://…` or `unix://…`. Defaults to `NOMAD_ADDR`.
    pub address: Option<String>,
    /// The region that every request goes to, whatever a jobspec says. Defaults to `NOMAD_REGION`.
    pub region: Option<String>,
    /// The ACL token's secret. Defaults to `NOMAD_TOKEN`; an empty string means no token.
    #[schemars(extend("secret" = true))]
    pub secret_id: Option<String>,
    /// Credentials for HTTP basic authentication, as `user` or `user:password`. Defaults to `NOMAD_HTTP_AUTH`.
    #[schemars(extend("secret" = true))]
    pub http_auth: Option<String>,
    /// Path of the PEM file with the authority that signed the server's certificate. Defaults to `NOMAD_CACERT`.
    pub ca_file: Option<String>,
    /// The authority that signed the server's certificate, as PEM text. An alternative to `caFile`.
    pub ca_pem: Option<String>,
    /// Path of the PEM file with the client's certificate. Defaults to `NOMAD_CLIENT_CERT`.
    pub cert_file: Option<String>,
    /// The client's certificate, as PEM text. An alternative to `certFile`.
    pub cert_pem: Option<String>,
    /// Path of the PEM file with the client's private key. Defaults to `NOMAD_CLIENT_KEY`.
    pub key_file: Option<String>,
    /// The client's private key, as PEM text. An alternative to `keyFile`.
    #[schemars(extend("secret" = true))]
    pub key_pem: Option<String>,
    /// Accepts any certificate from the server. Defaults to `NOMAD_SKIP_VERIFY`.
    pub skip_verify: Option<bool>,
    /// HTTP headers to add to every request.
    #[schemars(extend("secret" = true))]
    pub headers: Option<Vec<Header>>,
    /// Logs in with a JWT, and uses the token that Nomad grants in place of `secretId`.
    pub auth_jwt: Option<AuthJwt>,
    /// Environment variables to disregard, each set to `true`. Only `NOMAD_REGION` and `NOMAD_NAMESPACE` can be.
    pub ignore_env_vars: Option<BTreeMap<String, bool>>,
    /// Makes an object that exists already, or that is borrowed, this stack's own, and writes the program over it
    /// where they differ. Defaults to `PULUMI_NOMAD_ADOPT_EXISTING`.
    pub adopt_existing: Option<bool>,
    /// What a preview or an `up` does where it would undo a change that was made outside Pulumi: `repair`, the default,
    /// undoes it, and `fail` writes nothing to that object and fails. Defaults to `PULUMI_NOMAD_ON_DRIFT`.
    #[schemars(extend("choices" = ["repair", "fail"]))]
    pub on_drift: Option<String>,
    /// Adds the input `parsedJob` to every `Job`, for policy packs to read: the job in the shape of `spec`, with its
    /// variables resolved. Defaults to `PULUMI_NOMAD_INCLUDE_PARSED_JOB`.
    pub include_parsed_job: Option<bool>,
    /// How many of a task's last log lines to quote when a wait for its job fails, up to 1000. Logs may hold secrets, so
    /// none are quoted unless this or `PULUMI_NOMAD_FAILURE_LOG_LINES` is set. The token needs `read-logs`.
    pub failure_log_lines: Option<i64>,
    /// The `consulToken` of every job that sets none.
    #[schemars(extend("secret" = true, "deprecated" = "Nomad 1.10 dropped Consul tokens in jobs; use workload identities."))]
    pub consul_token: Option<String>,
    /// The `vaultToken` of every job that sets none.
    #[schemars(extend("secret" = true, "deprecated" = "Nomad 1.10 dropped Vault tokens in jobs; use workload identities."))]
    pub vault_token: Option<String>,
    /// The release of the SDK that the program is written against. A YAML program may name none.
    #[serde(skip)]
    pub sdk: Option<Release>,
    /// Whether PULUMI_EXPERIMENTAL is set, which is the only sign that a saved plan may be in use.
    #[serde(skip)]
    pub may_have_plan: bool,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Header {
    /// The header's name. One name may be given several times.
    pub name: String,
    /// The header's value.
    #[schemars(extend("secret" = true))]
    pub value: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuthJwt {
    /// The name of the JWT auth method in Nomad.
    pub auth_method: String,
    /// The JWT to log in with.
    #[schemars(extend("secret" = true))]
    pub login_token: String,
}
