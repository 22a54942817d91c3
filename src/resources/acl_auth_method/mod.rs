//! `AclAuthMethod`.

mod config;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::config::Config;
use crate::{
    error::{Error, Result},
    nomad::Request,
    provider::{
        Context, Diff, Drift, List, NoOutputs, Objection, Resource, State, Stored, Written, limits,
        operations::fetch_state,
    },
    schema::{self, Record, document_over, from_nomad},
    units::GoDuration,
};

const SINCE: &str = "1.5";

/// An auth method, through which people and programs trade an OIDC login or a JWT for a Nomad token.
///
/// Nomad can't rename a method, so a new name replaces it. Import it by its name; Nomad doesn't give out the client
/// secret or the private key, so add those to the program.
///
/// ```yaml
/// resources:
///   builds:
///     type: nomad:AclAuthMethod
///     properties:
///       name: builds
///       type: JWT
///       tokenLocality: local
///       maxTokenTtl: 10m
///       config:
///         jwksUrl: https://builds.example.com/keys
///         boundAudiences: [nomad]
///         clockSkewLeeway: 1m
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AclAuthMethod {
    /// The method's name. Made up from the resource's name when left out.
    #[schemars(extend("autoName" = true))]
    name: String,
    /// `OIDC`, for people with a browser, or `JWT`, for programs that hold a signed token.
    #[serde(rename = "type")]
    #[schemars(extend("choices" = ["OIDC", "JWT"]))]
    kind: String,
    /// Whether a login's token is `local` to one region or `global`.
    #[schemars(extend("choices" = ["local", "global"]))]
    token_locality: String,
    /// How long a login's token lives, such as `1h`.
    max_token_ttl: GoDuration,
    /// The template for the name of a login's token, `${auth_method_type}-${auth_method_name}` when left out.
    #[serde(default = "default_name_format")]
    #[schemars(extend("since" = "1.7"))]
    token_name_format: String,
    /// Whether `nomad login` uses this method when it is given none. Only one method can be the default.
    #[serde(default)]
    default: bool,
    /// How logins are verified, and which of their claims binding rules can see.
    config: Config,
}

fn default_name_format() -> String {
    "${auth_method_type}-${auth_method_name}".into()
}

impl Resource for AclAuthMethod {
    const TOKEN: &str = "nomad:index/aclAuthMethod:AclAuthMethod";
    const NOUN: &str = "ACL auth method";
    const GLOBAL: bool = true;
    const DRIFT: Option<Drift> = Some(Drift::by_name(List::new(&["acl", "auth-methods"], "Name")));
    type Outputs = NoOutputs;

    fn key(&self) -> Option<&str> {
        Some(&self.name)
    }

    fn settle(&mut self) {
        self.config.settle();
    }

    fn validate(&self) -> Result<()> {
        limits::named(&self.name, "-", "").and(self.config.validate())
    }

    fn refine(&self, _: &Context, stored: &Stored<Self>, diff: &mut Diff) {
        if diff.touches("name") {
            diff.replace("name");
        }
        // Two defaults can't exist side by side.
        diff.delete_first |= self.default && stored.inputs.default;
    }

    async fn observe(&self, cx: &Context, stored: &Stored<Self>) -> Result<Option<State<Self>>> {
        let mut found = fetch_state::<Self>(cx, &stored.id, get(&stored.id)).await?;
        if let Some(state) = &mut found {
            state.inputs.config.restore_secrets(Some(&stored.inputs.config));
        }
        Ok(found)
    }

    /// An imported method may rely on a secret that the program was never given.
    async fn preflight(
        &self,
        cx: &Context,
        stored: Option<&Stored<Self>>,
        live: Option<&Value>,
    ) -> Result<Option<Objection>> {
        let may_rely =
            self.config.lacks_client_secret() && stored.is_none_or(|it| it.declared.config.lacks_client_secret());
        let Some(live) = live.filter(|_| may_rely && !cx.is_unknown("config")) else { return Ok(None) };
        Ok(from_nomad::<Self>(live)?.config.restore_secrets(None).contains(&"oidcClientSecret").then(|| {
            let cause = "a write would remove `config.oidcClientSecret`, which Nomad has and doesn't give out";
            Objection::Forbids(Error::new(cause).hint("add it to the program"))
        }))
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>, live: Option<&Value>) -> Result<Written<Self>> {
        let mut wanted = self.clone();
        stored.inspect(|stored| wanted.config.keep_choices(&stored.inputs.config));
        wanted.put(cx, live).await?;
        // Nomad skips a write that hashes like the method it has, as when a value moves from one list to the next.
        if wanted.is_outstanding(cx).await {
            let ttl = wanted.max_token_ttl.0;
            let nudged = |by: i64| Self { max_token_ttl: GoDuration(ttl.saturating_add(by)), ..wanted.clone() };
            if nudged(-1).put(cx, live).await.is_err() {
                nudged(1).put(cx, live).await?;
            }
            wanted.put(cx, live).await?;
        }
        Ok(Written::Id(wanted.name))
    }

    async fn read(cx: &Context, id: &str, stored: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        let Some(mut state) = fetch_state::<Self>(cx, id, get(id)).await? else {
            return Ok(None);
        };
        for secret in state.inputs.config.restore_secrets(stored.map(|stored| &stored.inputs.config)) {
            cx.warn(format_args!(
                "Nomad doesn't give out `config.{secret}`, and an update needs it\n\nhint: add it to the program"
            ));
        }
        Ok(Some(state))
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        Ok(cx.nomad.remove(Request::delete(["acl", "auth-method", &stored.id]).needs("management")).await?)
    }
}

impl AclAuthMethod {
    async fn put(&self, cx: &Context, live: Option<&Value>) -> Result<()> {
        cx.nomad
            .send(Request::put(["acl", "auth-method"], &document_over(self, live)).needs("management").since(SINCE))
            .await?;
        Ok(())
    }

    /// Whether Nomad has the method and it differs from this one. A read that fails is left to the read-back.
    async fn is_outstanding(&self, cx: &Context) -> bool {
        let Ok(Some(State { inputs: mut live, .. })) = fetch_state::<Self>(cx, &self.name, get(&self.name)).await
        else {
            return false;
        };
        live.config.restore_secrets(Some(&self.config));
        !schema::compare(&Record::of::<Self>(), &schema::encode(&live), &schema::encode(self)).is_empty()
    }
}

fn get(name: &str) -> Request {
    Request::get(["acl", "auth-method", name]).needs("management").since(SINCE)
}
