package main

import (
	"github.com/pulumi/pulumi-nomad/sdk/v2/go/nomad"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

// options has a provider with an option of each type. tests/it/configuration/languages.rs runs it.
func options(ctx *pulumi.Context) error {
	settings := config.New(ctx, "")

	provider, err := nomad.NewProvider(ctx, "cluster", &nomad.ProviderArgs{
		Address:    pulumi.String(settings.Require("address")),
		SkipVerify: pulumi.Bool(true),
		Headers: nomad.ProviderHeaderArray{
			nomad.ProviderHeaderArgs{Name: pulumi.String("X-Team"), Value: pulumi.String("hunter2")},
		},
		AuthJwt: nomad.ProviderAuthJwtArgs{
			AuthMethod: pulumi.String(settings.Require("method")),
			LoginToken: pulumi.String(settings.Require("jwt")),
		},
		IgnoreEnvVars: pulumi.BoolMap{"NOMAD_REGION": pulumi.Bool(true)},
	})
	if err != nil {
		return err
	}
	_, err = nomad.NewNamespace(ctx, "team", &nomad.NamespaceArgs{}, pulumi.Provider(provider))
	return err
}
