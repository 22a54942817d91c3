"""Who may deploy to a namespace."""

import pulumi
import pulumi_nomad as nomad


def grant(namespace: pulumi.Output[str], jwks_url: str) -> nomad.AclToken:
    """Lets the CI system log in as a deployer, and returns a token with the same role for use by hand."""
    policy = nomad.AclPolicy(
        "deploy",
        description="Runs the shop's jobs",
        rules_hcl=namespace.apply(lambda name: f'namespace "{name}" {{\n  policy = "write"\n}}\n'),
    )
    role = nomad.AclRole("deployer", policies=[nomad.AclRolePolicyArgs(name=policy.name)])

    method = nomad.AclAuthMethod(
        "ci",
        type="JWT",
        token_locality="local",
        max_token_ttl="15m",
        config=nomad.AclAuthMethodConfigArgs(
            jwks_url=jwks_url,
            bound_audiences=["nomad"],
            claim_mappings={"project": "project"},
        ),
    )
    nomad.AclBindingRule(
        "ci-deploys",
        auth_method=method.name,
        selector='value.project == "shop"',
        bind_type="role",
        bind_name=role.name,
    )

    return nomad.AclToken("by-hand", type="client", roles=[nomad.AclTokenRoleArgs(id=role.id)], expiration_ttl="8h")
