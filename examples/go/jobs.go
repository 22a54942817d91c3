package main

import (
	"github.com/pulumi/pulumi-nomad/sdk/v2/go/nomad"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// shopTask is a task of the shop. A shell script stands in for your image: use Docker in place of RawExec here.
func shopTask(release, script string) nomad.JobSpecTaskArgs {
	const password = `DATABASE_PASSWORD={{ with nomadVar "nomad/jobs" }}{{ .databasePassword.Value | toJSON }}{{ end }}`
	return nomad.JobSpecTaskArgs{
		RawExec: nomad.JobSpecRawExecArgs{
			Command: pulumi.String("/bin/sh"),
			Args:    pulumi.ToStringArray([]string{"-c", script}),
		},
		Env: pulumi.StringMap{"RELEASE": pulumi.String(release)},
		Templates: nomad.JobSpecTemplateArray{nomad.JobSpecTemplateArgs{
			Data:        pulumi.String(password),
			Destination: pulumi.String("secrets/database.env"),
			Env:         pulumi.Bool(true),
		}},
		Resources: nomad.JobSpecResourcesArgs{Cpu: pulumi.Int(50), Memory: pulumi.Int(64)},
	}
}

// batchSpec is a job of one task. A failure stops the release, so Nomad must not try again by itself.
func batchSpec(id string, task nomad.JobSpecTaskArgs) nomad.JobSpecArgs {
	return nomad.JobSpecArgs{
		Id:         pulumi.String(id),
		Type:       pulumi.String("batch"),
		Reschedule: nomad.JobSpecRescheduleArgs{Attempts: pulumi.Int(0)},
		Groups: nomad.JobSpecGroupMap{id: nomad.JobSpecGroupArgs{
			Restart: nomad.JobSpecRestartArgs{Attempts: pulumi.Int(0)},
			Tasks:   nomad.JobSpecTaskMap{id: task},
		}},
	}
}

// migrateSpec runs once for each release.
func migrateSpec(release string) nomad.JobSpecArgs {
	return batchSpec("migrate", shopTask(release, `test -n "$DATABASE_PASSWORD" && echo "Migrated to $RELEASE"`))
}

func webSpec(release string) nomad.JobSpecArgs {
	const serve = `echo "Shop $RELEASE" > local/index.html && exec python3 -m http.server -d local -b $NOMAD_IP_http $NOMAD_PORT_http`
	service := nomad.JobSpecServiceArgs{
		Name:       pulumi.String("web"),
		Provider:   pulumi.String("nomad"),
		Port:       pulumi.String("http"),
		CanaryTags: pulumi.ToStringArray([]string{"canary"}),
		Checks: nomad.JobSpecCheckArray{nomad.JobSpecCheckArgs{
			Type:     pulumi.String("http"),
			Path:     pulumi.String("/"),
			Interval: pulumi.String("2s"),
			Timeout:  pulumi.String("2s"),
		}},
	}
	return nomad.JobSpecArgs{
		Id: pulumi.String("web"),
		Update: nomad.JobSpecUpdateArgs{
			Canary:         pulumi.Int(1),
			MaxParallel:    pulumi.Int(2),
			MinHealthyTime: pulumi.String("1s"),
		},
		Groups: nomad.JobSpecGroupMap{"web": nomad.JobSpecGroupArgs{
			// The count belongs to the autoscaler: it starts at Min, and a release keeps whatever it is by then.
			Scaling: nomad.JobSpecScalingArgs{Min: pulumi.Int(2), Max: pulumi.Int(10)},
			Networks: nomad.JobSpecNetworkArray{nomad.JobSpecNetworkArgs{
				Ports: nomad.JobSpecPortMap{"http": nomad.JobSpecPortArgs{}},
			}},
			Services: nomad.JobSpecServiceArray{service},
			Tasks:    nomad.JobSpecTaskMap{"web": shopTask(release, serve)},
		}},
	}
}

// smokeSpec fetches the front page from the canary. A first deployment has none, so then it asks every instance.
func smokeSpec() nomad.JobSpecArgs {
	const script = `from urllib.request import urlopen
{{ range or (nomadService "canary.web") (nomadService "web") }}
assert b"Shop" in urlopen("http://{{ .Address }}:{{ .Port }}/").read()
{{ end }}`
	spec := batchSpec("smoke", nomad.JobSpecTaskArgs{
		RawExec: nomad.JobSpecRawExecArgs{
			Command: pulumi.String("python3"),
			Args:    pulumi.ToStringArray([]string{"local/smoke.py"}),
		},
		Templates: nomad.JobSpecTemplateArray{nomad.JobSpecTemplateArgs{
			Data:        pulumi.String(script),
			Destination: pulumi.String("local/smoke.py"),
			ChangeMode:  pulumi.String("noop"),
		}},
	})
	spec.Parameterized = nomad.JobSpecParameterizedArgs{}
	return spec
}

func reportSpec(release string) nomad.JobSpecArgs {
	spec := batchSpec("report", shopTask(release, `echo "Sales report by $RELEASE"`))
	spec.Periodic = nomad.JobSpecPeriodicArgs{
		Crons:           pulumi.ToStringArray([]string{"0 3 * * *"}),
		ProhibitOverlap: pulumi.Bool(true),
	}
	return spec
}
