//! The engine's List: the objects of one type, as `discover` gives them, a page at a time.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Context, problems};
use crate::{
    error::{Error, Result},
    inventory::{Asked, Inventory, KINDS, Kind, Listed},
    property::{Object, Properties},
    schema::{self, Record},
};

pub struct ListCall {
    pub token: String,
    pub query: Properties,
    /// The most objects in all pages together, and in one. Zero is no limit.
    pub limit: usize,
    pub page_size: usize,
    /// The ID that the last page ended with. Unlike a position, it holds if objects come and go between pages.
    pub after: String,
}

#[derive(Default)]
pub struct Page {
    pub objects: Vec<Listed>,
    /// The `after` of the next page, if there is one.
    pub next: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Query {
    /// Lists this namespace alone, and not every one that the token can see.
    namespace: Option<String>,
}

static NAMESPACED: LazyLock<Record> = LazyLock::new(Record::of::<Query>);
static CLUSTER_WIDE: LazyLock<Record> = LazyLock::new(Record::default);

fn query_of(kind: &Kind) -> &'static Record {
    if kind.is_namespaced() { &NAMESPACED } else { &CLUSTER_WIDE }
}

/// Marks the resources that can be listed in the package schema, with the query that each takes.
pub(super) fn declare(package: &mut Value) {
    for kind in &KINDS {
        let inputs: Object = (query_of(kind).public())
            .map(|(name, field)| (name.to_owned(), json!({ "type": "string", "description": field.description })))
            .collect();
        if let Some(Value::Object(resource)) = package.get_mut("resources").and_then(|all| all.get_mut(kind.token)) {
            resource.insert("listInputs".into(), json!({ "type": "object", "properties": inputs }));
        }
    }
}

/// `None` if the query is not known yet.
pub(super) async fn run(cx: &Context, mut call: ListCall) -> Result<Option<Page>> {
    let kind = Kind::of(&call.token).ok_or_else(|| {
        Error::new(format_args!("`{}` can't be listed", call.token))
            .hint("name a resource type that stands for an object in Nomad, such as `nomad:index/job:Job`")
    })?;
    problems(schema::check(query_of(kind), &mut call.query))?;
    if !call.query.unknowns.is_empty() {
        return Ok(None);
    }
    let Query { namespace } = schema::decode(call.query.values.clone())?;
    let inventory = Inventory::open(cx.nomad.clone(), namespace.as_slice()).await?;
    let listing = inventory.list(kind, Asked::ByType).await?;
    if listing.objects.is_empty() && !listing.gaps.is_empty() {
        return Err(Error::new(listing.gaps.join("\n")).hint("set NOMAD_TOKEN or `nomad:secretId` to such a token"));
    }
    listing
        .gaps
        .into_iter()
        .chain(listing.left_out)
        .chain(inventory.caveat())
        .for_each(|warning| cx.warn_once(warning));
    Ok(Some(page(listing.objects, &call)))
}

/// `all` are in the order of their IDs.
fn page(all: Vec<Listed>, call: &ListCall) -> Page {
    let at_most = |count| if count == 0 { usize::MAX } else { count };
    let mut rest = all.into_iter().take(at_most(call.limit)).filter(|object| object.id > call.after);
    let objects: Vec<_> = rest.by_ref().take(at_most(call.page_size)).collect();
    let next = rest.next().and(objects.last()).map(|last| last.id.clone());
    Page { objects, next }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_add_up_to_the_limit() {
        let all = || ["a", "b", "c", "d", "e"].map(|id| Listed { id: id.into(), name: String::new() }).to_vec();
        for (limit, page_size, want) in
            [(0, 0, "abcde"), (0, 2, "ab cd e"), (4, 2, "ab cd"), (3, 9, "abc"), (9, 5, "abcde")]
        {
            let (mut pages, mut next) = (Vec::new(), Some(String::new()));
            while let Some(after) = next {
                let call = ListCall { token: String::new(), query: Properties::default(), limit, page_size, after };
                let page = page(all(), &call);
                pages.push(page.objects.into_iter().map(|object| object.id).collect::<String>());
                next = page.next;
            }
            assert_eq!(pages.join(" "), want, "limit {limit}, page size {page_size}");
        }
    }
}
