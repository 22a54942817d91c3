//! Reads a refusal. Nomad reports most errors in prose, which is turned into variants here and nowhere else.

use reqwest::{Method, StatusCode};

use super::{Error, Request};

/// Nomad says these before it has done anything.
const BUSY: &[&str] = &["no cluster leader", "not ready to serve", "node is not the leader", "keyring has not been"];

/// A token that is malformed or unknown gets a 500 on some routes.
const BAD_TOKEN: &[&str] =
    &["permission denied", "acl token lookup failed", "acl token not found or invalid", "failed to resolve acl token"];

/// These come from a failure between servers, whatever else the message holds.
const PASSING: &[&str] = &[
    "stream closed",
    "session shutdown",
    "leadership lost",
    "leadership transfer",
    "raft is already shutdown",
    "timed out enqueuing",
    "failed to get conn",
    "connection reset",
    "broken pipe",
    "i/o deadline reached",
    "rpc error: eof",
    "connection refused",
    "context canceled",
    "context deadline exceeded",
    "i/o timeout",
    "no such host",
];

/// Nomad answers 500 to most requests that it will never accept. These words tell such a verdict from a fault.
const VERDICTS: &[&str] = &[
    "error occurred",
    "errors occurred",
    "already",
    "cannot",
    "can not",
    "can't",
    "does not",
    "duplicate",
    "exceed",
    "failed to parse",
    "invalid",
    "missing",
    "must",
    "no node meets",
    "no such",
    "not allowed",
    "not enabled",
    "not feasible",
    "not found",
    "not implemented",
    "not supported",
    "non-existent",
    "nonexistent",
    "requested capacity",
    "require",
    "should be running",
    "unknown",
    "validat",
];

/// What Nomad says of an object that it won't delete yet.
const IN_USE: &[&str] = &[
    "has non-terminal",
    "has nodes",
    "volume in use",
    "in use by",
    "is in use",
    "associated with it in regions",
    "contains at least one",
];

/// The codes with which a CSI plugin asks to be called again.
const CSI_PASSING: &[&str] = &["code = unavailable", "code = deadlineexceeded", "code = aborted", "code = canceled"];

/// What Nomad puts before "not found". A proxy says "page", or nothing.
const NOUNS: &[&str] = &[
    "acl auth-method",
    "acl auth method",
    "acl binding rule",
    "acl policy",
    "acl role",
    "acl token",
    "alloc",
    "deployment",
    "eval",
    "job",
    "job source",
    "job versions",
    "namespace",
    "node",
    "node pool",
    "plugin",
    "policy",
    "quota",
    "sentinel policy",
    "variable",
    "volume",
];

/// A reply with a status other than success, and what was asked.
pub(super) struct Refusal<'a> {
    pub request: &'a Request,
    pub address: &'a str,
    pub status: StatusCode,
    pub body: &'a str,
    /// The header `X-Nomad-KnownLeader`, which Nomad sets on the answer to a query.
    pub known_leader: Option<bool>,
    /// Whether it has the headers that Nomad sets on every error. A proxy's own errors rarely do.
    pub has_nomads_headers: bool,
    pub location: Option<&'a str>,
}

