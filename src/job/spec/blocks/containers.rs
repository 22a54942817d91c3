//! The `config` of the drivers that run containers.

use crate::job::spec::shape::{Block, Field, Kind, MapSyntax, field, flag, integer, map, one, repeated, text, texts};

const IMAGE: Field = text("image", "The image to run, with its registry and its tag or digest.").required();
const COMMAND: Field = text("command", "The command to run in place of the image's.");
const ARGS: Field = texts("args", "The arguments of the command.");
const ENTRYPOINT: Field = texts("entrypoint", "The entry point to use in place of the image's.");
const PORTS: Field = texts("ports", "The labels of the group's ports to publish.");
const PORT_MAP: Field = field(
    "portMap",
    Kind::Map(&Kind::INTEGER, MapSyntax::Attribute),
    "The container's port for each label of a task's own network. With the group's network, use `ports`.",
);
const NETWORK_MODE: Field = text("networkMode", "The network to join, such as `host`. The default is the group's.");
const HOSTNAME: Field = text("hostname", "The container's host name.");
const IPV4_ADDRESS: Field = text("ipv4Address", "A fixed IPv4 address on a network of your own.");
const IPV6_ADDRESS: Field = text("ipv6Address", "A fixed IPv6 address on a network of your own.");
const EXTRA_HOSTS: Field = texts("extraHosts", "Entries for `/etc/hosts`, each as `name:address`.");
const VOLUMES: Field = texts("volumes", "Paths to mount, each as `source:target` or `source:target:options`.");
const LABELS: Field = map("labels", MapSyntax::Attribute, "The container's labels.");
const SYSCTL: Field = map("sysctl", MapSyntax::Attribute, "Kernel parameters, by name.");
const ULIMIT: Field = map("ulimit", MapSyntax::Attribute, "Limits by name, each as one number or `soft:hard`.");
const FORCE_PULL: Field = flag("forcePull", "Pulls the image even if the node has it.");
const IMAGE_PULL_TIMEOUT: Field = text("imagePullTimeout", "How long a pull may take, such as `10m`.");
const AUTH_SOFT_FAIL: Field = flag("authSoftFail", "Pulls without credentials if none can be found.");
const USERNAME: Field = text("username", "The user to log in as.");
const PASSWORD: Field = text("password", "The user's password or token.");
const PRIVILEGED: Field = flag("privileged", "Gives the container the node's devices and every capability.");
const CAP_ADD: Field = texts("capAdd", "Linux capabilities to add, of those that the client allows.");
const CAP_DROP: Field = texts("capDrop", "Linux capabilities to take away.");
const SECURITY_OPT: Field = texts("securityOpt", "Security options, such as `no-new-privileges`.");
const READONLY_ROOTFS: Field = flag("readonlyRootfs", "Keeps the container from writing to its root file system.");
const IPC_MODE: Field = text("ipcMode", "The IPC namespace to use, such as `host`.");
const INIT: Field = flag("init", "Runs an init process that passes signals on and reaps children.");
const TTY: Field = flag("tty", "Gives the container a terminal.");
const CPU_HARD_LIMIT: Field = flag("cpuHardLimit", "Holds the task to its `cpu` even when the node is idle.");
const CPU_CFS_PERIOD: Field = integer("cpuCfsPeriod", "The period of `cpuHardLimit`, in microseconds.");
const PIDS_LIMIT: Field = integer("pidsLimit", "The most processes that the container may have.");
const OOM_SCORE_ADJ: Field = integer("oomScoreAdj", "The higher it is, the sooner a lack of memory kills the task.");

