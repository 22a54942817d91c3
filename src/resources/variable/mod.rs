//! `Variable`.

mod api;
mod ownership;
mod readers;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{
    api::Live,
    ownership::{Ownership, Removed},
};
use crate::{
    error::{Error, Result},
    nomad::default_namespace,
    property::{Object, Path, Properties, Step},
    provider::{self, Context, Diff, Drift, List, Objection, Resource, State, Stored, Written, digest},
    schema::ChangeKind,
    units::is_zero,
};

type Items = BTreeMap<String, String>;

/// A variable: a small set of secrets at a path, which Nomad keeps encrypted and hands to tasks.
///
/// The program owns the items that it declares. An update keeps those that other tools have added, and any lock.
/// Deleting the resource removes its items, and the variable with the last of them. Import it as `<path>@<namespace>`.
///
/// The preview of a change names the tasks whose `template` reads the variable, among up to 200 jobs of its namespace.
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
    /// The Raft index of the variable's last change, which is not secret. Put it into a job's `restartTriggers` to roll the job when the variable changes.
    #[schemars(extend("volatile" = true))]
    modify_index: String,
    /// Digests of the keys in `itemsWo` when it was last written.
    #[serde(rename = "__writtenKeys")]
    #[schemars(extend("secret" = true, "volatile" = true))]
    written_keys: Option<BTreeSet<String>>,
    #[serde(rename = "__removedKeys")]
    #[schemars(extend("secret" = true, "volatile" = true))]
    removed_keys: Option<Removed>,
    /// Set by an import, until the first write.
    #[serde(rename = "__imported")]
    #[schemars(extend("volatile" = true))]
    imported: Option<bool>,
}

impl Resource for Variable {
    const TOKEN: &str = "nomad:index/variable:Variable";
    const NOUN: &str = "variable";
    const DRIFT: Option<Drift> =
        Some(Drift::by_name(List { query: &[("namespace", "*")], is_long: true, ..List::new(&["vars"], "Path") }));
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
        if self.namespace == "*" {
            return Err(Error::new("`namespace` is `*`, which is no namespace").hint("name the one that it belongs in"));
        }
        let items = if self.is_withheld() { Items::new() } else { self.wanted()? };
        if items.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > 64 * 1024 {
            return Err(Error::new("its keys and values come to more than 64 KiB, which is Nomad's limit")
                .hint("spread the items over several variables"));
        }
        Ok(())
    }

    async fn check(&self, cx: &Context, declared: Option<&Self>, _: &mut Properties) -> Result<()> {
        let is_written = declared.is_some_and(|declared| declared.items_wo_version == self.items_wo_version);
        if self.is_withheld() && !is_written && !cx.is_unknown("itemsWo") {
            self.wanted()?;
        }
        Ok(())
    }

    fn refine(&self, cx: &Context, stored: &Stored<Self>, diff: &mut Diff) {
        if !cx.is_unknown("path") && self.key() == stored.inputs.key() {
            diff.dismiss("path");
        }
        // After an import, the state has other tools' items too.
        let ownership = Ownership::of(Some(stored), stored.outputs.modify_index.parse().unwrap_or(u64::MAX));
        diff.changes.retain(|change| match change.path.0.as_slice() {
            [_, Step::Key(key)] if change.kind == ChangeKind::Delete => ownership.owns(key),
            _ => true,
        });
    }

    async fn observe(&self, cx: &Context, stored: &Stored<Self>) -> Result<Option<State<Self>>> {
        let Some(live) = api::fetch(cx, &stored.inputs).await? else { return Ok(None) };
        let ownership = Ownership::of(Some(stored), live.modify_index);
        let is_ours =
            |key: &str| ownership.owns(key) || self.items.as_ref().is_some_and(|items| items.contains_key(key));
        let mut state = stored.inputs.state(&stored.id, &live, is_ours, stored.outputs.clone());
        // No state has `itemsWo`, so this is a variable that the stack has not written, and its version proves nothing.
        if stored.inputs.items_wo.is_some() {
            let wanted = self.wanted()?;
            state
                .inputs
                .items_wo_version
                .take_if(|_| wanted.iter().any(|(key, value)| live.items.get(key) != Some(value)));
        }
        Ok(Some(state))
    }

    async fn find(&self, cx: &Context) -> Result<Option<State<Self>>> {
        self.observe(cx, &Stored::written(self.id(), self, Outputs::default())).await
    }

    /// A variable that serves only as a lock has no items.
    fn is_vacant(live: &State<Self>) -> bool {
        live.document.get("Items").is_none_or(is_zero)
    }

    async fn preflight(&self, cx: &Context, _: Option<&Stored<Self>>, _: Option<&Value>) -> Result<Option<Objection>> {
        let missing = || Error::new("`itemsWo` is missing").hint("set it, or take it out of `ignoreChanges`");
        Ok((self.is_withheld() && !cx.is_unknown("itemsWo") && !cx.is_unknown("items"))
            .then(missing)
            .map(Objection::Forbids))
    }

    async fn preview(&self, cx: &Context, stored: Option<&Stored<Self>>) -> Result<Object> {
        if let Some(stored) = stored {
            let is_unknown = ["items", "itemsWo", "itemsWoVersion"].iter().any(|input| cx.is_unknown(input));
            let is_written = |live: Live| {
                let ownership = Ownership::of(Some(stored), live.modify_index);
                self.wanted().is_ok_and(|items| self.merged(cx, &ownership, &live, &items) != live.items)
            };
            if is_unknown || api::fetch(cx, self).await.is_ok_and(|live| live.is_none_or(is_written)) {
                readers::warn(cx, self, "writing").await;
            }
        } else if let Some(replaced) = &cx.replaced {
            readers::warn(cx, &provider::load::<Self>(&replaced.entry)?.inputs, "replacing").await;
        }
        Ok(Object::new())
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>, live: Option<&Value>) -> Result<Written<Self>> {
        let (id, items) = (stored.map_or_else(|| self.id(), |stored| stored.id.clone()), self.wanted()?);
        let written_keys = self.items_wo_version.map(|_| items.keys().map(|key| digest(key)).collect());
        let mut outputs = Outputs { written_keys, ..Outputs::default() };
        let Some(live) = live.cloned().map(Live::parse).transpose()? else {
            api::await_namespace(cx, &self.namespace).await?;
            api::put(cx, self, &items, None).await?;
            return Ok(Written::IdAndOutputs(id, outputs));
        };
        let ownership = Ownership::of(stored, live.modify_index);
        let merged = self.merged(cx, &ownership, &live, &items);
        if merged != live.items {
            api::put(cx, self, &merged, Some(&live)).await?;
        }
        if ownership.is_forgotten() && merged.len() > items.len() {
            let kept: Vec<_> = merged.keys().filter(|key| !items.contains_key(*key)).map(String::as_str).collect();
            cx.warn(format_args!(
                "the state doesn't say which keys `itemsWo` had before, so these items stay: `{}`\n\nhint: remove those \
                 that nobody needs with `nomad var put`; from now on, a key that `itemsWo` drops is removed",
                kept.join("`, `")
            ));
        }
        let before = stored.and_then(|stored| stored.outputs.removed_keys.as_ref());
        outputs.removed_keys = ownership::removed(before, &live.items, live.modify_index, &merged);
        Ok(Written::IdAndOutputs(id, outputs))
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
        let kept = stored.map(|stored| stored.outputs.clone()).unwrap_or_default();
        let outputs = Outputs { imported: is_found.then_some(true), ..kept };
        let ownership = Ownership::of(stored, live.modify_index);
        Ok(Some(bare.state(id, &live, |key| is_found || ownership.owns(key), outputs)))
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        let variable = &stored.inputs;
        let Some(live) = api::fetch(cx, variable).await? else { return Ok(()) };
        let ownership = Ownership::of(Some(stored), live.modify_index);
        let object = Self::identity(&stored.id, variable, &stored.outputs);
        if ownership.is_forgotten() && live.may_have_gained_items() {
            cx.warn(format_args!(
                "{object} stays in place, since the state doesn't say which of its items `itemsWo` wrote\n\nhint: if no \
                 other tool keeps an item in it, remove it with `nomad var purge`"
            ));
            return Ok(());
        }
        let was_found =
            |key: &str| ownership::is_imported(stored) && variable.items.iter().any(|it| it.contains_key(key));
        let mut others = live.items.clone();
        others.retain(|key, _| !(ownership.owns(key) || ownership.is_forgotten() || was_found(key)));
        // The engine asks a provider nothing in the preview of a delete, so this is the first chance to say it.
        if others.len() < live.items.len() {
            readers::warn(cx, variable, "deleting").await;
        }
        if others.is_empty() {
            return api::delete(cx, variable, &live).await;
        }
        if others.len() < live.items.len() {
            api::put(cx, variable, &others, Some(&live)).await?;
        }
        let keys = Vec::from_iter(others.into_keys());
        cx.info(format_args!(
            "{object} stays in place, with the items that are not this stack's: `{}`",
            keys.join("`, `")
        ));
        Ok(())
    }
}

