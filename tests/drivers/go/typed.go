package main

import (
	"github.com/pulumi/pulumi-nomad/sdk/v2/go/nomad"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

// typed has a job as typed data. tests/it/typed/languages.rs runs it.
func typed(ctx *pulumi.Context) error {
	settings := config.New(ctx, "")

	app := nomad.JobSpecTaskArgs{
		Docker:      nomad.JobSpecDockerArgs{Image: pulumi.String(settings.Require("image")), NetworkMode: pulumi.String("host")},
		KillTimeout: pulumi.String("20s"),
		Resources:   nomad.JobSpecResourcesArgs{Memory: pulumi.Int(64)},
		Env: pulumi.StringMap{
			"PORT": pulumi.String("${NOMAD_PORT_http}"),
			"KEY":  pulumi.ToSecret(pulumi.String("hunter2")).(pulumi.StringOutput),
		},
		Templates: nomad.JobSpecTemplateArray{
			nomad.JobSpecTemplateArgs{
				Destination: pulumi.String("local/app.conf"),
				Data:        pulumi.String("port = \"$${x}\" %{if}\n"),
			},
		},
	}
	_, err := nomad.NewJob(ctx, "web", &nomad.JobArgs{
		Spec: nomad.JobSpecArgs{
			Id:   pulumi.String(settings.Require("id")),
			Type: pulumi.String(nomad.JobSpecTypeService),
			Groups: nomad.JobSpecGroupMap{
				"web": nomad.JobSpecGroupArgs{Count: pulumi.Int(3), Tasks: nomad.JobSpecTaskMap{"app": app}},
			},
		},
	})
	return err
}
