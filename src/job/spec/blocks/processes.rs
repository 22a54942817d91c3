//! The `config` of the drivers that run a process on the node.

use crate::job::spec::shape::{Block, Field, Kind, MapSyntax, field, flag, integer, map, text, texts};

const COMMAND: Field = text("command", "The program to run.").required();
const ARGS: Field = texts("args", "The program's arguments.");
const WORK_DIR: Field = text("workDir", "The working directory, as an absolute path. Defaults to the task's.");
const PID_MODE: Field = text("pidMode", "Whose processes the task sees: `private` or `host`.").among("private host");
const IPC_MODE: Field = text("ipcMode", "The task's IPC namespace: `private` or `host`.").among("private host");
const CAP_ADD: Field = texts("capAdd", "Linux capabilities to add, of those that the client allows.");
const CAP_DROP: Field = texts("capDrop", "Linux capabilities to take away.");

pub static EXEC: Block = Block {
    name: "Exec",
    about: "The `config` of the `exec` driver.",
    fields: &[COMMAND, ARGS, WORK_DIR, PID_MODE, IPC_MODE, CAP_ADD, CAP_DROP],
};

pub static RAW_EXEC: Block = Block {
    name: "RawExec",
    about: "The `config` of the `raw_exec` driver.",
    fields: &[
        COMMAND,
        ARGS,
        WORK_DIR,
        texts("deniedEnvvars", "Environment variables to keep from the task, with `*` as a wildcard."),
        integer("oomScoreAdj", "The higher it is, the sooner a lack of memory kills the task."),
        map("cgroupV1Override", MapSyntax::Attribute, "For each controller, a cgroup to use in place of Nomad's."),
        text("cgroupV2Override", "A cgroup to use in place of Nomad's."),
    ],
};

pub static JAVA: Block = Block {
    name: "Java",
    about: "The `config` of the `java` driver. It needs `jarPath` or `class`.",
    fields: &[
        text("jarPath", "The path of the JAR file to run, in the task's directory."),
        text("class", "The class to run."),
        text("classPath", "Where Java looks for classes."),
        texts("jvmOptions", "Options for Java itself, such as `-Xmx512m`."),
        ARGS,
        WORK_DIR,
        PID_MODE,
        IPC_MODE,
        CAP_ADD,
        CAP_DROP,
    ],
};

/// It has no typed form, so this table serves the warnings alone.
pub static QEMU: Block = Block {
    name: "Qemu",
    about: "The `config` of the `qemu` driver.",
    fields: &[
        text("imagePath", "The path of the disk image.").required(),
        text("emulator", "The architecture to emulate."),
        text("machineType", "The kind of machine to emulate."),
        text("driveInterface", "How the disk is attached, such as `virtio`."),
        text("accelerator", "The accelerator, such as `kvm`."),
        flag("gracefulShutdown", "Asks the guest to power down before it is killed."),
        flag("guestAgent", "Opens a socket to the guest's agent."),
        ARGS,
        field("portMap", Kind::Map(&Kind::INTEGER, MapSyntax::Attribute), "The guest's port for each label."),
    ],
};
