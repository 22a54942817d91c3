"""The volumes of a namespace."""

import pulumi
import pulumi_nomad as nomad

ONE_WRITER = {"access_mode": "single-node-writer", "attachment_mode": "file-system"}


def csi_volumes(namespace: pulumi.Output[str], config: pulumi.Config) -> None:
    """Creates storage through the CSI plugin, and registers storage that exists."""
    plugin = config.require("csiPlugin")
    nomad.CsiVolume(
        "database",
        namespace=namespace,
        plugin_id=plugin,
        volume_id="database",
        capacity_min=config.require("databaseSize"),
        capabilities=[nomad.CsiVolumeCapabilityArgs(**ONE_WRITER)],
        mount_options=nomad.CsiVolumeMountOptionsArgs(fs_type="ext4"),
    )
    nomad.CsiVolumeRegistration(
        "archive",
        namespace=namespace,
        plugin_id=plugin,
        volume_id="archive",
        external_id=config.require("archiveDisk"),
        capabilities=[nomad.CsiVolumeRegistrationCapabilityArgs(**ONE_WRITER)],
    )

    # The forerunners of those two, as older programs have them.
    nomad.ExternalVolume(
        "scratch",
        namespace=namespace,
        plugin_id=plugin,
        volume_id="scratch",
        capacity_min="1GiB",
        capabilities=[nomad.ExternalVolumeCapabilityArgs(**ONE_WRITER)],
    )
    nomad.Volume(
        "old-archive",
        namespace=namespace,
        plugin_id=plugin,
        volume_id="old-archive",
        external_id=config.require("oldArchiveDisk"),
        capabilities=[nomad.VolumeCapabilityArgs(**ONE_WRITER)],
    )


def host_volumes(namespace: pulumi.Output[str], media_path: str) -> nomad.DynamicHostVolume:
    """Makes a cache on a node of Nomad's choice and returns it, and registers that node's media directory."""
    cache = nomad.DynamicHostVolume(
        "cache",
        namespace=namespace,
        plugin_id="mkdir",
        node_pool="default",
        capabilities=[nomad.DynamicHostVolumeCapabilityArgs(**ONE_WRITER)],
    )
    nomad.DynamicHostVolumeRegistration(
        "media",
        namespace=namespace,
        node_id=cache.node_id,
        host_path=media_path,
        capabilities=[nomad.DynamicHostVolumeRegistrationCapabilityArgs(**ONE_WRITER)],
    )
    return cache
