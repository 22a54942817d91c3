//! The `gateway` block of a Connect service.

use crate::job::spec::shape::{
    Block, MapSyntax, duration, flag, free, integer, labelled, map, one, repeated, text, texts,
};

pub static GATEWAY: Block = Block {
    name: "Gateway",
    about: "The `gateway` block. It has one of `ingress`, `terminating` and `mesh`.",
    fields: &[
        one("proxy", &PROXY, "Envoy's settings."),
        one("ingress", &INGRESS, "Lets traffic from outside into the mesh."),
        one("terminating", &TERMINATING, "Lets traffic from the mesh out to other services."),
        free("mesh", "Give an empty object to carry traffic between datacenters."),
    ],
};

static PROXY: Block = Block {
    name: "GatewayProxy",
    about: "The `proxy` block of a gateway.",
    fields: &[
        duration("connectTimeout", "How long a connection to an upstream may take. Defaults to `5s`."),
        flag("envoyGatewayBindTaggedAddresses", "Also listens on the service's tagged addresses."),
        flag("envoyGatewayNoDefaultBind", "Doesn't listen on the service's own address."),
        text("envoyDnsDiscoveryType", "How Envoy resolves host names: `LOGICAL_DNS` or `STRICT_DNS`.")
            .among("LOGICAL_DNS STRICT_DNS"),
        labelled("envoyGatewayBindAddresses", &BIND_ADDRESS, "More addresses to listen on, by name.")
            .hcl("envoy_gateway_bind_addresses"),
        free("config", "Settings that Consul passes on to Envoy, under Consul's own names."),
    ],
};

static BIND_ADDRESS: Block = Block {
    name: "BindAddress",
    about: "An `envoy_gateway_bind_addresses` block.",
    fields: &[
        text("address", "The address to listen on."),
        integer("port", "The port to listen on.").within(-1, 65_535),
    ],
};

static INGRESS: Block = Block {
    name: "Ingress",
    about: "The `ingress` block of a gateway.",
    fields: &[
        one("tls", &TLS, "TLS for every listener."),
        repeated("listeners", &LISTENER, "The ports that the gateway takes traffic on."),
    ],
};

static LISTENER: Block = Block {
    name: "Listener",
    about: "A `listener` block of an ingress gateway.",
    fields: &[
        integer("port", "The port to listen on.").within(1, 65_535),
        text("protocol", "`tcp` (the default), `http`, `http2` or `grpc`.").among("tcp http http2 grpc"),
        repeated("services", &INGRESS_SERVICE, "The services behind the port. A TCP listener has one."),
    ],
};

static INGRESS_SERVICE: Block = Block {
    name: "IngressService",
    about: "A `service` block of a listener.",
    fields: &[
        text("name", "The service's name, or `*` for all."),
        texts("hosts", "The host names whose requests go to the service."),
        integer("maxConnections", "The most connections that the gateway opens to the service.")
            .within(0, u32::MAX as i64),
        integer("maxPendingRequests", "The most requests that may wait for a connection.").within(0, u32::MAX as i64),
        integer("maxConcurrentRequests", "The most requests that may be under way at once.").within(0, u32::MAX as i64),
        one("tls", &TLS, "TLS for this service."),
        one("requestHeaders", &HEADERS, "Changes to the headers of requests."),
        one("responseHeaders", &HEADERS, "Changes to the headers of responses."),
    ],
};

static TLS: Block = Block {
    name: "GatewayTls",
    about: "A `tls` block of an ingress gateway.",
    fields: &[
        flag("enabled", "Serves TLS with a certificate from the mesh's authority."),
        text("tlsMinVersion", "The oldest version to accept, such as `TLSv1_2`."),
        text("tlsMaxVersion", "The newest version to accept."),
        texts("cipherSuites", "The cipher suites to accept, up to TLS 1.2."),
        one("sds", &SDS, "Takes the certificate from a secret discovery service."),
    ],
};

static SDS: Block = Block {
    name: "Sds",
    about: "The `sds` block: where Envoy fetches a certificate.",
    fields: &[
        text("clusterName", "The Envoy cluster that serves certificates."),
        text("certResource", "The certificate's name there."),
    ],
};

static HEADERS: Block = Block {
    name: "HeaderModifiers",
    about: "A `request_headers` or `response_headers` block.",
    fields: &[
        texts("remove", "The headers to take out."),
        map("add", MapSyntax::Block, "Headers to add beside any of the same name."),
        map("set", MapSyntax::Block, "Headers that replace any of the same name."),
    ],
};

static TERMINATING: Block = Block {
    name: "Terminating",
    about: "The `terminating` block of a gateway.",
    fields: &[repeated("services", &LINKED_SERVICE, "The services outside the mesh that the gateway leads to.")],
};

static LINKED_SERVICE: Block = Block {
    name: "LinkedService",
    about: "A `service` block of a terminating gateway.",
    fields: &[
        text("name", "The service's name, or `*` for all."),
        text("caFile", "The path of the authority's certificate that the service is verified with."),
        text("certFile", "The path of the certificate that the gateway presents."),
        text("keyFile", "The path of that certificate's key."),
        text("sni", "The server name to ask for in the TLS handshake."),
    ],
};
