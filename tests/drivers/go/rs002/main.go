// A web shop on Nomad, released through a migration, a canary and a smoke test.
//
// This is the example of release rs.002, which must keep compiling. Don't bring it up to date.
package main

import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"

func main() {
	pulumi.Run(program)
}
