//! What Nomad adds to a group for Consul Connect, apart from the proxy tasks.

use serde_json::{Map, Value, json};

use super::drop_appended;
use crate::job::model::defaults::SECOND;
use crate::job::model::tree::Tree;
use crate::units::is_zero;

/// What a service is in the mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Sidecar,
    Native,
    Ingress,
    Terminating,
    Mesh,
}

impl Role {
    pub const WITH_PROXY: [Self; 4] = [Self::Sidecar, Self::Ingress, Self::Terminating, Self::Mesh];

    pub fn of(service: &Value) -> Option<Self> {
        let (connect, gateway) = (service.at("Connect"), service.at("Connect").at("Gateway"));
        [
            (connect.has("SidecarService"), Self::Sidecar),
            (connect.flag("Native"), Self::Native),
            (gateway.has("Ingress"), Self::Ingress),
            (gateway.has("Terminating"), Self::Terminating),
            (gateway.has("Mesh"), Self::Mesh),
        ]
        .into_iter()
        .find_map(|(is, role)| is.then_some(role))
    }

    pub fn has_proxy(self) -> bool {
        Self::WITH_PROXY.contains(&self)
    }

    pub fn prefix(self) -> &'static str {
        match self {
            Self::Sidecar => "connect-proxy",
            Self::Native => "connect-native",
            Self::Ingress => "connect-ingress",
            Self::Terminating => "connect-terminating",
            Self::Mesh => "connect-mesh",
        }
    }

    /// The name of the task and of the port that Nomad adds for a service.
    pub fn label(self, service: &Value) -> String {
        format!("{}-{}", self.prefix(), service.text("Name"))
    }

    /// The `Kind` that ties a task to a service.
    pub fn task_kind(self, service: &Value) -> String {
        format!("{}:{}", self.prefix(), service.text("Name"))
    }
}

pub fn normalize(group: &mut Value) {
    let network = group.items("Networks").first().cloned().unwrap_or_default();
    let mut added_ports = Vec::new();
    for service in group.items_mut("Services") {
        let Some(role) = Role::of(service) else { continue };
        added_ports.extend(proxy_port(service, role));
        match role {
            Role::Sidecar => added_ports.extend(drop_exposed_checks(service, &network)),
            Role::Native => {}
            Role::Ingress | Role::Terminating | Role::Mesh => drop_gateway_defaults(service, role, &network),
        }
    }
    if let Some(network) = group.items_mut("Networks").first_mut() {
        drop_appended(network, "DynamicPorts", |port, _| {
            is_proxy_port(port) && added_ports.iter().any(|label| label == port.text("Label"))
        });
    }
    drop_native_kinds(group);
}

/// The label of the dynamic port that a service's proxy listens on.
fn proxy_port(service: &Value, role: Role) -> Option<String> {
    match (role, service.at("Connect").at("SidecarService").text("Port")) {
        (Role::Sidecar | Role::Terminating, "") => Some(role.label(service)),
        (Role::Sidecar, chosen) => Some(chosen.to_owned()),
        (Role::Mesh, _) => Some(format!("{}-lan", role.label(service))),
        _ => None,
    }
}

fn is_proxy_port(port: &Value) -> bool {
    port.int("To") == Some(-1)
        && port.text("HostNetwork") == "default"
        && is_zero(port.at("Value"))
        && is_zero(port.at("IgnoreCollision"))
}

/// An exposed check gets a path in the proxy, and a port if it names none. Returns the labels of those ports.
fn drop_exposed_checks(service: &mut Value, network: &Value) -> Vec<String> {
    let local_port = local_port(service.text("PortLabel"), network);
    let generated = format!("svc_{}_ck_", service.text("Name"));
    let (mut paths, mut ports) = (Vec::new(), Vec::new());
    for check in service.items_mut("Checks").iter_mut().filter(|check| check.flag("Expose")) {
        let label = check.text("PortLabel").to_owned();
        paths.push(json!({
            "Path": check.text("Path"), "Protocol": check.text("Protocol"),
            "LocalPathPort": local_port, "ListenerPort": label,
        }));
        let has_port = network.items("DynamicPorts").iter().any(|port| port.text("Label") == label);
        if has_port && label.strip_prefix(&generated).is_some_and(is_short_hash) {
            check.unset("PortLabel");
            ports.push(label);
        }
    }
    if let Some(expose) = service.pointer_mut("/Connect/SidecarService/Proxy/Expose") {
        drop_appended(expose, "Paths", |path, _| paths.contains(path));
    }
    ports
}

pub fn is_short_hash(text: &str) -> bool {
    text.len() == 6 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The number behind a service's port label, if it is a static port or itself a number.
fn local_port(label: &str, network: &Value) -> Option<i64> {
    let reserved = network.items("ReservedPorts").iter().find(|port| port.text("Label") == label);
    reserved.and_then(|port| port.int("Value")).or_else(|| label.parse().ok())
}

/// A gateway gets a timeout, and inside a network namespace it gets addresses to bind.
fn drop_gateway_defaults(service: &mut Value, role: Role, network: &Value) {
    if role == Role::Terminating {
        service.unset_if("PortLabel", role.label(service));
    }
    let gateway = service.slot("Connect").slot("Gateway");
    let addresses = bind_addresses(gateway, role);
    let proxy = gateway.slot("Proxy");
    proxy.fill("ConnectTimeout", 5 * SECOND);
    let isolated = network.text("Mode") == "bridge" || network.text("Mode").starts_with("cni/");
    if isolated
        && proxy.flag("EnvoyGatewayNoDefaultBind")
        && !proxy.flag("EnvoyGatewayBindTaggedAddresses")
        && proxy.at("EnvoyGatewayBindAddresses").as_object() == Some(&addresses)
    {
        proxy.unset("EnvoyGatewayNoDefaultBind");
        proxy.unset("EnvoyGatewayBindAddresses");
    }
}

fn bind_addresses(gateway: &Value, role: Role) -> Map<String, Value> {
    let bind = |name: &str, port: Option<i64>| (name.to_owned(), json!({"Address": "0.0.0.0", "Port": port}));
    match role {
        Role::Terminating => Map::from_iter([bind("default", Some(-1))]),
        Role::Mesh => Map::from_iter([bind("lan", Some(-1)), bind("wan", Some(-1))]),
        _ => (gateway.at("Ingress").items("Listeners").iter())
            .flat_map(|listener| listener.items("Services").iter().map(move |service| (listener, service)))
            .map(|(listener, service)| bind(service.text("Name"), listener.int("Port")))
            .collect(),
    }
}

/// The task behind a native service is marked as such.
fn drop_native_kinds(group: &mut Value) {
    let marks: Vec<(String, String)> = (group.items("Services").iter())
        .filter(|service| Role::of(service) == Some(Role::Native))
        .map(|service| (service.text("TaskName").to_owned(), Role::Native.task_kind(service)))
        .collect();
    for task in group.items_mut("Tasks") {
        if marks.iter().any(|(name, kind)| name == task.text("Name") && kind == task.text("Kind")) {
            task.unset("Kind");
        }
    }
}

pub fn is_proxy(task: &Value) -> bool {
    task.text("Kind")
        .split_once(':')
        .is_some_and(|(prefix, _)| Role::WITH_PROXY.iter().any(|role| role.prefix() == prefix))
}
