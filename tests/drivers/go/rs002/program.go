package main

import (
	"github.com/pulumi/pulumi-nomad/sdk/v2/go/nomad"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

const developerRules = `namespace "%s" {
  policy       = "read"
  capabilities = ["read-logs"]
}
`

// program declares the shop's resources, and the order in which a release goes through them. jobs.go says what each job runs.
func program(ctx *pulumi.Context) error {
	settings := config.New(ctx, "")
	release := settings.Require("release")

	shop, err := nomad.NewNamespace(ctx, "shop", &nomad.NamespaceArgs{
		Name:        pulumi.String("shop-" + ctx.Stack()),
		Description: pulumi.String("The web shop"),
	})
	if err != nil {
		return err
	}
	ctx.Export("namespace", shop.Name)

	_, err = nomad.NewAclPolicy(ctx, "developers", &nomad.AclPolicyArgs{
		Name:        pulumi.Sprintf("%s-developers", shop.Name),
		Description: pulumi.String("See the shop's jobs and their logs"),
		RulesHcl:    pulumi.Sprintf(developerRules, shop.Name),
	})
	if err != nil {
		return err
	}

	// Every job in the namespace may read the variable at this path, so the password is in no job's definition.
	secrets, err := nomad.NewVariable(ctx, "secrets", &nomad.VariableArgs{
		Namespace: shop.Name,
		Path:      pulumi.String("nomad/jobs"),
		Items:     pulumi.StringMap{"databasePassword": settings.RequireSecret("databasePassword")},
	})
	if err != nil {
		return err
	}

	// With Detach false, whatever depends on a job waits until it has finished or is healthy.
	migrate, err := nomad.NewJob(ctx, "migrate", &nomad.JobArgs{
		Namespace: shop.Name,
		Spec:      migrateSpec(release),
		Detach:    pulumi.Bool(false),
	}, after(secrets))
	if err != nil {
		return err
	}
	web, err := nomad.NewJob(ctx, "web", &nomad.JobArgs{
		Namespace: shop.Name,
		Spec:      webSpec(release),
		Detach:    pulumi.Bool(false),
	}, after(migrate))
	if err != nil {
		return err
	}

	// The gate: each new deployment runs the smoke test, and its canary is promoted only if that passes.
	smoke, err := nomad.NewJob(ctx, "smoke", &nomad.JobArgs{Namespace: shop.Name, Spec: smokeSpec()})
	if err != nil {
		return err
	}
	smokeTest, err := nomad.NewJobDispatch(ctx, "smoke-test", &nomad.JobDispatchArgs{
		Namespace: shop.Name,
		JobId:     smoke.Name,
		Triggers:  pulumi.Array{web.DeploymentId},
	})
	if err != nil {
		return err
	}
	promotion, err := nomad.NewDeploymentPromotion(ctx, "promotion", &nomad.DeploymentPromotionArgs{
		DeploymentId: web.DeploymentId,
	}, after(smokeTest))
	if err != nil {
		return err
	}

	_, err = nomad.NewJob(ctx, "report", &nomad.JobArgs{Namespace: shop.Name, Spec: reportSpec(release)}, after(promotion))
	return err
}

func after(resources ...pulumi.Resource) pulumi.ResourceOption {
	return pulumi.DependsOn(resources)
}