impl From<Refusal<'_>> for Error {
    fn from(refusal: Refusal<'_>) -> Self {
        let (request, status) = (refusal.request, refusal.status.as_u16());
        let message = readable(&refusal);
        let lower = message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let core = lower.trim_start_matches("rpc error: ");
        let names_object = core.strip_suffix(" not found").is_some_and(|noun| NOUNS.contains(&noun));
        let says_gone = (names_object && core != "acl token not found")
            || (core.starts_with("node pool ") && core.ends_with(" not found"))
            || core.starts_with("volume not found: ")
            || core.starts_with("no such volume: ");
        let foreign = |what: String| Self::Foreign { address: refusal.address.to_owned(), status, what };
        let forbidden = |message| Self::Forbidden {
            status,
            message,
            capability: request.capability,
            namespace: request.parameter("namespace").map(str::to_owned),
        };

        match status {
            300..=399 => foreign(format!("it redirects to {}", refusal.location.unwrap_or("nowhere"))),
            401 | 403 => forbidden(message),
            404 if refusal.known_leader == Some(false) => Self::Busy { status, message: "no cluster leader".into() },
            404 if refusal.known_leader.is_some() || names_object => Self::NotFound(message),
            404 | 405 => match request.since {
                // A proxy's page has a body, and Nomad's answer to a route that it doesn't have has none.
                Some(release) if status == 405 || refusal.body.trim().is_empty() => {
                    Self::TooOld { release: release.into(), sign: format!("has no such route ({status})") }
                }
                _ => foreign(format!("{status} {message}")),
            },
            407 => foreign("the proxy wants a user name and a password (407)".into()),
            409 => Self::Conflict,
            429 => Self::Busy { status, message },
            408 | 502.. => Self::Server { status, message },
            // Nomad says this only to a write. To believe it of a read would drop a resource from the state.
            500 if says_gone && refusal.has_nomads_headers && request.method != Method::GET => Self::NotFound(message),
            500 if says_gone => Self::Server { status, message },
            // The rest quotes the jobspec, which may hold any of the words below.
            400 if core.starts_with("failed to parse job") => Self::Rejected { status, message },
            _ if core.starts_with("enforcing job modify index") => Self::Conflict,
            _ if core.starts_with("no path to region") => {
                Self::NoRegion(request.parameter("region").unwrap_or_default().into())
            }
            _ if BAD_TOKEN.iter().any(|start| core.starts_with(start)) && !says(BUSY) && !says(PASSING) => {
                forbidden(message)
            }
            _ if core == "acl support disabled" => Self::AclsDisabled,
            _ if says(&["enterprise only", "is unlicensed", "are unlicensed"]) => Self::Enterprise(message),
            // This too quotes the job, as in "Port label http already in use by web".
            _ if says(&["validation failed"]) => Self::Rejected { status, message },
            _ if says(&["nonexistent namespace", "nonexistent node pool"]) => Self::MissingParent(message),
            _ if says(IN_USE) => Self::InUse(message),
            // A storage plugin has run and refused. Its own words follow, and may be any of those below.
            500 if says(&[
                "\" with plugin \"",
                "error creating directory",
                "error setting directory",
                "error changing owner",
            ]) =>
            {
                Self::Rejected { status, message }
            }
            500 if says(&["csi.controller"]) && says(&["code = "]) && !says(CSI_PASSING) => {
                Self::Rejected { status, message }
            }
            400 if core.starts_with("cannot delete nonexistent tokens") => Self::NotFound(message),
            500 if core.starts_with("upserting policy failed: failed to build index 'job'") => {
                Self::TooOld { release: "1.10.2".into(), sign: "takes no `jobAcl` without a `jobId`".into() }
            }
            500 if says(BUSY) => Self::Busy { status, message },
            500 if says(PASSING) || !says(VERDICTS) => Self::Server { status, message },
            // A proxy's "unknown error" is no verdict, and may come after Nomad has acted.
            500 if !refusal.has_nomads_headers && !says(&["1 error occurred:", "errors occurred:"]) => {
                Self::Server { status, message }
            }
            _ => Self::Rejected { status, message },
        }
    }
}

