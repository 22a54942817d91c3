//! What can go wrong with a request. Each variant knows the user's next step.

use std::time::Duration;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The address, a header or the TLS material is unusable. Nothing was sent.
    #[error("{cause}")]
    Setup { cause: String, hint: &'static str },
    #[error("{0:?} cannot be used as a name in Nomad's API")]
    BadName(String),
    /// No connection came about, so nothing was sent.
    #[error("Nomad at {address} is unreachable: {cause}")]
    Unreachable { address: String, cause: String },
    #[error("the TLS handshake with {address} failed: {cause}")]
    Tls { address: String, cause: String },
    #[error("the connection to Nomad at {address} broke: {cause}")]
    Interrupted { address: String, cause: String },
    #[error("Nomad at {address} did not answer within {after:.0?}")]
    TimedOut { address: String, after: Duration },
    /// Turned away before anything was done: too many connections, or no leader.
    #[error("Nomad cannot take requests right now ({status} {message})")]
    Busy { status: u16, message: String },
    /// A fault in the server or on the way to it, which may have come after the work was done.
    #[error("the request failed on the server's side ({status} {message})")]
    Server { status: u16, message: String },
    #[error("Nomad refused the token ({status} {message})")]
    Forbidden { status: u16, message: String, capability: Option<&'static str>, namespace: Option<String> },
    #[error("the login with `nomad:authJwt` failed: {0}")]
    Login(Box<Error>),
    /// Nomad's own word that the object doesn't exist.
    #[error("{0}")]
    NotFound(String),
    /// A check-and-set lost to another writer.
    #[error("another writer changed it in the meantime")]
    Conflict,
    /// The job's namespace or node pool doesn't exist, or doesn't yet.
    #[error("{0}")]
    MissingParent(String),
    /// A namespace, node pool or volume still has something running in it.
    #[error("{0}")]
    InUse(String),
    /// A job's evaluation stays pending.
    #[error("Nomad's scheduler has not got round to the job")]
    Unscheduled,
    #[error("the cluster has no path to region `{0}`")]
    NoRegion(String),
    #[error("this needs Nomad Enterprise, and the server says: {0}")]
    Enterprise(String),
    /// The server lacks a route, or has dropped a field.
    #[error("this needs Nomad {release} or later, and the server {sign}")]
    TooOld { release: String, sign: String },
    #[error("the cluster has ACLs turned off")]
    AclsDisabled,
    /// Nomad understood the request and will not do it. The message may quote the request.
    #[error("Nomad rejected it: {message}")]
    Rejected { status: u16, message: String },
    /// A redirect, a proxy's page, or a route that this Nomad doesn't have.
    #[error("{address} did not answer as Nomad's API does: {what}")]
    Foreign { address: String, status: u16, what: String },
    #[error("Nomad's reply could not be read: {0}")]
    Garbled(String),
    #[error("the reply from {address} is larger than the limit of {mebibytes} MiB")]
    TooLarge { address: String, mebibytes: usize },
    #[error("Nomad's reply nests too deeply to be read")]
    TooDeep,
    /// The reply to a write was lost, and so was the look that would have told whether Nomad has made it.
    #[error("{0}, and it is unclear whether Nomad has made the change")]
    Unconfirmed(Box<Error>),
    #[error("the run was cancelled")]
    Cancelled,
}

impl Error {
    /// Whether the same request may succeed in a moment.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Login(cause) => cause.is_transient(),
            Self::Unreachable { .. } | Self::Busy { .. } => true,
            Self::Foreign { .. } | Self::TooLarge { .. } | Self::TooDeep => false,
            other => other.is_uncertain(),
        }
    }

    /// Whether Nomad may have acted on the request all the same.
    pub fn is_uncertain(&self) -> bool {
        match self {
            Self::Interrupted { .. } | Self::TimedOut { .. } | Self::Server { .. } | Self::Garbled(_) => true,
            // A gateway that reports success may have passed the request on.
            Self::Foreign { status: 200..=299, .. } | Self::TooLarge { .. } | Self::TooDeep => true,
            _ => false,
        }
    }

    /// Rewrites the words that came from the server and may quote the request.
    pub(super) fn rewrite(mut self, rewrite: impl FnOnce(String) -> String) -> Self {
        if let Self::Server { message: said, .. }
        | Self::Rejected { message: said, .. }
        | Self::Foreign { what: said, status: 300.., .. }
        | Self::NotFound(said)
        | Self::MissingParent(said)
        | Self::InUse(said)
        | Self::Enterprise(said) = &mut self
        {
            *said = rewrite(std::mem::take(said));
        }
        self
    }

    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Setup { hint, .. } => hint,
            Self::BadName(_) => "choose another name",
            Self::Unreachable { .. } | Self::Interrupted { .. } => {
                "check `nomad:address` (or NOMAD_ADDR), and that the agent is running and reachable from here"
            }
            Self::Tls { .. } => {
                "check the address's scheme, the authority in `nomad:caFile` or `nomad:caPem`, and the client's \
                 certificate; set NOMAD_TLS_SERVER_NAME if the server's certificate is for another name"
            }
            Self::TimedOut { .. } => {
                "check the cluster's health and run again; on a slow link, raise PULUMI_NOMAD_TIMEOUT"
            }
            Self::Busy { .. } | Self::Server { .. } | Self::Garbled(_) => {
                "check the cluster's health with `nomad server members`, then run again"
            }
            Self::Forbidden { capability, namespace, .. } => {
                return Some(rights_hint(*capability, namespace.as_deref()));
            }
            Self::Login(cause) if cause.is_transient() => return cause.hint(),
            Self::Login(_) => {
                "check the auth method's name, its binding rules, and that the login token has not expired"
            }
            Self::Unconfirmed(_) => "once the cluster is back, run the same program again, which finds out",
            Self::Conflict => "run again once the other writer has finished",
            Self::MissingParent(_) => "create it first; if this stack declares it, make this resource depend on it",
            Self::InUse(_) => "stop or move what still uses it, then run again",
            Self::Unscheduled => {
                "check with `nomad operator scheduler get-config` that the evaluation broker is not paused, then run again"
            }
            Self::NoRegion(_) => {
                "check `nomad:region` (or NOMAD_REGION) and the job's `region` against `nomad server members`"
            }
            Self::Enterprise(_) => "remove it from the program, or deploy to a licensed Nomad Enterprise cluster",
            Self::TooOld { .. } => "upgrade the cluster's servers and agents, or remove this from the program",
            Self::AclsDisabled => "set `acl { enabled = true }` in the agents' configuration",
            Self::TooLarge { .. } => {
                "check that `nomad:address` (or NOMAD_ADDR) leads to Nomad's HTTP API; if it does, narrow the lookup \
                 with a filter, a prefix or a namespace"
            }
            Self::TooDeep => "use `nomad job run` to register the job with less nesting in its `config`",
            Self::Foreign { status: 407, .. } => "put them into HTTP_PROXY, as in http://user:password@proxy:3128",
            Self::Foreign { status: 200..=299, .. } => {
                "check that `nomad:address` (or NOMAD_ADDR) leads to Nomad's HTTP API, and that any gateway on the way \
                 passes on Nomad's replies with their `X-Nomad-` headers"
            }
            Self::Foreign { .. } => {
                "check that `nomad:address` (or NOMAD_ADDR) leads straight to Nomad's HTTP API, and that this version \
                 of Nomad has the feature"
            }
            Self::NotFound(_) | Self::Rejected { .. } | Self::Cancelled => return None,
        };
        Some(hint.to_owned())
    }
}

fn rights_hint(capability: Option<&str>, namespace: Option<&str>) -> String {
    if capability == Some("management") {
        return "set NOMAD_TOKEN or `nomad:secretId` to a management token, which alone may do this".to_owned();
    }
    let right = match (capability, namespace) {
        (Some(capability), Some("*")) => format!("`{capability}` on any namespace"),
        (Some(capability), Some(namespace)) => format!("`{capability}` on namespace `{namespace}`"),
        (Some(capability), None) => format!("`{capability}`"),
        (None, _) => "the right to do this".to_owned(),
    };
    format!("set NOMAD_TOKEN or `nomad:secretId` to a valid token that has {right}, or grant it in the token's policy")
}
