module hello

go 1.26.6

require (
	github.com/pulumi/pulumi-nomad/sdk/v2 v2.6.1
	github.com/pulumi/pulumi/sdk/v3 v3.277.0
)