/// The body as a message: a proxy's HTML page says no more than its status does.
fn readable(refusal: &Refusal<'_>) -> String {
    const LONGEST: usize = 4000;
    let body = refusal.body.trim();
    // Before 1.6, a fault in a jobspec that has no position starts with `<nil>`.
    if body.is_empty() || (body.starts_with('<') && !body.starts_with("<nil>")) {
        return refusal.status.canonical_reason().unwrap_or("no reason given").to_owned();
    }
    body.chars().take(LONGEST).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classify(
        request: &Request,
        status: u16,
        body: &str,
        known_leader: Option<bool>,
        has_nomads_headers: bool,
    ) -> Error {
        let (address, status) = ("http://nomad", StatusCode::from_u16(status).unwrap());
        Error::from(Refusal { request, address, status, body, known_leader, has_nomads_headers, location: None })
    }

    #[test]
    fn a_500_is_a_verdict_only_from_nomad_and_never_says_that_a_read_found_nothing() {
        for (body, has_nomads_headers, is_read, variant) in [
            ("unknown error", false, false, "Server"),
            ("invalid response from upstream", false, true, "Server"),
            ("2 errors occurred:\n\t* Missing job ID", false, false, "Rejected"),
            ("rpc error: context deadline exceeded", true, false, "Server"),
            ("job not found", true, true, "Server"),
            ("job not found", false, false, "Server"),
            ("volume not found: data", true, true, "Server"),
            ("node pool \"gpu\" not found", false, false, "Server"),
        ] {
            let request = if is_read { Request::get(["jobs"]) } else { Request::delete(["jobs"]) };
            let error = classify(&request, 500, body, None, has_nomads_headers);
            assert!(format!("{error:?}").starts_with(variant), "{body}: {error:?}");
        }
    }

    #[test]
    fn each_reply_becomes_its_variant() {
        for (status, body, known_leader, variant, passing) in [
            (404, "job not found", Some(true), "NotFound", false),
            (404, "ACL policy not found", None, "NotFound", false),
            (404, "job not found", Some(false), "Busy", true),
            (404, "404 page not found", None, "Foreign", false),
            (404, "Not Found", None, "Foreign", false),
            (404, "<html>job not found</html>", None, "Foreign", false),
            (404, "", None, "Foreign", false),
            (403, "job not found", None, "Forbidden", false),
            (503, "job not found", None, "Server", true),
            (500, "namespace not found", None, "NotFound", false),
            (500, "node pool gpu not found", None, "NotFound", false),
            (400, "Cannot delete nonexistent tokens: 1234", None, "NotFound", false),
            (500, "namespace \"n\" using non-existent quota \"q\"", None, "Rejected", false),
            (500, "Enforcing job modify index 0: job already exists", None, "Conflict", false),
            (500, "rpc error: Enforcing job modify index 7: job does not exist", None, "Conflict", false),
            (500, "rpc error: volume not found: data", None, "NotFound", false),
            (500, "no such volume: 0c903229", None, "NotFound", false),
            (500, "could not place volume \"v\": no node meets constraints: 0 nodes", None, "Rejected", false),
            (
                500,
                "error creating volume \"1\" with plugin \"lvm\": exit status 1: i/o timeout",
                None,
                "Rejected",
                false,
            ),
            (500, "CSI.ControllerCreateVolume: rpc error: code = Internal desc = no luck", None, "Rejected", false),
            (500, "CSI.ControllerCreateVolume: rpc error: code = Unavailable desc = later", None, "Server", true),
            (500, "namespace \"n\" has variables associated with it in regions: [global]", None, "InUse", false),
            (500, "No cluster leader", None, "Busy", true),
            (429, "Your IP is issuing too many concurrent connections", None, "Busy", true),
            (500, "rpc error: stream closed", None, "Server", true),
            (500, "", None, "Server", true),
            (500, "something odd", None, "Server", true),
            (500, "1 error occurred:\n\t* Missing job task groups", None, "Rejected", false),
            (500, "cannot update job from type \"service\" to \"batch\"", None, "Rejected", false),
            (500, "job \"x\" is in nonexistent namespace \"n\"", None, "MissingParent", false),
            (500, "namespace \"n\" has non-terminal jobs in regions: [global]", None, "InUse", false),
            (500, "No path to region", None, "NoRegion", false),
            (501, "Nomad Enterprise only endpoint", None, "Enterprise", false),
            (400, "ACL support disabled", None, "AclsDisabled", false),
            (400, "Failed to parse job: input.hcl:1,1-2: Oops", None, "Rejected", false),
            (400, "Failed to parse job: input.hcl:1,1-2: Invalid value; port in use by x", None, "Rejected", false),
            (500, "Task group g validation failed: Port label a already in use by b", None, "Rejected", false),
            (500, "failed to resolve ACL token: acl token lookup failed: index error", None, "Forbidden", false),
            (500, "failed to resolve ACL token: No cluster leader", None, "Busy", true),
            (302, "", None, "Foreign", false),
        ] {
            let error = classify(&Request::delete(["jobs"]), status, body, known_leader, true);
            assert!(format!("{error:?}").starts_with(variant), "{status} {body}: {error:?}");
            assert_eq!(error.is_transient(), passing, "{status} {body}");
        }
    }
}
