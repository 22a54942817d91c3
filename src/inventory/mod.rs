//! The objects in a cluster that a program could import, for `discover` and for the engine's List. It only reads.

mod kinds;
mod names;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::de::IgnoredAny;
use serde_json::Value;

pub use self::kinds::{KINDS, Kind};
use self::kinds::{List, Source};
use crate::{
    error::{Error, Result},
    job::model::tree::Tree,
    nomad::{self, Client, Request},
};

const REQUESTS_AT_ONCE: usize = 8;

/// Valid as an ID and as a name.
const NO_OBJECT: &str = "00000000-0000-0000-0000-000000000000";

pub struct Inventory {
    nomad: Client,
    namespaces: Vec<String>,
    /// Whether the token may lack rights. A list may then show an object that it can't read, or hide one in silence.
    is_restricted: bool,
}

/// How the user came to ask for a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asked {
    ForEverything,
    ByType,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    /// What an import takes.
    pub id: String,
    pub name: String,
}

#[derive(Default)]
pub struct Listing {
    /// In the order of their IDs.
    pub objects: Vec<Listed>,
    /// What the token could not list or read, each as a warning.
    pub gaps: Vec<String>,
    /// The objects that no token can read, each as a warning.
    pub left_out: Vec<String>,
    /// Why this cluster can have no such objects.
    pub unsupported: Option<&'static str>,
}

/// An entry of one of Nomad's lists.
struct Entry<'a> {
    listed: Listed,
    id: String,
    namespace: Option<&'a str>,
    is_kept: bool,
}

impl Inventory {
    /// Covers these namespaces, or with none or `*` all that the token can see.
    pub async fn open(nomad: Client, only: &[String]) -> Result<Self> {
        let visible = nomad.list::<Value>(Request::get(["namespaces"])).await;
        let visible = visible.map_err(|error| Error::from(error).during("list the namespaces"))?;
        let mut namespaces: Vec<_> = visible.iter().map(|namespace| namespace.text("Name").to_owned()).collect();
        if !only.is_empty() && !only.iter().any(|name| name == "*") {
            if let Some(missing) = only.iter().find(|name| !namespaces.contains(name)) {
                return Err(Error::new(format_args!("there is no namespace `{missing}` that the token can see"))
                    .hint("`nomad namespace list` shows those that it can"));
            }
            namespaces.retain(|name| only.contains(name));
        }
        let is_restricted = match nomad.json::<Value>(Request::get(["acl", "token", "self"])).await {
            Ok(token) => token.text("Type") != "management" && token.text("AccessorID") != "acls-disabled",
            Err(nomad::Error::AclsDisabled) => false,
            Err(error) if error.is_transient() => return Err(error.into()),
            Err(_) => true,
        };
        Ok(Self { nomad, namespaces, is_restricted })
    }

    /// What no listing can say for itself.
    pub fn caveat(&self) -> Option<String> {
        self.is_restricted.then(|| {
            format!(
                "the token is not a management token, and Nomad hides the namespaces that it has no rights in. Those \
                 listed here are: {}",
                if self.namespaces.is_empty() { "none".to_owned() } else { self.namespaces.join(", ") }
            )
        })
    }

    pub async fn list(&self, kind: &Kind, asked: Asked) -> Result<Listing> {
        let listing = match &kind.source {
            Source::List(list) => self.entries(kind, list).await,
            Source::SchedulerConfig => self.scheduler_config(kind, asked).await,
        };
        let unsupported = match listing {
            Ok(listing) => return Ok(listing),
            Err(nomad::Error::AclsDisabled) => "the cluster has ACLs turned off",
            Err(nomad::Error::Enterprise(_)) => "the cluster is not a licensed Nomad Enterprise",
            Err(error) => return Err(Error::from(error).during(format_args!("list the type {}", kind.name()))),
        };
        Ok(Listing { unsupported: Some(unsupported), ..Listing::default() })
    }

