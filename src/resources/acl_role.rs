//! `AclRole`.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::{Error, Result},
    nomad::{self, Request},
    provider::{
        Context, Drift, Identity, List, NoOutputs, Objection, Reference, Resource, Scope, State, Stored, WhenGone,
        Written, limits,
        operations::{create_once, expect_uuid, fetch_state},
    },
    schema::{document_over, from_nomad, to_nomad},
};

const SINCE: &str = "1.4";

/// An ACL role: a group of policies that tokens refer to as one.
///
/// Import it by its ID, which `nomad acl role list` shows.
///
/// ```yaml
/// resources:
///   readNodes:
///     type: nomad:AclPolicy
///     properties:
///       rulesHcl: node { policy = "read" }
///   onCall:
///     type: nomad:AclRole
///     properties:
///       name: on-call
///       policies:
///         - name: ${readNodes.name}
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct AclRole {
    /// The role's name, which no other role may have. Made up from the resource's name when left out.
    #[schemars(extend("autoName" = true))]
    name: String,
    /// What the role is for.
    #[serde(default)]
    description: String,
    /// The policies that the role grants, in any order. They must exist.
    policies: BTreeSet<PolicyLink>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct PolicyLink {
    /// The policy's name.
    name: String,
}

impl Resource for AclRole {
    const TOKEN: &str = "nomad:index/aclRole:AclRole";
    const NOUN: &str = "ACL role";
    const GLOBAL: bool = true;
    const DRIFT: Option<Drift> = Some(Drift::by_id(List::new(&["acl", "roles"], "ID"), WhenGone::Replace));
    type Outputs = NoOutputs;

    fn key(&self) -> Option<&str> {
        Some(&self.name)
    }

    /// A role keeps its ID through a rename, and its name may pass to another.
    fn identity(id: &str, _: &Self, _: &NoOutputs) -> Identity {
        Identity { noun: Self::NOUN.into(), name: id.into(), namespace: None, scope: Scope::Federation }
    }

    fn validate(&self) -> Result<()> {
        if self.policies.is_empty() {
            return Err(Error::new("`policies` is empty").hint("give the role at least one policy"));
        }
        limits::named(&self.name, "-", &self.description)
    }

    fn references(&self) -> Vec<Reference<'_>> {
        self.policies.iter().map(|policy| Reference::policy(&policy.name)).collect()
    }

    async fn find(&self, cx: &Context) -> Result<Option<State<Self>>> {
        let Some((id, live)) = self.namesake(cx).await? else { return Ok(None) };
        Ok(Some(State::new(id, from_nomad(&live)?, NoOutputs {}).stamped(&live)))
    }

    /// The role that has the name may be renamed or deleted earlier in the same run.
    async fn preflight(
        &self,
        cx: &Context,
        _: Option<&Stored<Self>>,
        live: Option<&Value>,
    ) -> Result<Option<Objection>> {
        if live.is_none_or(|live| live.get("Name").is_some_and(|name| *name == *self.name)) {
            return Ok(None);
        }
        let taken =
            |(id, _)| Error::new("another role has that name").hint(format_args!("rename or delete role `{id}`"));
        Ok(self.namesake(cx).await?.map(taken).map(Objection::MayFail))
    }

    async fn write(&self, cx: &Context, _: Option<&Stored<Self>>, live: Option<&Value>) -> Result<Written<Self>> {
        let Some(id) = live.and_then(|live| live.get("ID")?.as_str()) else {
            let request = Request::put(["acl", "role"], &to_nomad(self)).needs("management");
            let lookalikes = || async { Ok(self.namesake(cx).await?.map(|(id, _)| id).into_iter().collect()) };
            return create_once(cx, request, "/ID", &format!("role {}", self.name), lookalikes).await.map(Written::Id);
        };
        let mut role = document_over(self, live);
        role.insert("ID".into(), id.into());
        cx.nomad.send(Request::put(["acl", "role", id], &role).needs("management")).await?;
        Ok(Written::Id(id.into()))
    }

    async fn read(cx: &Context, id: &str, _: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        expect_uuid(id, "nomad acl role list")?;
        fetch_state(cx, id, Request::get(["acl", "role", id]).needs("management").since(SINCE)).await
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        Ok(cx.nomad.remove(Request::delete(["acl", "role", &stored.id]).needs("management")).await?)
    }
}

impl AclRole {
    /// The ID and the document of the role that has this one's name.
    async fn namesake(&self, cx: &Context) -> Result<Option<(String, Value)>, nomad::Error> {
        let request = Request::get(["acl", "role", "name", &self.name]).needs("management").since(SINCE);
        let live = cx.nomad.find::<Value>(request).await?;
        Ok(live.and_then(|live| Some((live.get("ID")?.as_str()?.to_owned(), live))))
    }
}
