// A job with the two options that the YAML host lacks. tests/it/restarts.rs runs this.

import { readFileSync } from "node:fs";

import * as nomad from "@pulumi/nomad";
import * as pulumi from "@pulumi/pulumi";

const retryOnce = new pulumi.ErrorHook("retry-once", (failure) => failure.errors.length < 2);

new nomad.Job(
  "migration",
  { jobspec: readFileSync("job.hcl", "utf8"), detach: false },
  { replacementTrigger: readFileSync("trigger", "utf8"), hooks: { onError: [retryOnce] } },
);
