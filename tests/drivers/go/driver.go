// Runs examples/go through the Automation API. tests/it/support/driver.rs has the command line.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optdestroy"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optrefresh"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

var (
	eventLog        = flag.String("event-log", os.DevNull, "the file for the engine's events")
	expectNoChanges = flag.Bool("expect-no-changes", false, "fail if anything changes")
	refresh         = flag.Bool("refresh", false, "refresh first")
)

func main() {
	check(flag.CommandLine.Parse(os.Args[2:]))
	ctx := context.Background()
	chosen := map[string]pulumi.RunFunc{"": program, "hello": hello, "options": options, "typed": typed}[os.Getenv("DRIVER_PROGRAM")]
	stack, err := auto.SelectStackLocalSource(ctx, "dev", ".", auto.Program(chosen))
	check(err)

	stream, logged := make(chan events.EngineEvent), make(chan struct{})
	go logEvents(stream, logged)
	switch verb := os.Args[1]; verb {
	case "up":
		_, err = stack.Up(ctx, optup.ProgressStreams(os.Stdout), optup.EventStreams(stream),
			when(*refresh, optup.Refresh(), optup.Message("")),
			when(*expectNoChanges, optup.ExpectNoChanges(), optup.Message("")))
	case "preview":
		_, err = stack.Preview(ctx, optpreview.ProgressStreams(os.Stdout), optpreview.EventStreams(stream),
			when(*refresh, optpreview.Refresh(), optpreview.Message("")),
			when(*expectNoChanges, optpreview.ExpectNoChanges(), optpreview.Message("")))
	case "refresh":
		_, err = stack.Refresh(ctx, optrefresh.ProgressStreams(os.Stdout), optrefresh.EventStreams(stream),
			when(*expectNoChanges, optrefresh.ExpectNoChanges(), optrefresh.Message("")))
	case "destroy":
		_, err = stack.Destroy(ctx, optdestroy.ProgressStreams(os.Stdout), optdestroy.EventStreams(stream))
	default:
		log.Fatalf("no such command: %s", verb)
	}
	check(err)
	<-logged
}

// when picks an option if its flag is set, and otherwise one that does nothing.
func when[Option any](set bool, option, nothing Option) Option {
	if set {
		return option
	}
	return nothing
}

func logEvents(stream <-chan events.EngineEvent, done chan<- struct{}) {
	file, err := os.Create(*eventLog)
	check(err)
	for event := range stream {
		check(json.NewEncoder(file).Encode(event.EngineEvent))
	}
	check(file.Close())
	close(done)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
