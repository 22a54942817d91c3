// A web shop on Nomad, released through a migration, a canary and a smoke test.
package main

import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"

func main() {
	pulumi.Run(program)
}
