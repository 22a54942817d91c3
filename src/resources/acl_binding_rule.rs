//! `AclBindingRule`.

use std::{collections::HashSet, sync::Mutex};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::{Error, Result},
    nomad::{self, Request},
    provider::{
        Context, Diff, Drift, List, NoOutputs, Reference, Resource, State, Stored, WhenGone, Written, limits,
        operations::{create_in_turn, expect_uuid, fetch_state, ids_where},
    },
    schema::{document_over, from_nomad, to_nomad},
    sync::lock,
};

const SINCE: &str = "1.5";
const MANAGEMENT: &str = "management";

/// A binding rule, which gives rights to those who log in through an auth method.
///
/// Nomad can't move a rule to another method, nor turn it into a `management` rule, so these changes replace it.
/// Import it by its ID, which `nomad acl binding-rule list` shows.
///
/// ```yaml
/// resources:
///   builds:
///     type: nomad:AclAuthMethod
///     properties:
///       type: JWT
///       tokenLocality: local
///       maxTokenTtl: 10m
///       config:
///         jwksUrl: https://builds.example.com/keys
///         claimMappings:
///           ref: branch
///   mainBranch:
///     type: nomad:AclBindingRule
///     properties:
///       authMethod: ${builds.name}
///       selector: value.branch == "main"
///       bindType: policy
///       bindName: deployers
/// ```
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AclBindingRule {
    /// What the rule is for.
    #[serde(default)]
    description: String,
    /// The name of the auth method whose logins the rule applies to.
    auth_method: String,
    /// An expression over the login's mapped claims. The rule applies to every login when this is left out.
    #[serde(default)]
    selector: String,
    /// What a login gets: a `role`, a `policy`, or a `management` token.
    #[schemars(extend("choices" = ["role", "policy", "management"]))]
    bind_type: String,
    /// The name of the role or the policy, which may hold claims such as `${value.team}`. Not for `management`.
    #[serde(default)]
    bind_name: String,
}

impl Resource for AclBindingRule {
    const TOKEN: &str = "nomad:index/aclBindingRule:AclBindingRule";
    const NOUN: &str = "ACL binding rule";
    const GLOBAL: bool = true;
    const DRIFT: Option<Drift> = Some(Drift::by_id(List::new(&["acl", "binding-rules"], "ID"), WhenGone::Replace));
    type Outputs = NoOutputs;

    fn validate(&self) -> Result<()> {
        match (self.bind_type == MANAGEMENT, self.bind_name.is_empty()) {
            (true, false) => Err(Error::new("a `management` rule takes no `bindName`").hint("remove `bindName`")),
            (false, true) => Err(Error::new("`bindName` is missing").hint("name the role or the policy to grant")),
            _ => limits::at_most(256, "description", &self.description),
        }
    }

    /// A name with a claim in it is only known at a login.
    fn references(&self) -> Vec<Reference<'_>> {
        let granted = if self.bind_type == "role" { Reference::role_named } else { Reference::policy };
        let granted = (!self.bind_name.contains("${")).then(|| granted(&self.bind_name));
        granted.into_iter().chain([Reference::auth_method(&self.auth_method)]).collect()
    }

    fn refine(&self, _: &Context, _: &Stored<Self>, diff: &mut Diff) {
        if diff.touches("authMethod") {
            diff.replace("authMethod");
        }
        // Nomad takes an empty name in an update to mean the old one, and then refuses it.
        if diff.touches("bindType") && self.bind_type == MANAGEMENT {
            diff.replace("bindType");
        }
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>, live: Option<&Value>) -> Result<Written<Self>> {
        let Some(Stored { id, .. }) = stored else {
            return self.create(cx).await.map(Written::Id);
        };
        let mut rule = document_over(self, live);
        rule.insert("ID".into(), id.as_str().into());
        cx.nomad.send(Request::put(["acl", "binding-rule", id], &rule).needs("management")).await?;
        Ok(Written::Id(id.clone()))
    }

    async fn read(cx: &Context, id: &str, _: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        expect_uuid(id, "nomad acl binding-rule list")?;
        fetch_state(cx, id, get(id)).await
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        Ok(cx.nomad.remove(Request::delete(["acl", "binding-rule", &stored.id]).needs("management")).await?)
    }
}

impl AclBindingRule {
    async fn create(&self, cx: &Context) -> Result<String> {
        let document = to_nomad(self);
        let _turn = cx.run.take_turn(&format!("binding rule {}", serde_json::Value::from(document.clone()))).await;
        let all = || async {
            Ok::<_, nomad::Error>(Mutex::new(ids_where(cx, list(), "ID", |_: &Self| true).await?.into_iter().collect()))
        };
        let accounted = cx.run.known_binding_rules.get_or_try_init(all).await?;

        let request = Request::put(["acl", "binding-rule"], &document).needs("management");
        let id = create_in_turn(cx, request, "/ID", || self.newcomers(cx, accounted)).await?;
        lock(accounted).insert(id.clone());
        Ok(id)
    }

    /// The rules that equal this one, and that nothing accounts for.
    async fn newcomers(&self, cx: &Context, accounted: &Mutex<HashSet<String>>) -> Result<Vec<String>, nomad::Error> {
        // The list has no more of a rule than this.
        let is_alike = |other: &Self| other.auth_method == self.auth_method && other.description == self.description;
        let mut equal = Vec::new();
        for id in ids_where(cx, list(), "ID", is_alike).await? {
            if !lock(accounted).contains(&id)
                && let Some(live) = cx.nomad.find(get(&id)).await?
                && from_nomad::<Self>(&live)? == *self
            {
                equal.push(id);
            }
        }
        Ok(equal)
    }
}

fn list() -> Request {
    Request::get(["acl", "binding-rules"]).needs("management").since(SINCE)
}

fn get(id: &str) -> Request {
    Request::get(["acl", "binding-rule", id]).needs("management").since(SINCE)
}
