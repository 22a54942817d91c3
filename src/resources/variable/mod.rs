//! `Variable`.

mod api;
mod ownership;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::{api::Live, ownership::Ownership};
use crate::{
    error::{Error, Result},
    nomad::DEFAULT_NAMESPACE,
    property::{Path, Properties, Step},
    provider::{
        Context, Diff, Drift, List, Namesake, Resource, State, Stored, WhenGone, Written, digest,
        operations::check_and_set,
    },
    schema::ChangeKind,
};

type Items = BTreeMap<String, String>;

/// A variable: a small set of secrets at a path, which Nomad keeps encrypted and hands to tasks.
///
/// The program owns the items that it declares. An update keeps those that other tools have added, and any lock.
/// Deleting the resource deletes the whole variable. Import it as `<path>@<namespace>`.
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
    /// The keys and their values as a JSON object of strings, which stays out of the state. It is written only at first and when `itemsWoVersion` changes, and drift in it is not seen.
    #[schemars(extend("secret" = true, "writeOnly" = true))]
    items_wo: Option<String>,
    /// A number from 1 up that goes with `itemsWo`. Change it to have `itemsWo` written again.
    items_wo_version: Option<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Outputs {
    /// The Raft index of the variable's last change, which is not secret. Put it into a job's `meta` to restart the job when the variable changes.
    #[schemars(extend("volatile" = true))]
    modify_index: String,
    /// Digests of the keys in `itemsWo` when it was last written.
    #[serde(rename = "__writtenKeys")]
    #[schemars(extend("secret" = true, "volatile" = true))]
    written_keys: Option<BTreeSet<String>>,
    /// Set by an import, until the first write.
    #[serde(rename = "__imported")]
    #[schemars(extend("volatile" = true))]
    imported: Option<bool>,
}

fn default_namespace() -> String {
    DEFAULT_NAMESPACE.into()
}

