//! One object's mention of another. Nomad takes many that name nothing, and a token then has no rights.

use serde::de::IgnoredAny;

use super::{Context, Identity, run::Stage};
use crate::nomad::{DEFAULT_NAMESPACE, Request};

pub struct Reference<'a> {
    /// As the type that manages such objects has it.
    noun: &'static str,
    /// What comes between `/v1/` and the name.
    route: &'static [&'static str],
    name: &'a str,
}

impl<'a> Reference<'a> {
    pub fn policy(name: &'a str) -> Self {
        Self { noun: "ACL policy", route: &["acl", "policy"], name }
    }

    pub fn role(id: &'a str) -> Self {
        Self { noun: "ACL role", route: &["acl", "role"], name: id }
    }

    pub fn role_named(name: &'a str) -> Self {
        Self { noun: "ACL role", route: &["acl", "role", "name"], name }
    }

    pub fn auth_method(name: &'a str) -> Self {
        Self { noun: "ACL auth method", route: &["acl", "auth-method"], name }
    }

    /// Every cluster has the default one.
    pub fn namespace(name: &'a str) -> Self {
        Self { noun: "namespace", route: &["namespace"], name: if name == DEFAULT_NAMESPACE { "" } else { name } }
    }

    pub fn node_pool(name: &'a str) -> Self {
        Self { noun: "node pool", route: &["node", "pool"], name }
    }

    pub fn quota(name: &'a str) -> Self {
        Self { noun: "quota", route: &["quota"], name }
    }

    /// Warns if Nomad says that there is no such object, and this run has not come to one. An empty name is unset or
    /// unknown.
    pub(super) async fn warn_if_missing(&self, cx: &Context, subject: &str) {
        let Self { noun, route, name } = *self;
        let request = Request::get(route.iter().copied().chain([name]));
        if !name.is_empty() && !self.is_declared(cx) && matches!(cx.nomad.find::<IgnoredAny>(request).await, Ok(None)) {
            cx.warn(format_args!(
                "{subject} names the {noun} `{name}`, which doesn't exist\n\nhint: check the spelling. If this program \
                 creates it, take the name from that resource's output, so that it is created first"
            ));
        }
    }

    fn is_declared(&self, cx: &Context) -> bool {
        let is_it = |it: &Identity| it.noun == self.noun && [self.name, Identity::UNKNOWN].contains(&it.name.as_str());
        let is_declared = |stage: &Stage| matches!(stage, Stage::New(it) | Stage::Unmade(it) | Stage::Outdated(it) | Stage::Current(it) if is_it(it));
        cx.run.records().values().any(|record| record.stage.as_ref().is_some_and(is_declared))
    }
}
