//! The `task` block, and the blocks that stand only there.

use super::{
    containers::{DOCKER, PODMAN},
    placement::{AFFINITY, CONSTRAINT},
    processes::{EXEC, JAVA, RAW_EXEC},
    service::SERVICE,
    workload::{CONSUL, IDENTITY, LOGS, RESOURCES, RESTART, SCALING, SECRET, VAULT, VOLUME_MOUNT},
};
use crate::job::spec::shape::{
    Block, Kind, MapSyntax, driver, duration, field, flag, free, integer, labelled, map, one, repeated, text, texts,
};

pub static TASK: Block = Block {
    name: "Task",
    about: "A `task` block: one process or container.",
    fields: &[
        driver("docker", &DOCKER, "Runs a container with Docker. It takes the place of `driver` and `config`."),
        driver("podman", &PODMAN, "Runs a container with Podman. It takes the place of `driver` and `config`."),
        driver("exec", &EXEC, "Runs a program in a chroot. It takes the place of `driver` and `config`."),
        driver("rawExec", &RAW_EXEC, "Runs a program with no isolation. It takes the place of `driver` and `config`."),
        driver("java", &JAVA, "Runs a Java program. It takes the place of `driver` and `config`."),
        text("driver", "The task driver. Give this or one of `docker`, `podman`, `exec`, `rawExec` and `java`."),
        text("user", "The user to run as."),
        flag("leader", "Stops the group's other tasks when this one ends."),
        duration("killTimeout", "How long the task has to stop before it is killed. Defaults to `5s`."),
        text("killSignal", "The signal that asks the task to stop. The default is the driver's."),
        duration("shutdownDelay", "How long to wait between deregistering the task's services and stopping it."),
        text("kind", "Ties the task to a Connect service. Nomad sets this itself."),
        one("lifecycle", &LIFECYCLE, "Runs the task before or after the main tasks."),
        free("config", "The settings of `driver`, under the driver's own names, such as `network_mode`."),
        map("env", MapSyntax::Either, "Environment variables."),
        map("meta", MapSyntax::Either, "Metadata, laid over the group's."),
        repeated("constraints", &CONSTRAINT, "Conditions that a node must meet to run the task."),
        repeated("affinities", &AFFINITY, "Preferences among nodes."),
        repeated("artifacts", &ARTIFACT, "Files to download before the task starts."),
        repeated("templates", &TEMPLATE, "Files to render before the task starts, and to keep up to date."),
        repeated("volumeMounts", &VOLUME_MOUNT, "Where to mount the group's volumes."),
        one("dispatchPayload", &DISPATCH_PAYLOAD, "Where to write the payload of a dispatch."),
        one("resources", &RESOURCES, "The processor time, memory and devices to reserve."),
        one("restart", &RESTART, "When the task is restarted on its node.").api("RestartPolicy"),
        one("logs", &LOGS, "How the task's output is kept.").api("LogConfig"),
        repeated("identities", &IDENTITY, "Workload identities. The one with no name is Nomad's own."),
        one("consul", &CONSUL, "The Consul cluster, namespace and partition of the task."),
        one("vault", &VAULT, "Gives the task a Vault token."),
        labelled("secrets", &SECRET, "Secrets to fetch, by name. Use them as `${secret.<name>.<key>}`."),
        one("csiPlugin", &CSI_PLUGIN, "Says that the task is a CSI plugin.").api("CSIPluginConfig"),
        field("scalings", Kind::Labelled(&SCALING, "Type"), "Policies for the task's size, under `cpu` and `mem`.")
            .api("ScalingPolicies"),
        labelled("actions", &ACTION, "Commands that an operator can run in the task, by name."),
        one("schedule", &SCHEDULE, "The hours in which the task runs. Needs Nomad Enterprise."),
        repeated("services", &SERVICE, "Services to register while the task runs."),
    ],
};

static LIFECYCLE: Block = Block {
    name: "Lifecycle",
    about: "The `lifecycle` block: when a task runs, relative to the main tasks.",
    fields: &[
        text("hook", "`prestart`, `poststart` or `poststop`.").among("prestart poststart poststop").required(),
        flag("sidecar", "Keeps the task running for as long as the main tasks run."),
    ],
};

