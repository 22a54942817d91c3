"""A job as typed data, on the SDK that is generated from our schema. tests/it/typed/languages.rs runs this."""

import pulumi
import pulumi_nomad as nomad

config = pulumi.Config()

app = nomad.JobSpecTaskArgs(
    docker={"image": config.require("image"), "network_mode": "host"},
    kill_timeout="20s",
    resources=nomad.JobSpecResourcesArgs(memory=64),
    env={"PORT": "${NOMAD_PORT_http}", "KEY": pulumi.Output.secret("hunter2")},
    templates=[{"destination": "local/app.conf", "data": 'port = "$${x}" %{if}\n'}],
)

nomad.Job(
    "web",
    spec={
        "id": config.require("id"),
        "type": nomad.JobSpecType.SERVICE,
        "groups": {"web": {"count": 3, "tasks": {"app": app}}},
    },
)
