//! The `job` block, and the blocks that stand only there.

use super::{
    group::{GROUP, MIGRATE, RESCHEDULE, UPDATE},
    placement::{AFFINITY, CONSTRAINT, SPREAD},
    task::TASK,
    workload::{SECRET, VAULT},
};
use crate::job::spec::shape::{Block, MapSyntax, flag, integer, labelled, map, one, repeated, text, texts};

pub static JOB: Block = Block {
    name: "",
    about: "A job as typed data. It has the blocks and attributes of an HCL jobspec, in camelCase.",
    fields: &[
        text("id", "The job's ID, which is unique in its namespace.").required(),
        text("name", "The name that Nomad shows. Defaults to the ID."),
        text("namespace", "The job's namespace. Defaults to the resource's `namespace`, and then to `default`."),
        text("region", "The region to run in. Defaults to that of the agent."),
        text("type", "The scheduler: `service` (the default), `batch`, `system` or `sysbatch`.")
            .among("service batch system sysbatch"),
        integer("priority", "Jobs with a higher number are scheduled first, and may evict others. Defaults to 50.")
            .within(0, 32_766),
        flag("allAtOnce", "Places either all allocations of a plan or none of them."),
        texts("datacenters", "The datacenters to run in, with `*` as a wildcard. Defaults to all."),
        text("nodePool", "The node pool to run in."),
        map("meta", MapSyntax::Either, "Metadata for every task, which sees each key as `NOMAD_META_<key>`."),
        repeated("constraints", &CONSTRAINT, "Conditions that a node must meet to run any part of the job."),
        repeated("affinities", &AFFINITY, "Preferences among nodes, for every group."),
        repeated("spreads", &SPREAD, "How to spread the allocations of every group."),
        one("periodic", &PERIODIC, "Launches the job on a schedule."),
        one("parameterized", &PARAMETERIZED, "Makes the job run only when it is dispatched.").api("ParameterizedJob"),
        one("multiregion", &MULTIREGION, "Runs the job in several regions. Needs Nomad Enterprise."),
        one("update", &UPDATE, "The update strategy that every group starts from."),
        one("migrate", &MIGRATE, "The migration strategy that every group starts from."),
        one("reschedule", &RESCHEDULE, "The rescheduling policy that every group starts from."),
        one("ui", &UI, "What Nomad's UI shows on the job's page."),
        one("vault", &VAULT, "Vault access for each task that has none from itself or its group."),
        labelled("secrets", &SECRET, "Secrets that every task fetches, by name."),
        labelled("groups", &GROUP, "The task groups, by name.").api("TaskGroups"),
        labelled("tasks", &TASK, "Tasks that each get a group of their own, with the task's name."),
    ],
};

pub static PERIODIC: Block = Block {
    name: "Periodic",
    about: "The `periodic` block: when a batch job is launched.",
    fields: &[
        texts("crons", "Cron expressions. The job is launched whenever one of them matches.").api("Specs"),
        text("cron", "One cron expression.").api("Spec").deprecated("Use `crons`."),
        flag("prohibitOverlap", "Skips a launch while the one before it still runs."),
        text("timeZone", "The time zone of the expressions, such as `Europe/Paris`. Defaults to `UTC`."),
        flag("enabled", "With `false`, the job is registered but never launched."),
    ],
};

static PARAMETERIZED: Block = Block {
    name: "Parameterized",
    about: "The `parameterized` block: what a dispatch of the job may carry.",
    fields: &[
        text("payload", "Whether a payload is `optional` (the default), `required` or `forbidden`.")
            .among("optional required forbidden"),
        texts("metaRequired", "The meta keys that a dispatch must give."),
        texts("metaOptional", "The meta keys that a dispatch may give."),
    ],
};

static MULTIREGION: Block = Block {
    name: "Multiregion",
    about: "The `multiregion` block: the regions of a job, and how it is deployed across them.",
    fields: &[
        one("strategy", &STRATEGY, "How a deployment moves from region to region."),
        labelled("regions", &REGION, "The regions, by name. A new job deploys them in the order of their names."),
    ],
};

static STRATEGY: Block = Block {
    name: "MultiregionStrategy",
    about: "The `strategy` block of a multiregion job.",
    fields: &[
        integer("maxParallel", "How many regions deploy at a time. Defaults to all."),
        text(
            "onFailure",
            "What one region's failure fails: `fail_all` or `fail_local`. By default, it and the later ones.",
        )
        .among("fail_all fail_local"),
    ],
};

static REGION: Block = Block {
    name: "Region",
    about: "A `region` block: what differs in one region of a multiregion job.",
    fields: &[
        integer("count", "The count, in this region, of each group whose own count is 0."),
        texts("datacenters", "The datacenters to run in."),
        text("nodePool", "The node pool to run in."),
        map("meta", MapSyntax::Block, "Metadata that is laid over the job's."),
    ],
};

static UI: Block = Block {
    name: "Ui",
    about: "The `ui` block: text and links for the job's page.",
    fields: &[
        text("description", "A description of the job, in Markdown."),
        repeated("links", &LINK, "Links to show under the job's name."),
    ],
};

static LINK: Block = Block {
    name: "Link",
    about: "A `link` block.",
    fields: &[text("label", "The text of the link."), text("url", "Where the link leads.")],
};