impl Resource for Variable {
    const TOKEN: &str = "nomad:index/variable:Variable";
    const NOUN: &str = "variable";
    const DRIFT: Option<Drift> = Some(Drift {
        list: Some(List { query: &[("namespace", "*")], is_long: true, ..List::new(&["vars"], "Path") }),
        when_gone: WhenGone::Rewrite,
        namesake: Namesake::Spare("it is not the one that this stack made"),
    });
    type Outputs = Outputs;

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
        // After an import, the state has other tools' items too.
        let ownership = Ownership::of(Some(stored));
        diff.changes.retain(|change| match change.path.0.as_slice() {
            [_, Step::Key(key)] if change.kind == ChangeKind::Delete => ownership.owns(key),
            _ => true,
        });
        if diff.replaces()
            && ownership.is_known()
            && let Ok(Some(live)) = api::fetch(cx, &stored.inputs).await
            && let others = ownership.others(&live.items)
            && (1..live.items.len()).contains(&others.len())
        {
            cx.warn(format_args!(
                "the old variable will be deleted with items that the program doesn't declare: `{}`\n\nhint: to keep \
                 it, set `retainOnDelete` and run `pulumi up` before this change",
                others.join("`, `")
            ));
        }
        Ok(diff)
    }

    async fn observe(&self, cx: &Context, stored: &Stored<Self>) -> Result<Option<State<Self>>> {
        let ownership = Ownership::of(Some(stored));
        let is_ours =
            |key: &str| ownership.owns(key) || self.items.as_ref().is_some_and(|items| items.contains_key(key));
        let live = api::fetch(cx, &stored.inputs).await?;
        Ok(live.map(|live| stored.inputs.state(&stored.id, &live, is_ours, stored.outputs.clone())))
    }

    async fn obstacle(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Option<Error> {
        if self.is_withheld() {
            return Some(Error::new("`itemsWo` is missing").hint("set it, or take it out of `ignoreChanges`"));
        }
        let live = if stored.is_none() { api::fetch(cx, self).await.ok()?? } else { return None };
        refuse_takeover(cx, &live, &self.wanted().ok()?).err()
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Result<Written<Self>> {
        let items = self.wanted()?;
        check_and_set(cx, || self.try_write(cx, &items, stored)).await?;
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
        let Some(live) = api::fetch(cx, &bare).await? else {
            return Ok(None);
        };
        // An import and a `get` have no program to say which items are its own.
        let is_found =
            stored.is_none_or(|stored| ownership::is_imported(stored) || !(stored.is_checked || cx.is_refresh));
        let written_keys =
            stored.filter(|_| items_wo_version.is_some()).and_then(|stored| match stored.inputs.wanted() {
                Ok(just_written) => Some(just_written.keys().map(|key| digest(key)).collect()),
                Err(_) => stored.outputs.written_keys.clone(),
            });
        let outputs = Outputs { written_keys, imported: is_found.then_some(true), ..Outputs::default() };
        let ownership = Ownership::of(stored);
        Ok(Some(bare.state(id, &live, |key| is_found || ownership.owns(key), outputs)))
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        let variable = &stored.inputs;
        let Some(live) = api::fetch(cx, variable).await? else { return Ok(()) };
        let ownership = Ownership::of(Some(stored));
        let others = if ownership.is_known() { ownership.others(&live.items) } else { Vec::new() };
        if !others.is_empty() && others.len() == live.items.len() {
            let object = Self::identity(&stored.id, variable, &stored.outputs);
            cx.warn(format_args!("{object} stays in place, because none of its items is this stack's"));
            return Ok(());
        }
        api::delete(cx, variable).await?;
        if !others.is_empty() {
            cx.warn(format_args!(
                "items that the program didn't declare were deleted with it: `{}`",
                others.join("`, `")
            ));
        }
        Ok(())
    }
}

impl Variable {
    fn bare_path(&self) -> &str {
        self.path.trim_matches('/')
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

    /// This variable with those live items whose keys are ours, or with none if they are write-only.
    fn state(&self, id: &str, live: &Live, is_ours: impl Fn(&str) -> bool, outputs: Outputs) -> State<Self> {
        let mut items = live.items.clone();
        items.retain(|key, _| self.items_wo_version.is_none() && is_ours(key));
        let inputs = Self { items: (!items.is_empty()).then_some(items), items_wo: None, ..self.clone() };
        let outputs = Outputs { modify_index: live.modify_index.to_string(), ..outputs };
        State::new(id, inputs, outputs).stamped(&live.document)
    }

    async fn try_write(&self, cx: &Context, items: &Items, stored: Option<&Stored<Self>>) -> Result<()> {
        let Some(live) = api::fetch(cx, self).await? else {
            api::await_namespace(cx, &self.namespace).await?;
            return api::put(cx, self, items, None).await;
        };
        if stored.is_none() {
            refuse_takeover(cx, &live, items)?;
        }
        let ownership = Ownership::of(stored);
        let is_ignored = |key: &str| self.items.is_some() && cx.ignored.covers(&Path(vec!["items".into(), key.into()]));
        let merged = ownership.merge(&live.items, items, is_ignored);
        if merged != live.items {
            api::put(cx, self, &merged, Some(&live)).await?;
        }
        if matches!(ownership, Ownership::Forgotten) && merged.len() > items.len() {
            let kept: Vec<_> = merged.keys().filter(|key| !items.contains_key(*key)).map(String::as_str).collect();
            cx.warn(format_args!(
                "the state doesn't say which keys `itemsWo` had before, so these items stay: `{}`\n\nhint: remove those \
                 that nobody needs with `nomad var put`; from now on, a key that `itemsWo` drops is removed",
                kept.join("`, `")
            ));
        }
        Ok(())
    }
}

/// A Create adopts a variable that has the program's items already, as after a run that was killed.
fn refuse_takeover(cx: &Context, live: &Live, items: &Items) -> Result<()> {
    let is_equal = items.iter().all(|(key, value)| live.items.get(key) == Some(value));
    if is_equal || live.items.is_empty() || cx.options.adopt_existing == Some(true) {
        return Ok(());
    }
    Err(Error::new("a variable exists at that path, and its items differ from the program's").hint(
        "import it, or set `nomad:adoptExisting` to write the program's items into it; if the resource was renamed, give \
         it an alias",
    ))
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
