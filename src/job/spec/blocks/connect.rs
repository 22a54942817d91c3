//! The `connect` block, and a service's sidecar.

use super::{
    gateway::GATEWAY,
    workload::{IDENTITY, LOGS, RESOURCES, VOLUME_MOUNT},
};
use crate::job::spec::shape::{
    Block, Kind, MapSyntax, duration, field, flag, free, map, one, port, repeated, text, texts,
};

pub static CONNECT: Block = Block {
    name: "Connect",
    about: "The `connect` block: a service's part in Consul's service mesh.",
    fields: &[
        flag("native", "Says that the task speaks the mesh's protocol itself, with no proxy."),
        one("sidecarService", &SIDECAR_SERVICE, "Runs an Envoy proxy beside the service. It may be empty."),
        one("gateway", &GATEWAY, "Makes the service a gateway."),
        one("sidecarTask", &SIDECAR_TASK, "Changes the task that Nomad adds for the proxy or the gateway."),
    ],
};

static SIDECAR_SERVICE: Block = Block {
    name: "SidecarService",
    about: "The `sidecar_service` block: the proxy's entry in Consul.",
    fields: &[
        text("port", "The label of the port that the proxy listens on. By default Nomad adds one."),
        texts("tags", "The proxy's tags."),
        flag("disableDefaultTcpCheck", "Leaves out the TCP check of the proxy."),
        map("meta", MapSyntax::Block, "The proxy's metadata."),
        one("proxy", &PROXY, "Where the proxy sends traffic."),
    ],
};

static SIDECAR_TASK: Block = Block {
    name: "SidecarTask",
    about: "The `sidecar_task` block: settings that are laid over Nomad's Envoy task.",
    fields: &[
        text("name", "The task's name."),
        text("driver", "The task driver."),
        text("user", "The user to run as."),
        duration("killTimeout", "How long the task has to stop before it is killed."),
        text("killSignal", "The signal that asks the task to stop."),
        duration("shutdownDelay", "How long to wait before stopping the task."),
        free("config", "The driver's settings, under the driver's own names."),
        map("env", MapSyntax::Block, "Environment variables."),
        map("meta", MapSyntax::Block, "Metadata."),
        one("resources", &RESOURCES, "The processor time and memory to reserve."),
        one("logs", &LOGS, "How the task's output is kept.").api("LogConfig"),
        repeated("volumeMounts", &VOLUME_MOUNT, "Where to mount the group's volumes."),
        repeated("identities", &IDENTITY, "Workload identities."),
    ],
};

static PROXY: Block = Block {
    name: "Proxy",
    about: "The `proxy` block of a sidecar.",
    fields: &[
        text("localServiceAddress", "The address at which the proxy reaches the service. Defaults to `127.0.0.1`."),
        port("localServicePort", "The port at which the proxy reaches the service. Defaults to the service's."),
        repeated("upstreams", &UPSTREAM, "The services that the tasks reach through the proxy.").hcl("upstreams"),
        one("expose", &EXPOSE, "Paths that can be reached from outside the mesh."),
        one(
            "transparentProxy",
            &TRANSPARENT_PROXY,
            "Sends all the group's traffic through the proxy. It may be empty.",
        ),
        free("config", "Settings that Consul passes on to Envoy, under Consul's own names."),
    ],
};

static UPSTREAM: Block = Block {
    name: "Upstream",
    about: "An `upstreams` block: another service in the mesh, and where it appears locally.",
    fields: &[
        text("destinationName", "The name of the service."),
        text("destinationNamespace", "Its Consul namespace."),
        text("destinationPartition", "Its admin partition."),
        text("destinationPeer", "The peered cluster that it is in."),
        text("destinationType", "Whether the name is that of a `service` (the default) or a `prepared_query`.")
            .among("service prepared_query"),
        text("datacenter", "Its Consul datacenter."),
        text("localBindAddress", "The local address to listen on. Defaults to `127.0.0.1`."),
        port("localBindPort", "The local port to listen on."),
        text("localBindSocketPath", "A Unix socket to listen on, in place of a port."),
        text("localBindSocketMode", "The socket's mode, in octal."),
        one("meshGateway", &MESH_GATEWAY, "Which mesh gateway the traffic goes through."),
        free("config", "Settings that Consul passes on to Envoy, under Consul's own names."),
    ],
};

static MESH_GATEWAY: Block = Block {
    name: "MeshGateway",
    about: "The `mesh_gateway` block of an upstream.",
    fields: &[text("mode", "`local`, `remote` or `none`. By default Consul's configuration decides.")
        .among("local remote none")],
};

static EXPOSE: Block = Block {
    name: "Expose",
    about: "The `expose` block of a proxy.",
    fields: &[repeated("paths", &EXPOSED_PATH, "The paths to let through without the mesh's TLS.")],
};

static EXPOSED_PATH: Block = Block {
    name: "ExposePath",
    about: "A `path` block: one path that the proxy lets through.",
    fields: &[
        text("path", "The HTTP or gRPC path."),
        text("protocol", "`http` or `http2`.").among("http http2"),
        port("localPathPort", "The port on which the service answers it."),
        text("listenerPort", "The label of the port on which the proxy offers it."),
    ],
};

static TRANSPARENT_PROXY: Block = Block {
    name: "TransparentProxy",
    about: "The `transparent_proxy` block: which traffic is redirected to the proxy.",
    fields: &[
        text("uid", "The ID of the user that Envoy runs as."),
        port("outboundPort", "The port on which Envoy takes outbound traffic."),
        texts("excludeInboundPorts", "Ports, by label or number, whose inbound traffic goes around the proxy."),
        field("excludeOutboundPorts", Kind::List(&Kind::PORT), "Ports to which traffic goes around the proxy."),
        texts("excludeOutboundCidrs", "Address ranges to which traffic goes around the proxy."),
        texts("excludeUids", "The IDs of users whose traffic goes around the proxy."),
        flag("noDns", "Keeps Consul from being the group's name server."),
    ],
};
