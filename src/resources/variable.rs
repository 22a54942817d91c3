//! `Variable`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::document::check_and_set;
use crate::{
    error::{Error, Result},
    nomad::{self, DEFAULT_NAMESPACE, Request},
    property::Properties,
    provider::{Context, Diff, NoOutputs, Resource, State, Stored, Written},
};

type Items = BTreeMap<String, String>;

/// A variable: a small set of secrets at a path, which Nomad keeps encrypted and hands to tasks.
///
/// The program owns all of its items. A lock that someone holds on it stays as it is. Import it as `<path>@<namespace>`.
///
/// ```yaml
/// resources:
///   database:
///     type: nomad:Variable
///     properties:
///       path: nomad/jobs/shop
///       items:
///         user: shop
///         password: correct-horse
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Variable {
    /// Where the variable is: up to 128 letters, digits and `-_~/`. A job can read `nomad/jobs/<its ID>` with no policy.
    #[schemars(extend("replace" = true))]
    path: String,
    /// The variable's namespace, `default` when left out.
    #[serde(default = "default_namespace")]
    #[schemars(extend("replace" = true))]
    namespace: String,
    /// The keys and their values. Give this or `itemsWo`.
    #[schemars(extend("secret" = true))]
    items: Option<Items>,
    /// The keys and their values as a JSON object of strings, which stays out of the state. It is written only at first and when `itemsWoVersion` changes, and a refresh doesn't compare it.
    #[schemars(extend("secret" = true, "writeOnly" = true))]
    items_wo: Option<String>,
    /// A number from 1 up that goes with `itemsWo`. Change it to have `itemsWo` written again.
    items_wo_version: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Live {
    items: Option<Items>,
    modify_index: u64,
    /// Only a management token is shown it.
    lock: Option<Value>,
}

fn default_namespace() -> String {
    DEFAULT_NAMESPACE.into()
}

impl Resource for Variable {
    const TOKEN: &str = "nomad:index/variable:Variable";
    const NOUN: &str = "variable";
    type Outputs = NoOutputs;

    fn key(&self) -> Option<&str> {
        Some(self.bare_path())
    }

    fn namespace(&self) -> Option<&str> {
        Some(&self.namespace)
    }

    fn settle(&mut self) {
        self.items.take_if(|items| items.is_empty());
        self.items_wo_version.take_if(|version| *version == 0);
    }

    fn validate(&self) -> Result<()> {
        validate_path(self.bare_path())?;
        if self.is_withheld() { Ok(()) } else { self.wanted().map(drop) }
    }

    async fn check(&self, cx: &Context, declared: Option<&Self>, _: &mut Properties) -> Result<()> {
        let is_written = declared.is_some_and(|declared| declared.items_wo_version == self.items_wo_version);
        if self.is_withheld() && !is_written && !cx.is_unknown("itemsWo") {
            self.wanted()?;
        }
        Ok(())
    }

    async fn diff(&self, cx: &Context, stored: &Stored<Self>, mut diff: Diff) -> Result<Diff> {
        if !cx.is_unknown("path") && self.key() == stored.inputs.key() {
            diff.dismiss("path");
        }
        Ok(diff)
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Result<Written<Self>> {
        let items = self.wanted()?;
        check_and_set(cx, || self.try_write(cx, &items)).await?;
        Ok(Written::Id(stored.map_or_else(|| format!("{}@{}", self.path, self.namespace), |stored| stored.id.clone())))
    }

    async fn read(cx: &Context, id: &str, stored: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        let Some((path, namespace)) = id.rsplit_once('@').filter(|(path, space)| !path.is_empty() && !space.is_empty())
        else {
            return Err(
                Error::new("its ID must be `<path>@<namespace>`").hint("write it like `nomad/jobs/shop@default`")
            );
        };
        let items_wo_version = stored.and_then(|stored| stored.inputs.items_wo_version);
        let bare =
            Self { path: path.into(), namespace: namespace.into(), items: None, items_wo: None, items_wo_version };
        let Some(live) = bare.live(cx).await? else {
            return Ok(None);
        };
        let items = live.items.filter(|_| items_wo_version.is_none());
        Ok(Some(State::new(id, Self { items, ..bare }, NoOutputs {})))
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        let variable = &stored.inputs;
        let request = Request::delete(variable.route()).namespace(&variable.namespace).needs("variables:destroy");
        cx.nomad.remove(request).await.map_err(|error| match error {
            nomad::Error::Conflict => locked().hint("run again once the lock is released"),
            other => other.into(),
        })
    }
}

impl Variable {
    fn bare_path(&self) -> &str {
        self.path.trim_matches('/')
    }

    fn route(&self) -> impl Iterator<Item = &str> {
        ["var"].into_iter().chain(self.bare_path().split('/'))
    }

    /// `ignoreChanges` takes `itemsWo` away, since the state has no earlier value to put in its place.
    fn is_withheld(&self) -> bool {
        self.items.is_none() && self.items_wo.is_none() && self.items_wo_version.is_some()
    }

    /// The items to write. No error quotes them.
    fn wanted(&self) -> Result<Items> {
        match (&self.items, &self.items_wo, self.items_wo_version) {
            (Some(items), None, None) => Ok(items.clone()),
            (None, Some(text), Some(_)) => {
                serde_json::from_str(text).ok().filter(|items: &Items| !items.is_empty()).ok_or_else(|| {
                    Error::new("`itemsWo` must be a JSON object of strings, with at least one")
                        .hint(r#"write it like `{"port": "5432"}`"#)
                })
            }
            (None, Some(_), None) => {
                Err(Error::new("`itemsWo` needs `itemsWoVersion`").hint("set it to 1, and raise it with each change"))
            }
            (None, None, _) => Err(Error::new("a variable needs at least one item").hint("set `items` or `itemsWo`")),
            (Some(_), ..) => {
                Err(Error::new("`items` can't be used with `itemsWo` or `itemsWoVersion`")
                    .hint("remove one or the other"))
            }
        }
    }

    async fn live(&self, cx: &Context) -> Result<Option<Live>> {
        let request = Request::get(self.route()).namespace(&self.namespace).needs("variables:read").since("1.4");
        Ok(cx.nomad.find(request).await?)
    }

    async fn try_write(&self, cx: &Context, items: &Items) -> Result<()> {
        let put = |body| Request::put(self.route(), &body).namespace(&self.namespace).needs("variables:write");
        let live = self.live(cx).await?;
        let index = live.as_ref().map_or(0, |live| live.modify_index);
        let request = match live {
            Some(live) if live.items.as_ref() == Some(items) => return Ok(()),
            // A plain write would reset the lock's TTL, and its holder would lose it. Here the lock's ID is the check.
            Some(Live { lock: Some(lock), .. }) => {
                put(json!({ "Items": items, "Lock": lock })).query("lock-acquire", "").once()
            }
            _ => put(json!({ "Items": items })).query("cas", index),
        };
        match cx.nomad.send(request).await {
            Err(nomad::Error::Conflict) if self.live(cx).await?.is_some_and(|live| live.modify_index == index) => {
                Err(locked().hint("run again once the lock is released, or use a management token"))
            }
            outcome => Ok(outcome.map(drop)?),
        }
    }
}

fn locked() -> Error {
    Error::new("someone holds a lock on it")
}

/// Nomad alone knows which paths under `nomad/` it allows, since that grows from release to release.
fn validate_path(path: &str) -> Result<()> {
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|it| it.is_ascii_alphanumeric() || "-_~".contains(it));
    if path.len() <= 128 && path.split('/').all(is_word) {
        return Ok(());
    }
    Err(Error::new("`path` is not one that Nomad allows")
        .hint("use up to 128 letters, digits, `-`, `_` and `~`, with single slashes between them"))
}
