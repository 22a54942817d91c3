"""A provider with an option of each type. tests/it/configuration/languages.rs runs this."""

import pulumi
import pulumi_nomad as nomad

config = pulumi.Config()

provider = nomad.Provider(
    "cluster",
    address=config.require("address"),
    skip_verify=True,
    headers=[nomad.ProviderHeaderArgs(name="X-Team", value="hunter2")],
    # A dict keeps its snake_case keys on the wire.
    auth_jwt={"auth_method": config.require("method"), "login_token": config.require("jwt")},
    ignore_env_vars={"NOMAD_REGION": True},
)

nomad.Namespace("team", opts=pulumi.ResourceOptions(provider=provider))

pulumi.export("terraform", provider.terraform_config().result)
