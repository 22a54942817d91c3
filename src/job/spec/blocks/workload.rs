//! The blocks that a task shares with its group, its job or a Connect sidecar.

use super::{
    network::NETWORK,
    placement::{AFFINITY, CONSTRAINT},
};
use crate::job::spec::shape::{
    Block, MapSyntax, duration, flag, free, integer, labelled, map, one, repeated, text, texts,
};

pub static RESOURCES: Block = Block {
    name: "Resources",
    about: "The `resources` block: what a task reserves on its node.",
    fields: &[
        integer("cpu", "Processor time, in MHz. Defaults to 100. Give this or `cores`.").at_least(0),
        integer("cores", "Whole cores for the task alone. Give this or `cpu`.").at_least(0),
        integer("memory", "Memory, in MB. Defaults to 300.").at_least(10).api("MemoryMB"),
        integer("memoryMax", "The most memory that the task may use if the node has it to spare, in MB.")
            .at_least(-1)
            .api("MemoryMaxMB"),
        integer("secrets", "The size of the task's `secrets/` directory, in MB.").at_least(0).api("SecretsMB"),
        integer("disk", "Has no effect.").api("DiskMB").deprecated("Use the group's `ephemeralDisk`."),
        integer("iops", "Has no effect.").deprecated("Nomad no longer schedules by IOPS; remove it."),
        labelled("devices", &DEVICE, "Devices, by a name such as `gpu` or `nvidia/gpu`."),
        one("numa", &NUMA, "Keeps the cores on one NUMA node. Needs Nomad Enterprise."),
        repeated("networks", &NETWORK, "The task's own ports.").deprecated("Use the group's `networks`."),
    ],
};

static DEVICE: Block = Block {
    name: "Device",
    about: "A `device` block: hardware that a task needs.",
    fields: &[
        integer("count", "How many. Defaults to 1.").at_least(0),
        repeated("constraints", &CONSTRAINT, "Conditions that a device must meet."),
        repeated("affinities", &AFFINITY, "Preferences among devices."),
    ],
};

static NUMA: Block = Block {
    name: "Numa",
    about: "The `numa` block of a task's resources.",
    fields: &[
        text("affinity", "How firmly the cores keep to one NUMA node: `none` (the default), `prefer` or `require`.")
            .among("none prefer require"),
        texts("devices", "The devices that must be on that NUMA node too."),
    ],
};

pub static RESTART: Block = Block {
    name: "Restart",
    about: "The `restart` block: when a task is restarted on its node. The defaults depend on the job's type.",
    fields: &[
        integer("attempts", "How many restarts are allowed within `interval`."),
        duration("interval", "The window in which attempts are counted."),
        duration("delay", "The wait before a restart. Defaults to `15s`."),
        text("mode", "After the last attempt: `fail` (the default), or `delay` until the next window.")
            .among("fail delay"),
        flag("renderTemplates", "Renders the templates again before each restart."),
    ],
};

pub static LOGS: Block = Block {
    name: "Logs",
    about: "The `logs` block: how a task's standard output and error are kept.",
    fields: &[
        integer("maxFiles", "How many files to keep for each stream. Defaults to 10.").at_least(1),
        integer("maxFileSize", "The size of each file, in MB. Defaults to 10.").at_least(1).api("MaxFileSizeMB"),
        flag("disabled", "Keeps no output."),
        flag("enabled", "Has no effect.").deprecated("Use `disabled`."),
    ],
};

pub static VOLUME_MOUNT: Block = Block {
    name: "VolumeMount",
    about: "A `volume_mount` block: puts one of the group's volumes into a task.",
    fields: &[
        text("volume", "The volume's name in the group's `volumes`."),
        text("destination", "The path in the task."),
        flag("readOnly", "Mounts the volume so that it can't be written."),
        text("propagationMode", "Who sees nested mounts: `private` (the default), `host-to-task` or `bidirectional`.")
            .among("private host-to-task bidirectional"),
        text("selinuxLabel", "The SELinux label of the mount: `z` or `Z`."),
    ],
};

pub static IDENTITY: Block = Block {
    name: "Identity",
    about: "An `identity` block: a token that Nomad signs for a task or a service.",
    fields: &[
        text("name", "The identity's name. Without one, this is the identity for Nomad's own API."),
        texts("aud", "The audiences that the token is for.").api("Audience"),
        duration("ttl", "How long a token is valid. By default it never expires."),
        flag("env", "Puts the token into the task's environment."),
        flag("file", "Writes the token into the task's `secrets/` directory."),
        text("filepath", "Another path to write the token to, in the task's directory."),
        text("changeMode", "What a new token does to the task: `noop` (the default), `restart` or `signal`.")
            .among("noop restart signal"),
        text("changeSignal", "The signal to send when `changeMode` is `signal`."),
        text("serviceName", "The service that the identity is for. Nomad sets this itself."),
        texts("extraClaims", "The names of the namespace's optional claims to add to the token.").since("2.0.3"),
    ],
};

pub static CONSUL: Block = Block {
    name: "Consul",
    about: "The `consul` block: which Consul serves a group or a task. An empty one asks for a Consul token.",
    fields: &[
        text("cluster", "The cluster's name in the agent's configuration. Defaults to `default`."),
        text("namespace", "The Consul namespace."),
        text("partition", "The admin partition that the node's Consul agent must be in."),
    ],
};

pub static VAULT: Block = Block {
    name: "Vault",
    about: "The `vault` block: gives a task a Vault token.",
    fields: &[
        text("role", "The Vault role to log in with. The default is the cluster's."),
        text("cluster", "The cluster's name in the agent's configuration. Defaults to `default`."),
        text("namespace", "The Vault namespace."),
        flag("env", "Whether the task gets `VAULT_TOKEN`. Defaults to `true`."),
        flag("disableFile", "Keeps the token out of the task's `secrets/` directory."),
        text("changeMode", "What a new token does to the task: `restart` (the default), `signal` or `noop`.")
            .among("restart signal noop"),
        text("changeSignal", "The signal to send when `changeMode` is `signal`."),
        flag("allowTokenExpiration", "Lets the token expire, where Nomad would renew it."),
        texts("policies", "The policies of the token.").deprecated("Nomad 1.10 and later disregard this; use `role`."),
    ],
};

pub static SECRET: Block = Block {
    name: "Secret",
    about: "A `secret` block: values that the node fetches before a task starts.",
    fields: &[
        text("provider", "`nomad`, `vault` or the name of a secrets plugin."),
        text("path", "Where the provider keeps the secret."),
        free("config", "Settings for `nomad` or `vault`, such as `namespace` or `engine`."),
        map("env", MapSyntax::Block, "Environment variables for a plugin."),
    ],
};

pub static SCALING: Block = Block {
    name: "Scaling",
    about: "A `scaling` block: the bounds and the policy for an autoscaler.",
    fields: &[
        integer("min", "The lowest value. For a group it defaults to the count.").at_least(0),
        integer("max", "The highest value."),
        flag("enabled", "With `false`, the autoscaler leaves this alone. Defaults to `true`."),
        text("type", "The kind of policy, which Nomad works out from where the block stands."),
        free("policy", "The policy, under the autoscaler's own names."),
    ],
};