pub static DOCKER: Block = Block {
    name: "Docker",
    about: "The `config` of the `docker` driver.",
    fields: &[
        IMAGE,
        COMMAND,
        ARGS,
        ENTRYPOINT,
        text("workDir", "The working directory in the container."),
        text("load", "An archive in the task's `local/` to load the image from, in place of a pull."),
        FORCE_PULL,
        IMAGE_PULL_TIMEOUT,
        one("auth", &DOCKER_AUTH, "The credentials for the image's registry."),
        AUTH_SOFT_FAIL,
        PORTS,
        PORT_MAP,
        NETWORK_MODE,
        texts("networkAliases", "More names for the container on a network of your own."),
        HOSTNAME,
        IPV4_ADDRESS,
        IPV6_ADDRESS,
        flag("advertiseIpv6Address", "Registers services under the container's IPv6 address."),
        text("macAddress", "The container's MAC address."),
        texts("dnsServers", "The addresses of the name servers."),
        texts("dnsSearchDomains", "The domains to search."),
        texts("dnsOptions", "Options for the resolver, such as `ndots:2`."),
        EXTRA_HOSTS,
        VOLUMES,
        text("volumeDriver", "The Docker volume plugin that serves `volumes`."),
        repeated("mount", &MOUNT, "Volumes, paths of the node and in-memory file systems to mount."),
        repeated("mounts", &MOUNT, "The older name of `mount`. Moving from one to the other changes the job.")
            .hcl("mounts"),
        repeated("devices", &DEVICE, "Devices of the node to put into the container.").hcl("devices"),
        map("storageOpt", MapSyntax::Either, "Options for the storage driver, such as `size`."),
        LABELS,
        one("logging", &DOCKER_LOGGING, "Where Docker sends the container's output."),
        one("healthchecks", &HEALTHCHECKS, "What to do about the image's own health check."),
        PRIVILEGED,
        CAP_ADD,
        CAP_DROP,
        SECURITY_OPT,
        READONLY_ROOTFS,
        texts("groupAdd", "More groups for the container's user."),
        text("runtime", "The OCI runtime to use, of those that the client allows."),
        text("isolation", "On Windows, `hyperv` or `process`."),
        IPC_MODE,
        text("pidMode", "With `host`, the container sees the node's processes."),
        text("utsMode", "With `host`, the container has the node's host name."),
        text("usernsMode", "With `host`, the container's users are not remapped."),
        text("cgroupns", "The cgroup namespace to use: `host` or `private`."),
        INIT,
        TTY,
        flag("interactive", "Keeps the container's standard input open."),
        CPU_HARD_LIMIT,
        CPU_CFS_PERIOD,
        text("cpusetCpus", "The processors to run on, such as `0-3`."),
        integer("memoryHardLimit", "The most memory to use, in MB. The task's `memory` then is a soft limit."),
        integer("shmSize", "The size of `/dev/shm`, in bytes."),
        PIDS_LIMIT,
        OOM_SCORE_ADJ,
        SYSCTL,
        ULIMIT,
        integer("containerExistsAttempts", "How often to try to remove an old container that has the same name."),
    ],
};

static DOCKER_AUTH: Block = Block {
    name: "DockerAuth",
    about: "The `auth` block of the `docker` driver.",
    fields: &[
        USERNAME,
        PASSWORD,
        text("email", "The user's email address."),
        text("serverAddress", "The registry's host. Defaults to Docker Hub."),
    ],
};

static DOCKER_LOGGING: Block = Block {
    name: "DockerLogging",
    about: "The `logging` block of the `docker` driver.",
    fields: &[
        text("type", "Docker's logging driver, such as `journald`. Defaults to `json-file`."),
        text("driver", "Another name for `type`."),
        map("config", MapSyntax::Attribute, "The logging driver's options."),
    ],
};

static HEALTHCHECKS: Block = Block {
    name: "DockerHealthchecks",
    about: "The `healthchecks` block of the `docker` driver.",
    fields: &[flag("disable", "Turns off the image's `HEALTHCHECK`.")],
};

static DEVICE: Block = Block {
    name: "DockerDevice",
    about: "A `devices` block of the `docker` driver.",
    fields: &[
        text("hostPath", "The device's path on the node."),
        text("containerPath", "Its path in the container. Defaults to `hostPath`."),
        text("cgroupPermissions", "What the container may do with it, out of `r`, `w` and `m`. Defaults to all."),
    ],
};

static MOUNT: Block = Block {
    name: "DockerMount",
    about: "A `mount` block of the `docker` driver.",
    fields: &[
        text("type", "`volume` (the default), `bind` or `tmpfs`.").among("volume bind tmpfs"),
        text("source", "The volume's name, or the path on the node."),
        text("target", "The path in the container."),
        flag("readonly", "Keeps the container from writing to it."),
        one("bindOptions", &BIND_OPTIONS, "Options for the type `bind`."),
        one("tmpfsOptions", &TMPFS_OPTIONS, "Options for the type `tmpfs`."),
        one("volumeOptions", &VOLUME_OPTIONS, "Options for the type `volume`."),
    ],
};

