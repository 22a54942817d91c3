//! The `service` block, and its health checks.

use super::{connect::CONNECT, workload::IDENTITY};
use crate::job::spec::shape::{
    Block, Kind, MapSyntax, duration, field, flag, integer, map, one, repeated, text, texts,
};

pub static SERVICE: Block = Block {
    name: "Service",
    about: "A `service` block: an entry in Consul's or Nomad's service registry.",
    fields: &[
        text("name", "The service's name. The default is made from the names of the job, the group and the task."),
        text("provider", "The registry: `consul` (the default) or `nomad`.").among("consul nomad"),
        text("cluster", "The Consul cluster's name in the agent's configuration. Defaults to `default`."),
        text("port", "The label of the port to advertise, or a number.").api("PortLabel"),
        text("address", "An address to advertise in place of the node's."),
        text(
            "addressMode",
            "Whose address to advertise: `auto` (the default), `host`, `driver`, `alloc` or `alloc_ipv6`.",
        )
        .among("auto host driver alloc alloc_ipv6"),
        text("task", "For a group's service, the task that it belongs to.").api("TaskName"),
        text("kind", "The kind of service in Consul, such as `api-gateway`."),
        texts("tags", "The service's tags."),
        texts("canaryTags", "The tags that a canary has in place of `tags`."),
        flag("enableTagOverride", "Lets others change the tags in Consul's catalog."),
        text(
            "onUpdate",
            "How checks count in a deployment: `require_healthy` (the default), `ignore_warnings` or `ignore`.",
        )
        .among("require_healthy ignore_warnings ignore"),
        map("meta", MapSyntax::Block, "Metadata for Consul."),
        map("canaryMeta", MapSyntax::Block, "The metadata that a canary has in place of `meta`."),
        map("taggedAddresses", MapSyntax::Block, "More addresses for Consul, under names such as `wan`."),
        one("weights", &WEIGHTS, "The service's weights in Consul's DNS."),
        one("identity", &IDENTITY, "The workload identity that registers the service in Consul."),
        repeated("checks", &CHECK, "Health checks."),
        one("checkRestart", &CHECK_RESTART, "When any of the checks restarts the task."),
        one("connect", &CONNECT, "Puts the service into Consul's service mesh."),
    ],
};

static WEIGHTS: Block = Block {
    name: "Weights",
    about: "The `weights` block of a service.",
    fields: &[
        integer("passing", "The weight while all checks pass. Defaults to 1."),
        integer("warning", "The weight while a check warns. Defaults to 1."),
    ],
};

static CHECK: Block = Block {
    name: "Check",
    about: "A `check` block: a health check of a service.",
    fields: &[
        text("name", "The check's name. The default is made from the service's."),
        text("type", "`http` or `tcp`, and with Consul also `grpc` or `script`.").among("http tcp grpc script"),
        text("port", "The label of the port to check, or a number. Defaults to the service's.").api("PortLabel"),
        text("addressMode", "Whose address to check: `host` (the default), `driver`, `alloc` or `alloc_ipv6`.")
            .among("host driver alloc alloc_ipv6"),
        text("protocol", "For an HTTP check, `http` (the default) or `https`.").among("http https"),
        text("method", "The method of an HTTP check. Defaults to `GET`."),
        text("path", "The path of an HTTP check."),
        text("body", "The body of an HTTP check's request."),
        text("command", "The program that a script check runs in the task."),
        texts("args", "The arguments of `command`."),
        text("task", "For a group's service, the task in which a script check runs.").api("TaskName"),
        text("grpcService", "The service that a gRPC check asks about."),
        flag("grpcUseTls", "Makes a gRPC check over TLS."),
        text("tlsServerName", "The name that the certificate must have."),
        flag("tlsSkipVerify", "Accepts any TLS certificate."),
        flag("expose", "Opens a path through the Connect sidecar for this check."),
        duration("interval", "The time between two checks."),
        duration("timeout", "How long one check may take."),
        text("initialStatus", "The status before the first result: `passing`, `warning` or `critical`.")
            .among("passing warning critical"),
        integer("successBeforePassing", "How many successes in a row make the check pass.").at_least(0),
        integer("failuresBeforeWarning", "How many failures in a row make the check warn.").at_least(0),
        integer("failuresBeforeCritical", "How many failures in a row make the check critical.").at_least(0),
        text("onUpdate", "How this check counts in a deployment. Defaults to the service's `onUpdate`.")
            .among("require_healthy ignore_warnings ignore"),
        text("notes", "A note for people, which Consul shows."),
        text("advertise", "Has no effect.").deprecated("Nomad discards this; remove it."),
        field("header", Kind::Map(&Kind::List(&Kind::Text), MapSyntax::Block), "The headers of an HTTP check."),
        one("checkRestart", &CHECK_RESTART, "When this check restarts the task."),
    ],
};

static CHECK_RESTART: Block = Block {
    name: "CheckRestart",
    about: "The `check_restart` block: restarts a task whose health check keeps failing.",
    fields: &[
        integer("limit", "How many failures in a row restart the task. With 0, none do.").at_least(0),
        duration("grace", "How long after a start failures don't count. Defaults to `1s`."),
        flag("ignoreWarnings", "Counts a warning as healthy."),
    ],
};