impl Variable {
    fn id(&self) -> String {
        format!("{}@{}", self.path, self.namespace)
    }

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

    /// What a write of `items` leaves in the variable.
    fn merged(&self, cx: &Context, ownership: &Ownership<'_>, live: &Live, items: &Items) -> Items {
        let is_ignored = |key: &str| self.items.is_some() && cx.ignored.covers(&Path(vec!["items".into(), key.into()]));
        ownership.merge(&live.items, items, is_ignored)
    }

    /// This variable with those live items whose keys are ours, or with none if they are write-only.
    fn state(&self, id: &str, live: &Live, is_ours: impl Fn(&str) -> bool, outputs: Outputs) -> State<Self> {
        let mut items = live.items.clone();
        items.retain(|key, _| self.items_wo_version.is_none() && is_ours(key));
        let inputs = Self { items: (!items.is_empty()).then_some(items), items_wo: None, ..self.clone() };
        let outputs = Outputs { modify_index: live.modify_index.to_string(), ..outputs };
        State::new(id, inputs, outputs).stamped(&live.document)
    }
}

fn validate_path(path: &str) -> Result<()> {
    if let ["nomad", below @ ..] = Vec::from_iter(path.split('/')).as_slice()
        && !matches!(below, ["jobs" | "sentinel", ..] | ["job-templates", _])
    {
        return Err(Error::new("`path` is under `nomad`, which Nomad keeps for itself")
            .hint("begin it with another word, or with `nomad/jobs`, `nomad/job-templates` or `nomad/sentinel`"));
    }
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|it| it.is_ascii_alphanumeric() || "-_~".contains(it));
    if path.len() <= 128 && path.split('/').all(is_word) {
        return Ok(());
    }
    Err(Error::new("`path` is not one that Nomad allows")
        .hint("use up to 128 letters, digits, `-`, `_` and `~`, with single slashes between them"))
}
