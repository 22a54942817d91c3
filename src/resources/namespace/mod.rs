//! `Namespace`.

mod removal;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::{Error, Result},
    job::apply,
    nomad::{DEFAULT_NAMESPACE, Request},
    property::Object,
    provider::{
        Context, Diff, Drift, List, NoOutputs, Reference, Resource, State, Stored, Written, limits,
        operations::fetch_state,
    },
    schema::{document_over, from_nomad},
};

/// A namespace, which keeps one team's jobs, variables and volumes apart from another's.
///
/// The namespace `default` can't be deleted. Deleting a resource that manages it resets it instead. Deleting any
/// other waits up to two minutes for the tasks of stopped jobs to exit, and names whatever else is still in it.
/// Import it by its name.
///
/// ```yaml
/// resources:
///   shop:
///     type: nomad:Namespace
///     properties:
///       name: shop
///       description: The web shop
///       meta:
///         owner: storefront
/// ```
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Namespace {
    /// The namespace's name. Made up from the resource's name when left out.
    #[schemars(extend("autoName" = true, "replace" = true))]
    name: String,
    /// What the namespace is for.
    #[serde(default)]
    description: String,
    /// The quota specification that limits the namespace. Needs Nomad Enterprise.
    #[serde(default)]
    quota: String,
    /// Labels of your own.
    #[serde(default)]
    meta: BTreeMap<String, String>,
    /// The task drivers and network modes that jobs here may use.
    capabilities: Option<Capabilities>,
    /// The node pools that jobs here may use. Needs Nomad Enterprise.
    #[schemars(extend("computed" = true, "nomad" = "NodePoolConfiguration", "since" = "1.6"))]
    node_pool_config: Option<PoolAccess>,
    /// The Vault clusters that jobs here may use. Needs Nomad Enterprise.
    #[schemars(extend("computed" = true, "nomad" = "VaultConfiguration", "since" = "1.7"))]
    vault_config: Option<Access>,
    /// The Consul clusters that jobs here may use. Needs Nomad Enterprise.
    #[schemars(extend("computed" = true, "nomad" = "ConsulConfiguration", "since" = "1.7"))]
    consul_config: Option<Access>,
    /// Claims that Nomad adds to every workload identity in the namespace. A program that never had this input leaves them as they are.
    #[schemars(extend("computed" = true, "since" = "2.0.3"))]
    required_extra_claims: Option<BTreeMap<String, String>>,
    /// Claims that an `identity` may ask for in its `extra_claims`. A program that never had this input leaves them as they are.
    #[schemars(extend("computed" = true, "since" = "2.0.3"))]
    optional_extra_claims: Option<BTreeMap<String, String>>,
    /// Set by an import, until the first run stores the program's own inputs.
    #[serde(rename = "__imported")]
    #[schemars(extend("writeOnly" = true))]
    imported: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    /// The only task drivers allowed. All are when this is empty.
    enabled_task_drivers: Option<Vec<String>>,
    /// Task drivers that are refused.
    disabled_task_drivers: Option<Vec<String>>,
    /// The only network modes allowed. All are when this is empty.
    #[schemars(extend("since" = "1.8.4"))]
    enabled_network_modes: Option<Vec<String>>,
    /// Network modes that are refused.
    #[schemars(extend("since" = "1.8.4"))]
    disabled_network_modes: Option<Vec<String>>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct PoolAccess {
    /// The node pool of a job that names none.
    #[schemars(extend("computed" = true))]
    default: Option<String>,
    #[serde(flatten)]
    lists: Lists,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Access {
    /// The cluster of a job that names none.
    #[serde(default = "default_cluster")]
    default: String,
    #[serde(flatten)]
    lists: Lists,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Lists {
    /// The only names allowed besides the default; `*` is a wildcard. Can't be used with `denieds`.
    #[schemars(extend("nomad" = "Allowed"))]
    alloweds: Option<BTreeSet<String>>,
    /// Names that are refused; `*` is a wildcard. Can't be used with `alloweds`.
    #[schemars(extend("nomad" = "Denied"))]
    denieds: Option<BTreeSet<String>>,
}

fn default_cluster() -> String {
    "default".into()
}

impl Resource for Namespace {
    const TOKEN: &str = "nomad:index/namespace:Namespace";
    const NOUN: &str = "namespace";
    const GLOBAL: bool = true;
    const DRIFT: Option<Drift> = Some(Drift::by_name(List::new(&["namespaces"], "Name")));
    type Outputs = NoOutputs;

    fn key(&self) -> Option<&str> {
        Some(&self.name)
    }

    fn validate(&self) -> Result<()> {
        let mut all = self.owned_blocks().into_iter().filter_map(|(_, lists)| lists);
        if all.any(|lists| lists.alloweds.is_some() && lists.denieds.is_some()) {
            return Err(Error::new("`alloweds` and `denieds` can't be used together").hint("remove one of them"));
        }
        limits::named(&self.name, "-", &self.description)
    }

    fn references(&self) -> Vec<Reference<'_>> {
        let pool = self.node_pool_config.as_ref().and_then(|pools| pools.default.as_deref());
        vec![Reference::quota(&self.quota), Reference::node_pool(pool.unwrap_or_default())]
    }

    /// A block that the program never had is the server's business, but one that it drops is cleared.
    fn refine(&self, _: &Context, stored: &Stored<Self>, diff: &mut Diff) {
        for ((key, before), (_, now)) in stored.declared.owned_blocks().into_iter().zip(self.owned_blocks()) {
            // An empty `alloweds` allows only the default, and none at all allows everything.
            let restricts = |lists: &Lists| lists.alloweds.is_some();
            if before.is_some() && before.map(restricts) != now.map(restricts) {
                diff.update(key);
            }
        }
        for ((key, before), (_, now)) in stored.declared.owns_claims().into_iter().zip(self.owns_claims()) {
            if before && !now {
                diff.update(key);
            }
        }
    }

    fn is_vacant(live: &State<Self>) -> bool {
        live.id == DEFAULT_NAMESPACE
    }

    async fn write(&self, cx: &Context, stored: Option<&Stored<Self>>, live: Option<&Value>) -> Result<Written<Self>> {
        let mut wanted = self.clone();
        if let Some(live) = live.map(from_nomad::<Self>).transpose()? {
            let declared = stored.map_or(self, |stored| &stored.declared);
            let [pools, vault, consul] = declared.owned_blocks().map(|(_, block)| block.is_none());
            let [required, optional] = declared.owns_claims().map(|(_, is_owned)| !is_owned);
            wanted.required_extra_claims =
                wanted.required_extra_claims.or(live.required_extra_claims.filter(|_| required));
            wanted.optional_extra_claims =
                wanted.optional_extra_claims.or(live.optional_extra_claims.filter(|_| optional));
            wanted.node_pool_config = wanted.node_pool_config.or(live.node_pool_config.filter(|_| pools));
            wanted.vault_config = wanted.vault_config.or(live.vault_config.filter(|_| vault));
            wanted.consul_config = wanted.consul_config.or(live.consul_config.filter(|_| consul));
        }
        wanted.put(cx, live).await?;
        Ok(Written::Id(wanted.name))
    }

    async fn read(cx: &Context, id: &str, stored: Option<&Stored<Self>>) -> Result<Option<State<Self>>> {
        let mut found: Option<State<Self>> = fetch_state(cx, id, get(id)).await?;
        if let Some(state) = &mut found {
            state.inputs.imported = stored.is_none().then_some(true);
        }
        Ok(found)
    }

    async fn delete(cx: &Context, stored: &Stored<Self>) -> Result<()> {
        if stored.id == DEFAULT_NAMESPACE {
            let live = cx.nomad.find::<Value>(get(&stored.id)).await?;
            let description = "Default shared namespace".into();
            return Self { name: stored.id.clone(), description, ..Self::default() }.put(cx, live.as_ref()).await;
        }
        // Nomad won't delete a namespace that has a quota.
        if !stored.inputs.quota.is_empty()
            && let Some(live) = cx.nomad.find(get(&stored.id)).await?
        {
            clear_quota(cx, live).await?;
        }
        apply::purge_lingering(&cx.nomad, &stored.id).await?;
        removal::remove(cx, &stored.id).await
    }
}

impl Namespace {
    /// The three blocks, each if the program has it. What an import found is not the program's.
    fn owned_blocks(&self) -> [(&'static str, Option<&Lists>); 3] {
        [
            ("nodePoolConfig", self.node_pool_config.as_ref().map(|access| &access.lists)),
            ("vaultConfig", self.vault_config.as_ref().map(|access| &access.lists)),
            ("consulConfig", self.consul_config.as_ref().map(|access| &access.lists)),
        ]
        .map(|(key, lists)| (key, lists.filter(|_| self.imported.is_none())))
    }

    /// Whether the program gives each kind of claim. The official SDKs can't, so others must be able to set them.
    fn owns_claims(&self) -> [(&'static str, bool); 2] {
        [("requiredExtraClaims", &self.required_extra_claims), ("optionalExtraClaims", &self.optional_extra_claims)]
            .map(|(key, claims)| (key, claims.is_some() && self.imported.is_none()))
    }

    async fn put(&self, cx: &Context, live: Option<&Value>) -> Result<()> {
        cx.nomad.send(Request::put(["namespace"], &document_over(self, live)).needs("management")).await?;
        Ok(())
    }
}

/// Writes a namespace's document back as it is, but for its quota.
pub(super) async fn clear_quota(cx: &Context, mut namespace: Object) -> Result<()> {
    namespace.remove("Quota");
    cx.nomad.send(Request::put(["namespace"], &namespace).needs("management")).await?;
    Ok(())
}

fn get(name: &str) -> Request {
    Request::get(["namespace", name])
}
