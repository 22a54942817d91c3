"""A team's corner of a Nomad cluster, written on the official SDK.

It has every resource type but quotas and Sentinel policies, which need Nomad Enterprise. It needs Nomad 1.10 with ACLs,
a management token, the raw_exec driver and a CSI plugin. tests/it/python.rs runs it.
"""

from pathlib import Path

import pulumi
import pulumi_nomad as nomad

import access
import storage

config = pulumi.Config()

nomad.SchedulerConfig("scheduler", scheduler_algorithm="spread", memory_oversubscription_enabled=True)
nomad.NodePool("batch", description="For nodes that run the shop's reports", meta={"owner": "shop"})

shop = nomad.Namespace("shop", description="The web shop")
deploy_token = access.grant(shop.name, config.require("jwksUrl"))
storage.csi_volumes(shop.name, config)
cache = storage.host_volumes(shop.name, config.require("mediaPath"))

# Every task of the job `web` may read the variable at this path.
settings = nomad.Variable(
    "settings",
    namespace=shop.name,
    path="nomad/jobs/web",
    items={"greeting": config.require("greeting")},
)

web = nomad.Job(
    "web",
    jobspec=Path("web.nomad.hcl").read_text(encoding="utf-8"),
    hcl2=nomad.JobHcl2Args(vars={"namespace": shop.name, "cache": cache.name}),
    # Succeed only once the job is healthy.
    detach=False,
    opts=pulumi.ResourceOptions(depends_on=[settings]),
)

pulumi.export("namespace", shop.name)
pulumi.export("job", web.name)
pulumi.export("deployToken", deploy_token.secret_id)
