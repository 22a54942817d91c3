// A job that ignores `modifyIndex` while the configuration says so. tests/it/scenarios/languages.rs runs this.

import { readFileSync } from "node:fs";

import * as nomad from "@pulumi/nomad";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

const provider = new nomad.Provider("cluster", { address: config.require("address") });

const team = new nomad.Namespace("team", { description: "Home of the hello job" }, { provider });

const hello = new nomad.Job(
  "hello",
  {
    jobspec: readFileSync("hello.nomad.hcl", "utf8"),
    hcl2: { vars: { namespace: team.name, greeting: "hello" } },
  },
  { provider, ignoreChanges: config.requireBoolean("keepOutsideChanges") ? ["modifyIndex"] : [] },
);

export const namespace = hello.namespace;
