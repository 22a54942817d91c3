//! The `group` block, and its policies.

use super::{
    network::NETWORK,
    placement::{AFFINITY, CONSTRAINT, SPREAD},
    service::SERVICE,
    task::TASK,
    workload::{CONSUL, RESTART, SCALING, SECRET, VAULT},
};
use crate::job::spec::shape::{Block, MapSyntax, duration, flag, integer, labelled, map, one, repeated, text, texts};

pub static GROUP: Block = Block {
    name: "Group",
    about: "A `group` block: tasks that run together on one node.",
    fields: &[
        integer("count", "How many allocations to run. Defaults to `scaling.min`, or to 1.").at_least(0),
        duration(
            "shutdownDelay",
            "How long to wait between deregistering the group's services and stopping its tasks.",
        ),
        duration("maxRunDuration", "Stops a batch allocation that has run for this long.").since("2.0.3"),
        duration("maxClientDisconnect", "How long allocations may stay on a node that is cut off.")
            .deprecated("Use `disconnect.lostAfter`."),
        duration("stopAfterClientDisconnect", "How long a node that is cut off keeps running the allocations.")
            .deprecated("Use `disconnect.stopOnClientAfter`."),
        flag("preventRescheduleOnLost", "Leaves a lost allocation without a replacement.")
            .deprecated("Use `disconnect.replace`."),
        map("meta", MapSyntax::Either, "Metadata for the group's tasks, laid over the job's."),
        repeated("constraints", &CONSTRAINT, "Conditions that a node must meet to run the group."),
        repeated("affinities", &AFFINITY, "Preferences among nodes."),
        repeated("spreads", &SPREAD, "How to spread the group's allocations."),
        repeated("networks", &NETWORK, "The network that the tasks share, with its ports. A group usually has one."),
        labelled("volumes", &VOLUME, "The volumes that the tasks may mount, by the name that a mount gives."),
        one("ephemeralDisk", &EPHEMERAL_DISK, "The disk space that the tasks share."),
        one("update", &UPDATE, "How a new version replaces the allocations."),
        one("migrate", &MIGRATE, "How allocations leave a node that is draining."),
        one("restart", &RESTART, "The restart policy that every task starts from.").api("RestartPolicy"),
        one("reschedule", &RESCHEDULE, "When a failed allocation is replaced on another node.").api("ReschedulePolicy"),
        one("disconnect", &DISCONNECT, "What happens to allocations whose node is cut off."),
        one("scaling", &SCALING, "Lets an autoscaler set the count. It must have `max`."),
        one("consul", &CONSUL, "The Consul cluster, namespace and partition of the group."),
        one("vault", &VAULT, "Vault access for each task that has none of its own."),
        labelled("secrets", &SECRET, "Secrets that the group's tasks fetch, by name."),
        repeated("services", &SERVICE, "Services to register for each allocation."),
        labelled("tasks", &TASK, "The tasks, by name."),
    ],
};

pub static UPDATE: Block = Block {
    name: "Update",
    about: "The `update` block: how a new version of the job is rolled out.",
    fields: &[
        integer("maxParallel", "How many allocations are replaced at a time. Defaults to 1; with 0, all at once.")
            .at_least(0),
        text("healthCheck", "What makes an allocation healthy: `checks` (the default), `task_states` or `manual`.")
            .among("checks task_states manual"),
        duration("minHealthyTime", "How long an allocation must stay healthy to count. Defaults to `10s`."),
        duration("healthyDeadline", "How long an allocation has to become healthy. Defaults to `5m`."),
        duration(
            "progressDeadline",
            "How long a deployment may go without a new healthy allocation. Defaults to `10m`.",
        ),
        integer("canary", "How many allocations of the new version start beside the old ones, until promoted.")
            .at_least(0),
        flag("autoPromote", "Promotes the canaries once all are healthy."),
        flag("autoRevert", "Goes back to the last stable version if the deployment fails."),
        duration("stagger", "The pause between two batches of a system job's update. Defaults to `30s`."),
    ],
};

pub static MIGRATE: Block = Block {
    name: "Migrate",
    about: "The `migrate` block: how allocations leave a node that is draining.",
    fields: &[
        integer("maxParallel", "How many allocations move at a time. Defaults to 1.").at_least(0),
        text("healthCheck", "What makes a replacement healthy: `checks` (the default) or `task_states`.")
            .among("checks task_states"),
        duration("minHealthyTime", "How long a replacement must stay healthy to count. Defaults to `10s`."),
        duration("healthyDeadline", "How long a replacement has to become healthy. Defaults to `5m`."),
    ],
};

pub static RESCHEDULE: Block = Block {
    name: "Reschedule",
    about: "The `reschedule` block: when a failed allocation is replaced. The defaults depend on the job's type.",
    fields: &[
        integer("attempts", "How many replacements are allowed within `interval`."),
        duration("interval", "The sliding window in which attempts are counted."),
        duration("delay", "The wait before the first replacement."),
        text("delayFunction", "How the wait grows: `constant`, `exponential` or `fibonacci`.")
            .among("constant exponential fibonacci"),
        duration("maxDelay", "The longest that the wait grows to."),
        flag("unlimited", "Replaces failed allocations without end."),
    ],
};

static DISCONNECT: Block = Block {
    name: "Disconnect",
    about: "The `disconnect` block: what happens when a node loses touch with the servers.",
    fields: &[
        duration("lostAfter", "How long the servers wait for the node before its allocations count as lost."),
        duration("stopOnClientAfter", "How long the node keeps running the allocations on its own."),
        flag("replace", "Whether replacements start in the meantime. Defaults to `true`."),
        text(
            "reconcile",
            "Which allocation stays when the node is back: `best_score` (the default), `keep_original`, \
             `keep_replacement` or `longest_running`.",
        )
        .among("best_score keep_original keep_replacement longest_running"),
    ],
};

static EPHEMERAL_DISK: Block = Block {
    name: "EphemeralDisk",
    about: "The `ephemeral_disk` block: an allocation's own disk space.",
    fields: &[
        integer("size", "The space to reserve, in MB. Defaults to 300.").at_least(10).api("SizeMB"),
        flag("sticky", "Tries to put a replacement on the same node, and hands it the data."),
        flag("migrate", "Tries to copy the data to a replacement on another node."),
    ],
};

static VOLUME: Block = Block {
    name: "Volume",
    about: "A `volume` block: a volume that a group asks for.",
    fields: &[
        text("type", "`host` or `csi`.").among("host csi"),
        text("source", "The name of the host volume, or the ID of the CSI volume."),
        flag("readOnly", "Asks only to read the volume."),
        flag("sticky", "Gives a replacement the same dynamic host volume as the allocation before it."),
        flag("perAlloc", "Adds the allocation's index to the source, as in `data[0]`."),
        text("accessMode", "Who may use the volume at the same time, such as `single-node-writer`.").among(
            "single-node-reader-only single-node-writer single-node-single-writer single-node-multi-writer \
             multi-node-reader-only multi-node-single-writer multi-node-multi-writer",
        ),
        text("attachmentMode", "`file-system` or `block-device`.").among("file-system block-device"),
        one("mountOptions", &MOUNT_OPTIONS, "How to mount a CSI volume's file system."),
    ],
};

static MOUNT_OPTIONS: Block = Block {
    name: "MountOptions",
    about: "The `mount_options` block of a CSI volume.",
    fields: &[text("fsType", "The file system, such as `ext4`."), texts("mountFlags", "Flags for `mount`.")],
};