static ARTIFACT: Block = Block {
    name: "Artifact",
    about: "An `artifact` block: something to download into the task's directory.",
    fields: &[
        text("source", "The URL, in go-getter's syntax.").api("GetterSource").required(),
        text("destination", "The path in the task's directory. Defaults to `local/`.").api("RelativeDest"),
        text("mode", "Whether the destination is a `file`, a `dir`, or `any` (the default).")
            .among("any file dir")
            .api("GetterMode"),
        flag("insecure", "Accepts any TLS certificate.").api("GetterInsecure"),
        flag("chown", "Makes the task's user the owner of the files."),
        map("options", MapSyntax::Block, "Options for go-getter, such as `checksum`.").api("GetterOptions"),
        map("headers", MapSyntax::Block, "HTTP headers to send.").api("GetterHeaders"),
    ],
};

static TEMPLATE: Block = Block {
    name: "Template",
    about: "A `template` block: a file that Nomad renders with consul-template.",
    fields: &[
        text("destination", "The path to write, in the task's directory.").api("DestPath").required(),
        text("source", "The path of a template in the task's directory. Give this or `data`.").api("SourcePath"),
        flag("env", "Reads the result as `KEY=value` lines into the task's environment.").api("Envvars"),
        text(
            "changeMode",
            "What a new result does to the task: `restart` (the default), `signal`, `script` or `noop`.",
        )
        .among("restart signal script noop"),
        text("changeSignal", "The signal to send when `changeMode` is `signal`."),
        flag("once", "Renders the file once, and never again."),
        duration("splay", "The longest random wait before `changeMode` takes effect. Defaults to `5s`."),
        text("perms", "The file's mode, in octal. Defaults to `0644`."),
        integer("uid", "The ID of the user that owns the file."),
        integer("gid", "The ID of the group that owns the file."),
        text("leftDelimiter", "What opens an action in the template, in place of two braces.").api("LeftDelim"),
        text("rightDelimiter", "What closes an action in the template, in place of two braces.").api("RightDelim"),
        flag("errorOnMissingKey", "Fails the task if the template reads a key that a map lacks.").api("ErrMissingKey"),
        duration("vaultGrace", "Has no effect.").deprecated("Nomad no longer uses this; remove it."),
        text("data", "The template itself. Give this or `source`.").api("EmbeddedTmpl"),
        one("changeScript", &CHANGE_SCRIPT, "The command to run when `changeMode` is `script`."),
        one("wait", &WAIT, "Waits for the data to settle before rendering."),
    ],
};

static CHANGE_SCRIPT: Block = Block {
    name: "ChangeScript",
    about: "The `change_script` block: a command that runs in the task when a template changes.",
    fields: &[
        text("command", "The program to run.").required(),
        texts("args", "Its arguments."),
        duration("timeout", "How long it may run. Defaults to `5s`."),
        flag("failOnError", "Fails the task if the command fails."),
        flag("runOnFirstRender", "Also runs the command after the first rendering.").since("2.0.5"),
    ],
};

static WAIT: Block = Block {
    name: "Wait",
    about: "The `wait` block of a template.",
    fields: &[
        duration("min", "How long the data must stay unchanged."),
        duration("max", "The longest to wait for that."),
    ],
};

static DISPATCH_PAYLOAD: Block = Block {
    name: "DispatchPayload",
    about: "The `dispatch_payload` block.",
    fields: &[text("file", "The path to write the payload to, under the task's `local/`.")],
};

static CSI_PLUGIN: Block = Block {
    name: "CsiPlugin",
    about: "The `csi_plugin` block: how Nomad reaches a storage plugin.",
    fields: &[
        text("id", "The plugin's ID, which volumes refer to."),
        text("type", "`node`, `controller` or `monolith`.").among("node controller monolith"),
        text("mountDir", "The directory in the task where the plugin makes its socket. Defaults to `/csi`."),
        text("stagePublishBaseDir", "The directory in the task where volumes are staged. Defaults to `/local/csi`."),
        duration("healthTimeout", "How long the plugin has to become healthy. Defaults to `30s`."),
    ],
};

static ACTION: Block = Block {
    name: "Action",
    about: "An `action` block: a command for `nomad action`.",
    fields: &[text("command", "The program to run.").required(), texts("args", "Its arguments.")],
};

static SCHEDULE: Block = Block {
    name: "Schedule",
    about: "The `schedule` block of a task.",
    fields: &[one("cron", &CRON, "When the task starts and stops.")],
};

static CRON: Block = Block {
    name: "Cron",
    about: "The `cron` block of a task's schedule.",
    fields: &[
        text("start", "A cron expression for when the task starts."),
        text("end", "The minute and the hour at which it stops, such as `30 17`."),
        text("timezone", "The time zone of both. Defaults to the node's."),
    ],
};
