package main

import (
	"os"

	"github.com/pulumi/pulumi-nomad/sdk/v2/go/nomad"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

// hello has a job that ignores `modifyIndex` while the configuration says so. tests/it/scenarios/languages.rs runs it.
func hello(ctx *pulumi.Context) error {
	settings := config.New(ctx, "")

	provider, err := nomad.NewProvider(ctx, "cluster", &nomad.ProviderArgs{
		Address: pulumi.String(settings.Require("address")),
	})
	if err != nil {
		return err
	}

	team, err := nomad.NewNamespace(ctx, "team", &nomad.NamespaceArgs{
		Description: pulumi.String("Home of the hello job"),
	}, pulumi.Provider(provider))
	if err != nil {
		return err
	}

	jobspec, err := os.ReadFile("hello.nomad.hcl")
	if err != nil {
		return err
	}
	var ignored []string
	if settings.RequireBool("keepOutsideChanges") {
		ignored = []string{"modifyIndex"}
	}
	job, err := nomad.NewJob(ctx, "hello", &nomad.JobArgs{
		Jobspec: pulumi.String(jobspec),
		Hcl2: &nomad.JobHcl2Args{
			Vars: pulumi.StringMap{
				"namespace": team.Name,
				"greeting":  pulumi.String("hello"),
			},
		},
	}, pulumi.Provider(provider), pulumi.IgnoreChanges(ignored))
	if err != nil {
		return err
	}

	ctx.Export("namespace", job.Namespace)
	return nil
}
