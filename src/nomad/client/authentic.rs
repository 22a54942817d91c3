//! Tells Nomad's own success from a gateway's. A gateway says "200 OK" too, for a request that it never passed on.

use std::collections::BTreeMap;

use reqwest::Method;
use serde::de::IgnoredAny;

use super::Request;

/// The routes on which Nomad sends no `X-Nomad-Index`. Nothing is written through them, and they give no object's state.
const UNINDEXED: [&[&str]; 6] = [
    &["v1", "agent"],
    &["v1", "client"],
    &["v1", "jobs", "parse"],
    &["v1", "regions"],
    &["v1", "status"],
    &["v1", "validate"],
];

/// What shows that a successful reply is not Nomad's, if anything does.
pub(super) fn sign_of_other_server(request: &Request, has_index: bool, body: &[u8]) -> Option<&'static str> {
    const NO_DOCUMENT: &str = "it reported success, but not with a document of Nomad's";
    const NO_INDEX: &str = "it reported success, but without the header `X-Nomad-Index`";
    let body = body.trim_ascii();
    let keys = || serde_json::from_slice::<BTreeMap<String, IgnoredAny>>(body).unwrap_or_default().into_keys();
    let first_key = body.strip_prefix(b"{").map(<[u8]>::trim_ascii_start);

    if request.is_under(&["v1", "client", "fs"]) {
        // A task's log may hold anything.
        None
    } else if body.starts_with(b"<") {
        Some("it sent a web page")
    } else if request.is_under(&[".well-known"]) {
        (!keys().any(|key| key == "keys")).then_some(NO_DOCUMENT)
    } else if UNINDEXED.iter().any(|route| request.is_under(route)) {
        None
    } else if has_index {
        // Nomad's documents have Go's field names, which start with a capital.
        match first_key {
            Some([b'"', initial, ..]) if !initial.is_ascii_uppercase() => Some(NO_DOCUMENT),
            Some(b"}") if request.method == Method::GET => Some(NO_DOCUMENT),
            _ => None,
        }
    } else if first_key.is_some() {
        // A document vouches for itself, behind a proxy that drops the header.
        (!keys().any(|key| key.ends_with("Index") && key.starts_with(char::is_uppercase))).then_some(NO_DOCUMENT)
    } else {
        let has_items = body.strip_prefix(b"[").is_some_and(|rest| rest.trim_ascii_start() != b"]");
        (!has_items || request.method != Method::GET).then_some(NO_INDEX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nomads_own_success_is_believed() {
        let (read, write) = (|| Request::get(["namespace", "n"]), || Request::delete(["namespace", "n"]));
        for (request, has_index, body, is_believed) in [
            (read(), true, r#"{"Name":"n"}"#, true),
            (read(), true, "null", true),
            (read(), true, "[]", true),
            (read(), true, r#" { "message": "ok" }"#, false),
            (read(), true, "{}", false),
            (read(), true, "<html>", false),
            (read(), false, r#"{"Name":"n","ModifyIndex":7}"#, true),
            (read(), false, r#"[{"Name":"n"}]"#, true),
            (read(), false, r#"{"Message":"ok"}"#, false),
            (read(), false, "[ ]", false),
            (read(), false, "null", false),
            (write(), true, "", true),
            (write(), true, "{}", true),
            (write(), true, r#"{"ok":true}"#, false),
            (write(), false, r#"{"EvalID":"e","JobModifyIndex":7}"#, true),
            (write(), false, "", false),
            (write(), false, "{}", false),
            (write(), false, "true", false),
            (Request::get(["regions"]), false, r#"["global"]"#, true),
            (Request::get(["client", "fs", "logs", "a"]), false, "<6> started", true),
            (Request::jwks(), false, r#"{"keys":[]}"#, true),
            (Request::jwks(), false, r#"{"message":"ok"}"#, false),
        ] {
            let sign = sign_of_other_server(&request, has_index, body.as_bytes());
            assert_eq!(sign.is_none(), is_believed, "{} {has_index} {body}: {sign:?}", request.method);
        }
    }
}
