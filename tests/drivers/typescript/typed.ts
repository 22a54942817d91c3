// A job as typed data. tests/it/typed/languages.rs runs this.

import * as nomad from "@pulumi/nomad";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

new nomad.Job("web", {
  spec: {
    id: config.require("id"),
    type: nomad.JobSpecType.Service,
    groups: {
      web: {
        count: 3,
        tasks: {
          app: {
            docker: { image: config.require("image"), networkMode: "host" },
            killTimeout: "20s",
            resources: { memory: 64 },
            env: { PORT: "${NOMAD_PORT_http}", KEY: pulumi.secret("hunter2") },
            templates: [{ destination: "local/app.conf", data: 'port = "$${x}" %{if}\n' }],
          },
        },
      },
    },
  },
});

// `tsc` fails on any of these marks whose next line compiles.
function mistakes(): nomad.JobArgs[] {
  return [
    // @ts-expect-error: a count is a number.
    { spec: { id: "web", groups: { web: { count: "3" } } } },
    // @ts-expect-error: the name is misspelt.
    { spec: { id: "web", groups: { web: { tasks: { app: { driver: "docker", resources: { memroy: 64 } } } } } } },
    // @ts-expect-error: so is this one.
    { spec: { id: "web", tasks: { app: { docker: { image: "app", netwrokMode: "host" } } } } },
    // @ts-expect-error: the image is missing.
    { spec: { id: "web", tasks: { app: { docker: {} } } } },
    // @ts-expect-error: the ID is missing.
    { spec: { type: "service" } },
  ];
}

// An enum's field takes any string, and an output of one.
function fromNewerNomad(driver: pulumi.Output<string>, type: string): nomad.JobArgs {
  return { spec: { id: "web", type, tasks: { app: { driver, lifecycle: { hook: "newer" } } } } };
}
