//! `AclRole`.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::{Error, Result},
    nomad::{self, Request},
    provider::{
        Context, Drift, Identity, List, Namesake, NoOutputs, Resource, Scope, State, Stored, WhenGone, Written,
        operations::{create_once, expect_uuid, fetch_existing, fetch_state},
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
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    const DRIFT: Option<Drift> = Some(Drift {
        list: Some(List::new(&["acl", "roles"], "ID")),
        when_gone: WhenGone::Replace,
        namesake: Namesake::Impossible,
    });
    type Outputs = NoOutputs;

    fn key(&self) -> Option<&str> {
        Some(&self.name)
    }

    /// A role keeps its ID through a rename, and its name may pass to another.
    fn identity(id: &str, _: &Self, _: &NoOutputs) -> Identity {
        Identity { noun: Self::NOUN.into(), name: id.into(), namespace: None, scope: Scope::Federation }
    }

    async fn obstacle(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Option<Error> {
        let (id, role) = self.namesake(cx).await.ok()??;
        stored.map_or(role != *self, |stored| stored.id != id).then(|| name_taken(&id))
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Result<Written<Self>> {
        let Some(Stored { id, .. }) = stored else {
            return self.create(cx).await.map(Written::Id);
        };
        let mut role = document_over(self, Some(&fetch_existing(cx, get(id)).await?));
        role.insert("ID".into(), id.as_str().into());
        cx.nomad.send(Request::put(["acl", "role", id], &role).needs("management")).await?;
        Ok(Written::Id(id.clone()))
    }

    async fn read(cx: &Context, id: &str, _: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        expect_uuid(id, "nomad acl role list")?;
        fetch_state(cx, id, get(id)).await
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        Ok(cx.nomad.remove(Request::delete(["acl", "role", &stored.id]).needs("management")).await?)
    }
}

impl AclRole {
    /// Adopts a role that is this one in every way, as after a run that was killed.
    async fn create(&self, cx: &Context) -> Result<String> {
        match self.namesake(cx).await? {
            Some((id, role)) if role == *self => Ok(id),
            Some((id, _)) => Err(name_taken(&id)),
            None => {
                let request = Request::put(["acl", "role"], &to_nomad(self)).needs("management");
                let lookalikes = || async { Ok(self.namesake(cx).await?.map(|(id, _)| id).into_iter().collect()) };
                create_once(cx, request, "/ID", &format!("role {}", self.name), lookalikes).await
            }
        }
    }

    async fn namesake(&self, cx: &Context) -> Result<Option<(String, Self)>, nomad::Error> {
        let request = Request::get(["acl", "role", "name", &self.name]).needs("management").since(SINCE);
        let Some(live) = cx.nomad.find::<Value>(request).await? else {
            return Ok(None);
        };
        Ok(live.get("ID").and_then(Value::as_str).map(str::to_owned).zip(Some(from_nomad(&live)?)))
    }
}

fn name_taken(id: &str) -> Error {
    Error::new("another role has that name")
        .hint(format_args!("choose another name, or import that role by its ID, `{id}`"))
}

fn get(id: &str) -> Request {
    Request::get(["acl", "role", id]).needs("management").since(SINCE)
}
