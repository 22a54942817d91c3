//go:build mistakes

package main

import (
	"github.com/pulumi/pulumi-nomad/sdk/v2/go/nomad"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// tests/it/typed/languages.rs requires that none of these compiles.
var (
	_ = nomad.JobSpecGroupArgs{Count: pulumi.String("3")}
	_ = nomad.JobSpecResourcesArgs{Memroy: pulumi.Int(64)}
	_ = nomad.JobSpecDockerArgs{NetwrokMode: pulumi.String("host")}
)
