name: shop-python
runtime: python
description: A team's corner of a Nomad cluster, with its access rules, its storage and a job

config:
  greeting:
    type: string
    default: hello
  jwksUrl:
    type: string
    description: Where the CI system publishes the keys that sign its tokens
  csiPlugin:
    type: string
    description: The ID of a CSI plugin that runs in the cluster
  databaseSize:
    type: string
    description: The least size of the database's volume; raise it to grow the volume
    default: 10GB
  archiveDisk:
    type: string
    description: The storage system's ID of a disk that exists
  oldArchiveDisk:
    type: string
    description: The ID of another such disk
  mediaPath:
    type: string
    description: A directory that every node has