    async fn entries(&self, kind: &Kind, list: &List) -> Result<Listing, nomad::Error> {
        // A list of all namespaces at once would leave out in silence those that the token may not list.
        let places: Vec<Option<&str>> = if list.is_namespaced {
            self.namespaces.iter().map(|name| Some(name.as_str())).collect()
        } else {
            vec![None]
        };
        let pages = each(places.iter().map(|place| self.nomad.list::<Value>(list.all(*place))).collect()).await?;

        let (mut entries, mut refused) = (Vec::new(), Vec::new());
        for (&namespace, page) in places.iter().zip(pages) {
            refused.extend(page.is_none().then_some(namespace));
            entries.extend(page.iter().flatten().map(|entry| self.entry(kind, list, entry, namespace)));
        }
        // Before any are dropped, since the two types of host volume share one list and one prefix.
        names::tell_apart(entries.iter_mut().map(|entry| &mut entry.listed));
        entries.retain(|entry| entry.is_kept);
        // One object that can't be read fails the import of the whole file.
        let unreadable = entries.extract_if(.., |entry| !list.can_read(&entry.id));
        let left_out = unreadable.map(|entry| no_route(kind, &entry)).collect();

        if self.is_restricted {
            // Some lists hide objects in silence. Nomad does refuse a read, even of an object that doesn't exist.
            let probes = places.iter().map(|place| self.nomad.find::<IgnoredAny>(list.one(NO_OBJECT, *place)));
            let answers = each(probes.collect()).await?;
            refused.extend(places.iter().zip(answers).filter(|(_, answer)| answer.is_none()).map(|(place, _)| *place));

            let reads = entries.iter().map(|entry| self.nomad.find::<IgnoredAny>(list.one(&entry.id, entry.namespace)));
            let answers = each(reads.collect()).await?;
            for (entry, answer) in entries.iter_mut().zip(answers) {
                refused.extend(answer.is_none().then_some(entry.namespace));
                entry.is_kept = answer.flatten().is_some();
            }
        }
        let mut objects: Vec<_> = entries.into_iter().filter(|entry| entry.is_kept).map(|entry| entry.listed).collect();
        objects.sort_by(|a, b| a.id.cmp(&b.id));
        refused.sort_unstable();
        refused.dedup();
        let gaps = refused.into_iter().map(|namespace| gap(kind, namespace, list.needs)).collect();
        Ok(Listing { objects, gaps, left_out, unsupported: None })
    }

    fn entry<'a>(&self, kind: &Kind, list: &List, entry: &Value, namespace: Option<&'a str>) -> Entry<'a> {
        let [id, label] = list.fields.map(|field| entry.text(field));
        let listed = Listed {
            id: namespace.map_or_else(|| id.to_owned(), |namespace| format!("{id}@{namespace}")),
            name: names::readable(kind.prefix, label, namespace),
        };
        let is_covered = kind.name() != "Namespace" || self.namespaces.iter().any(|name| name == id);
        Entry { listed, id: id.to_owned(), namespace, is_kept: is_covered && (list.keeps)(entry) }
    }

    /// The configuration counts as built in until someone changes it.
    async fn scheduler_config(&self, kind: &Kind, asked: Asked) -> Result<Listing, nomad::Error> {
        let read = self.nomad.json::<Value>(Request::get(["operator", "scheduler", "configuration"]));
        let Some(reply) = unless_refused(read.await)? else {
            return Ok(Listing { gaps: vec![gap(kind, None, "`operator:read`")], ..Listing::default() });
        };
        let is_untouched =
            reply.pointer("/SchedulerConfig/CreateIndex") == reply.pointer("/SchedulerConfig/ModifyIndex");
        if is_untouched && asked == Asked::ForEverything {
            return Ok(Listing::default());
        }
        let id = format!("nomad-scheduler-configuration-{}", self.nomad.home_region().await?);
        Ok(Listing { objects: vec![Listed { id, name: kind.prefix.to_owned() }], ..Listing::default() })
    }
}

/// The answers in order, with `None` for each request that the token may not make.
async fn each<T>(requests: Vec<impl Future<Output = Result<T, nomad::Error>>>) -> Result<Vec<Option<T>>, nomad::Error> {
    stream::iter(requests).buffered(REQUESTS_AT_ONCE).map(unless_refused).try_collect().await
}

fn unless_refused<T>(answer: Result<T, nomad::Error>) -> Result<Option<T>, nomad::Error> {
    match answer {
        Err(nomad::Error::Forbidden { .. }) => Ok(None),
        other => other.map(Some),
    }
}

fn no_route(kind: &Kind, entry: &Entry<'_>) -> String {
    format!(
        "{} {:?} is left out: Nomad's API takes a part of that ID for a route, so it can't be read\n\nhint: to manage \
         it with Pulumi, register it under another ID",
        kind.name(),
        entry.listed.id
    )
}

fn gap(kind: &Kind, namespace: Option<&str>, needs: &str) -> String {
    let place = namespace.map(|name| format!(" in namespace `{name}`")).unwrap_or_default();
    format!("the token can't list or read every {}{place}, which takes {needs}", kind.name())
}