static BIND_OPTIONS: Block = Block {
    name: "DockerBindOptions",
    about: "The `bind_options` block of a mount.",
    fields: &[text("propagation", "Who sees nested mounts, such as `rprivate` or `rshared`.")],
};

static TMPFS_OPTIONS: Block = Block {
    name: "DockerTmpfsOptions",
    about: "The `tmpfs_options` block of a mount.",
    fields: &[integer("size", "The size, in bytes."), integer("mode", "The file mode as a number: 511 is octal 777.")],
};

static VOLUME_OPTIONS: Block = Block {
    name: "DockerVolumeOptions",
    about: "The `volume_options` block of a mount.",
    fields: &[
        flag("noCopy", "Leaves a new volume empty, where Docker would copy the image's files into it."),
        map("labels", MapSyntax::Attribute, "The volume's labels."),
        one("driverConfig", &VOLUME_DRIVER, "The plugin that makes the volume."),
    ],
};

static VOLUME_DRIVER: Block = Block {
    name: "DockerVolumeDriver",
    about: "The `driver_config` block of a mounted volume.",
    fields: &[text("name", "The plugin's name."), map("options", MapSyntax::Attribute, "The plugin's options.")],
};

pub static PODMAN: Block = Block {
    name: "Podman",
    about: "The `config` of the `podman` driver.",
    fields: &[
        IMAGE,
        COMMAND,
        ARGS,
        ENTRYPOINT,
        text("workingDir", "The working directory in the container."),
        text("arch", "The architecture to pull the image for. Defaults to the node's."),
        text("os", "The operating system to pull the image for. Defaults to the node's."),
        text("variant", "The variant of the architecture to pull the image for."),
        FORCE_PULL,
        IMAGE_PULL_TIMEOUT,
        one("auth", &PODMAN_AUTH, "The credentials for the image's registry."),
        AUTH_SOFT_FAIL,
        text("socket", "The name of the Podman socket in the plugin's configuration. Defaults to `default`."),
        PORTS,
        PORT_MAP,
        NETWORK_MODE,
        HOSTNAME,
        IPV4_ADDRESS,
        IPV6_ADDRESS,
        texts("staticIps", "Fixed addresses, of either family."),
        text("staticMac", "The container's MAC address."),
        EXTRA_HOSTS,
        VOLUMES,
        texts("tmpfs", "Paths at which to mount an in-memory file system."),
        texts("devices", "Devices of the node, each as `path`, `path:target` or `path:target:permissions`."),
        LABELS,
        one("logging", &PODMAN_LOGGING, "Where Podman sends the container's output."),
        PRIVILEGED,
        CAP_ADD,
        CAP_DROP,
        SECURITY_OPT,
        texts("selinuxOpts", "SELinux options for the container's processes."),
        text("apparmorProfile", "The AppArmor profile to run under."),
        READONLY_ROOTFS,
        IPC_MODE,
        text("userns", "The user namespace to use, such as `keep-id`."),
        INIT,
        text("initPath", "The path of the program for `init`."),
        TTY,
        CPU_HARD_LIMIT,
        CPU_CFS_PERIOD,
        text("memoryReservation", "A soft limit on memory, such as `100m`."),
        text("memorySwap", "The limit on memory and swap together, such as `1g`."),
        integer("memorySwappiness", "How readily the container's memory is swapped out, from 0 to 100.").within(0, 100),
        text("shmSize", "The size of `/dev/shm`, such as `64m`."),
        PIDS_LIMIT,
        OOM_SCORE_ADJ,
        SYSCTL,
        ULIMIT,
    ],
};

static PODMAN_AUTH: Block = Block {
    name: "PodmanAuth",
    about: "The `auth` block of the `podman` driver.",
    fields: &[USERNAME, PASSWORD, flag("tlsVerify", "With `false`, any certificate of the registry is accepted.")],
};

static PODMAN_LOGGING: Block = Block {
    name: "PodmanLogging",
    about: "The `logging` block of the `podman` driver.",
    fields: &[
        text("driver", "`nomad` (the default) or `journald`."),
        map("options", MapSyntax::Attribute, "The logging driver's options, such as `tag`."),
    ],
};
