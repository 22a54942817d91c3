"""A job as release rs.002 wrote it, which must keep running on our SDK. tests/it/typed/languages.rs runs this."""

import pulumi
import pulumi_nomad as nomad

config = pulumi.Config()

app = nomad.JobSpecTaskArgs(
    driver="docker",
    config={"image": config.require("image")},
    kill_timeout="20s",
    resources=nomad.JobSpecResourcesArgs(memory=64),
    env={"PORT": "${NOMAD_PORT_http}", "KEY": pulumi.Output.secret("hunter2")},
    templates=[{"destination": "local/app.conf", "data": 'port = "$${x}" %{if}\n'}],
)

nomad.Job(
    "web",
    spec={"id": config.require("id"), "type": "service", "groups": {"web": {"count": 3, "tasks": {"app": app}}}},
)
