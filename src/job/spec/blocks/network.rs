//! The `network` block.

use crate::job::spec::shape::{Block, Kind, MapSyntax, field, flag, integer, map, one, port, text, texts};

const UNUSED: &str = "Nomad chooses this itself; remove it.";

pub static NETWORK: Block = Block {
    name: "Network",
    about: "A `network` block: a network mode, and the ports to allocate.",
    fields: &[
        text("mode", "`host` (the default), `bridge`, `none` or `cni/<network>`."),
        text("hostname", "The host name inside the network namespace."),
        text("device", "A network device.").deprecated(UNUSED),
        text("cidr", "A range of addresses.").deprecated(UNUSED),
        text("ip", "An address.").deprecated(UNUSED),
        integer("mbits", "Bandwidth in Mbit/s.").deprecated("Nomad no longer schedules by bandwidth; remove it."),
        field("ports", Kind::Labelled(&PORT, "Label"), "The ports, by label.").api("DynamicPorts"),
        // Nomad's parser forgets its `reserved_ports` blocks when there is also a `port`.
        field("reservedPorts", Kind::Labelled(&PORT, "Label"), "Static ports, by label.")
            .hcl("port")
            .deprecated("Use `ports` with `static`."),
        one("dns", &DNS, "The resolver's settings. By default the tasks use the node's."),
        one("cni", &CNI, "Settings for CNI plugins."),
    ],
};

static PORT: Block = Block {
    name: "Port",
    about: "A `port` block. An empty one asks for any free port.",
    fields: &[
        port("static", "The port on the node. By default Nomad picks a free one.").api("Value"),
        integer("to", "The port inside the network namespace or the container.").within(-1, 65_535),
        text("hostNetwork", "The node's host network to take the address from."),
        flag("ignoreCollision", "Allows a node where the static port is taken, for programs that share it."),
    ],
};

static DNS: Block = Block {
    name: "Dns",
    about: "The `dns` block: the content of the tasks' `resolv.conf`.",
    fields: &[
        texts("servers", "The addresses of the name servers."),
        texts("searches", "The domains to search."),
        texts("options", "Options for the resolver, such as `ndots:2`."),
    ],
};

static CNI: Block = Block {
    name: "Cni",
    about: "The `cni` block of a network.",
    fields: &[map("args", MapSyntax::Attribute, "Values that the plugins get in `CNI_ARGS`.")],
};
