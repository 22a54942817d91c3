//! `AclToken`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::{Error, Result},
    nomad::Request,
    provider::{
        Context, Diff, Drift, List, Reference, Resource, State, Stored, WhenGone, Written, limits,
        operations::{create_once, expect_uuid, fetch_state, ids_where},
    },
    schema::{document_over, to_nomad},
    units::{GoDuration, go_time, whole_seconds},
};

/// An ACL token, with which a person or a program calls Nomad's API.
///
/// An update keeps the token's secret and its time of expiry. Import it by its accessor ID.
///
/// ```yaml
/// resources:
///   deployJobs:
///     type: nomad:AclPolicy
///     properties:
///       rulesHcl: namespace "default" { policy = "write" }
///   pipeline:
///     type: nomad:AclToken
///     properties:
///       type: client
///       policies:
///         - ${deployJobs.name}
///       expirationTtl: 8h
/// outputs:
///   accessorId: ${pipeline.accessorId}
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AclToken {
    /// A label for people; it need not be unique. Made up from the resource's name when left out.
    #[schemars(extend("autoName" = true))]
    name: String,
    /// `client`, which has the rights of its policies and roles, or `management`, which has all rights.
    #[serde(rename = "type")]
    #[schemars(extend("choices" = ["client", "management"]))]
    kind: String,
    /// The names of a client token's policies, in any order.
    #[serde(default)]
    policies: BTreeSet<String>,
    /// A client token's roles, in any order.
    #[serde(default)]
    #[schemars(extend("since" = "1.4"))]
    roles: BTreeSet<RoleLink>,
    /// Whether the token works in every federated region, and not only in its own.
    #[serde(default)]
    #[schemars(extend("replace" = true))]
    global: bool,
    /// How long the token lives, such as `8h`. It never expires when this is left out or zero.
    #[serde(default)]
    #[schemars(extend("replace" = true, "since" = "1.4"))]
    expiration_ttl: GoDuration,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct RoleLink {
    /// The role's ID.
    id: String,
    /// The role's name, which Nomad fills in.
    #[schemars(extend("computed" = true))]
    name: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Issued {
    /// The token's public ID, which is safe to show.
    accessor_id: String,
    /// The token itself, as `NOMAD_TOKEN` takes it.
    #[schemars(extend("secret" = true, "deprecated" = "The official package means to drop this output. It is stored encrypted, so whoever can decrypt the stack has the token."))]
    secret_id: String,
    /// When the token was made, such as `2024-05-01 10:20:30.5 +0000 UTC`.
    create_time: String,
    /// When the token expires, such as `2024-05-01T18:20:30Z`. Empty if it never does.
    expiration_time: String,
}

impl Resource for AclToken {
    const TOKEN: &str = "nomad:index/aclToken:AclToken";
    const NOUN: &str = "ACL token";
    const GLOBAL: bool = true;
    const DRIFT: Option<Drift> = Some(Drift::by_id(
        List { is_long: true, ..List::new(&["acl", "tokens"], "AccessorID") },
        WhenGone::Warn { successor: "a token with a new secret", following: &["roles"] },
    ));
    type Outputs = Issued;

    fn validate(&self) -> Result<()> {
        let has_rights = !self.policies.is_empty() || !self.roles.is_empty();
        let (cause, hint) = match self.kind.as_str() {
            _ if self.role_ids().contains("") => ("one of `roles` has an empty `id`", "use the `id` of an `AclRole`"),
            _ if self.expiration_ttl.0 < 0 => {
                ("`expirationTtl` is negative", "leave it out for a token that never expires")
            }
            "client" if !has_rights => ("a `client` token has no `policies` and no `roles`", "give it at least one"),
            "management" if has_rights => ("a `management` token takes no `policies` or `roles`", "remove them"),
            _ => return limits::at_most(256, "name", &self.name),
        };
        Err(Error::new(cause).hint(hint))
    }

    fn references(&self) -> Vec<Reference<'_>> {
        let policies = self.policies.iter().map(|name| Reference::policy(name));
        policies.chain(self.role_ids().into_iter().map(Reference::role)).collect()
    }

    fn refine(&self, cx: &Context, stored: &Stored<Self>, diff: &mut Diff) {
        if !cx.is_unknown("roles") && self.role_ids() == stored.inputs.role_ids() {
            diff.dismiss("roles");
        }
    }

    async fn diff(&self, cx: &Context, stored: &Stored<Self>, diff: Diff) -> Result<Diff> {
        let expiry = &stored.outputs.expiration_time;
        if !cx.is_refresh && !diff.replaces() && expiry.parse().is_ok_and(|time: Timestamp| time <= Timestamp::now()) {
            cx.warn_once(format_args!(
                "ACL token {} expired at {expiry}, and Nomad refuses it\n\nhint: `pulumi up --replace` with its URN \
                 makes a token with a new secret",
                cx.name()
            ));
        }
        Ok(diff)
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>, live: Option<&Value>) -> Result<Written<Self>> {
        let Some(Stored { id, .. }) = stored else {
            return self.create(cx).await.map(Written::Id);
        };
        // This carries `ExpirationTime` over too. Without it, Nomad would take the token to never expire.
        let mut token = document_over(self, live);
        token.insert("AccessorID".into(), id.as_str().into());
        cx.nomad.send(Request::put(["acl", "token", id], &token).needs("management")).await?;
        Ok(Written::Id(id.clone()))
    }

    async fn read(cx: &Context, id: &str, _: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        expect_uuid(id, "nomad acl token list")?;
        let mut state = fetch_state::<Self>(cx, id, Request::get(["acl", "token", id]).needs("management")).await?;
        if let Some(State { outputs, .. }) = &mut state {
            outputs.create_time = go_time(&outputs.create_time);
            outputs.expiration_time = whole_seconds(&outputs.expiration_time);
        }
        Ok(state)
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        Ok(cx.nomad.remove(Request::delete(["acl", "token", &stored.id]).needs("management")).await?)
    }
}

impl AclToken {
    async fn create(&self, cx: &Context) -> Result<String> {
        // A cluster may have many thousands of tokens. The filter only shortens the list, so an odd name does without.
        let is_plain = self.name.chars().all(|letter| letter.is_ascii_alphanumeric() || " -_.".contains(letter));
        let filter = is_plain.then(|| format!("Name == \"{}\"", self.name));
        let list = Request::get(["acl", "tokens"]).query_opt("filter", filter.as_deref()).needs("management");
        let is_alike = |other: &Self| {
            (&other.name, &other.kind, &other.policies, other.global, other.role_ids())
                == (&self.name, &self.kind, &self.policies, self.global, self.role_ids())
        };
        let request = Request::put(["acl", "token"], &to_nomad(self)).needs("management");
        let lookalikes = || ids_where(cx, list.clone(), "AccessorID", is_alike);
        create_once(cx, request, "/AccessorID", &format!("token {}", self.name), lookalikes).await
    }

    fn role_ids(&self) -> BTreeSet<&str> {
        self.roles.iter().map(|role| role.id.as_str()).collect()
    }
}
