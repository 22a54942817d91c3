//! Nomad's own service registry. Services that are registered in Consul are not in it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shape::{each, rewrite};
use crate::{
    job::model::tree::Tree,
    nomad::{Request, default_namespace},
    provider::{Answer, Context, Function, found},
};

/// Finds where the instances of a service listen. It knows the services with `provider = "nomad"`, and not Consul's.
///
/// A canary is registered with the service's `canary_tags` until it is promoted.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetService {
    /// The service's name.
    service_name: String,
    /// The namespace to look in.
    #[serde(default = "default_namespace")]
    namespace: String,
    /// Keeps the registrations that match this expression in Nomad's filter language, such as `"canary" in Tags`.
    filter: Option<String>,
    /// Picks some of the registrations, as `COUNT|KEY`. The same key picks the same ones each time.
    choose: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Registrations {
    /// One entry for each running instance, healthy or not. It is empty if nothing has registered the service.
    registrations: Vec<Registration>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Registration {
    /// The registration's ID.
    id: String,
    /// The IP address or host name that the instance listens on.
    address: String,
    /// The port that it listens on.
    port: u32,
    /// The instance's tags.
    tags: Vec<String>,
    /// The job's ID.
    job_id: String,
    /// The job's namespace.
    namespace: String,
    /// The ID of the allocation that runs the instance.
    alloc_id: String,
    /// The ID of the allocation's node.
    node_id: String,
    /// The datacenter of that node.
    datacenter: String,
    /// The Raft index of the registration's creation.
    create_index: u64,
    /// The Raft index of its last change.
    modify_index: u64,
}

impl Function for GetService {
    const TOKEN: &str = "nomad:index/getService:getService";
    type Output = Registrations;

    async fn call(&self, cx: &Context) -> Answer<Registrations> {
        let request = Request::get(["service", &self.service_name])
            .namespace(&self.namespace)
            .query_opt("filter", self.filter.as_deref())
            .query_opt("choose", self.choose.as_deref())
            .needs("read-job");
        let registrations = each(cx.nomad.list(request).await?)?;
        found(format!("{}@{}", self.service_name, self.namespace), Registrations { registrations })
    }
}

/// Lists the services that have a running instance. It knows those with `provider = "nomad"`, and not Consul's.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetServices {
    /// The namespace to look in, or `*` for all.
    #[serde(default = "default_namespace")]
    namespace: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Services {
    /// The services, sorted by namespace and name.
    services: Vec<Service>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
struct Service {
    /// The service's namespace.
    namespace: String,
    /// The service's name.
    #[schemars(extend("nomad" = "ServiceName"))]
    name: String,
    /// The tags that any of its instances has, sorted.
    tags: Vec<String>,
}

impl Function for GetServices {
    const TOKEN: &str = "nomad:index/getServices:getServices";
    type Output = Services;

    async fn call(&self, cx: &Context) -> Answer<Services> {
        let request = Request::get(["services"]).namespace(&self.namespace).needs("read-job");
        let mut listed = Vec::new();
        for namespace in cx.nomad.list::<Value>(request).await? {
            for mut service in namespace.get("Services").and_then(Value::as_array).cloned().unwrap_or_default() {
                rewrite(&mut service, "Namespace", |_| namespace.text("Namespace").into());
                listed.push(service);
            }
        }
        // Nomad lists names and tags in no fixed order, which would show as a change wherever they are used.
        let mut services: Vec<Service> = each(listed)?;
        services.iter_mut().for_each(|service| service.tags.sort());
        services.sort();
        found(&self.namespace, Services { services })
    }
}
