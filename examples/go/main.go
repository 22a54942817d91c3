// A Nomad job in a namespace of its own. Run `go mod tidy` once, before the first `pulumi up`.
package main

import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"

func main() {
	pulumi.Run(program)
}
