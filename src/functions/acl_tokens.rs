//! ACL tokens.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    lookup::{IdPrefix, require_uuid},
    shape::each,
};
use crate::{
    error::Result,
    nomad::Request,
    provider::{Answer, Context, Function, found},
    schema::from_nomad,
    units::{GoDuration, go_time, whole_seconds},
};

/// Looks up an ACL token, with its secret. If there is none with that accessor, the result has no properties.
///
/// In Go, call `LookupAclTokenOutput`: the plain form refuses a result that holds a secret.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetAclToken {
    /// The token's public ID, or `self` for the provider's own token.
    accessor_id: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    /// The value that authenticates requests.
    #[schemars(extend("secret" = true))]
    secret_id: String,
    /// The lifetime that the token was created with, or `0s`.
    #[serde(default)]
    expiration_ttl: GoDuration,
    #[serde(flatten)]
    details: Details,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Details {
    /// The token's name.
    name: String,
    /// `client` or `management`.
    r#type: String,
    /// Whether the token is valid in every region.
    global: bool,
    /// The names of the token's own policies.
    policies: Vec<String>,
    /// The token's roles.
    roles: Vec<RoleLink>,
    /// When the token was created, as in `2024-05-01 10:20:30.123456789 +0000 UTC`.
    create_time: String,
    /// When the token expires, in RFC 3339. Empty if it never does.
    expiration_time: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct RoleLink {
    /// The role's ID.
    id: String,
    /// The role's name.
    name: String,
}

impl Details {
    fn respell_times(&mut self) {
        self.create_time = go_time(&self.create_time);
        self.expiration_time = whole_seconds(&self.expiration_time);
    }
}

impl Function for GetAclToken {
    const TOKEN: &str = "nomad:index/getAclToken:getAclToken";
    type Output = Token;

    async fn call(&self, cx: &Context) -> Answer<Token> {
        if self.accessor_id != "self" {
            require_uuid("accessorId", &self.accessor_id)?;
        }
        let request = Request::get(["acl", "token", &self.accessor_id]).needs("management");
        let Some(token) = cx.nomad.find::<Value>(request).await? else { return Ok(None) };
        let mut token: Token = from_nomad(&token)?;
        token.details.respell_times();
        found(&self.accessor_id, token)
    }
}

/// Lists the ACL tokens, without their secrets.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetAclTokens {
    /// Keeps the tokens whose accessor ID starts with this.
    prefix: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    /// The tokens.
    acl_tokens: Vec<ListedToken>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListedToken {
    /// The token's public ID.
    accessor_id: String,
    #[serde(flatten)]
    details: Details,
}

impl Function for GetAclTokens {
    const TOKEN: &str = "nomad:index/getAclTokens:getAclTokens";
    type Output = Tokens;

    async fn call(&self, cx: &Context) -> Answer<Tokens> {
        let prefix = IdPrefix::new(self.prefix.as_deref())?;
        let mut listed = cx.nomad.list(prefix.narrow(Request::get(["acl", "tokens"]).needs("management"))).await?;
        prefix.retain(&mut listed, "AccessorID");
        let mut acl_tokens: Vec<ListedToken> = each(listed)?;
        acl_tokens.iter_mut().for_each(|token| token.details.respell_times());
        name_roles(cx, acl_tokens.iter_mut().flat_map(|token| &mut token.details.roles).collect()).await?;
        found("nomad-tokens", Tokens { acl_tokens })
    }
}

/// Nomad's list of tokens gives a role's ID alone.
async fn name_roles(cx: &Context, links: Vec<&mut RoleLink>) -> Result<()> {
    if links.is_empty() {
        return Ok(());
    }
    let roles: Vec<RoleLink> = each(cx.nomad.list(Request::get(["acl", "roles"])).await?)?;
    for link in links {
        if let Some(role) = roles.iter().find(|role| role.id == link.id) {
            link.name.clone_from(&role.name);
        }
    }
    Ok(())
}
