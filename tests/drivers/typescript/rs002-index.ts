// The example of release rs.002, which must keep compiling. Don't bring it up to date.
// The shop's resources, and the order in which a release goes through them. jobs.ts says what each job runs.

import * as nomad from "@pulumi/nomad";
import * as pulumi from "@pulumi/pulumi";

import * as jobs from "./rs002-jobs";

const config = new pulumi.Config();
const release = config.require("release");

const shop = new nomad.Namespace("shop", { name: `shop-${pulumi.getStack()}`, description: "The web shop" });
export const namespace = shop.name;

new nomad.AclPolicy("developers", {
  name: pulumi.interpolate`${namespace}-developers`,
  description: "See the shop's jobs and their logs",
  rulesHcl: pulumi.interpolate`namespace "${namespace}" {
  policy       = "read"
  capabilities = ["read-logs"]
}
`,
});

// Every job in the namespace may read the variable at this path, so the password is in no job's definition.
const secrets = new nomad.Variable("secrets", {
  namespace,
  path: "nomad/jobs",
  items: { databasePassword: config.requireSecret("databasePassword") },
});

// With `detach: false`, whatever depends on a job waits until it has finished or is healthy.
const migrate = new nomad.Job(
  "migrate",
  { namespace, spec: jobs.migrate(release), detach: false },
  { dependsOn: secrets },
);
const web = new nomad.Job("web", { namespace, spec: jobs.web(release), detach: false }, { dependsOn: migrate });

// The gate: each new deployment runs the smoke test, and its canary is promoted only if that passes.
const smoke = new nomad.Job("smoke", { namespace, spec: jobs.smoke() });
const smokeTest = new nomad.JobDispatch("smoke-test", { namespace, jobId: smoke.name, triggers: [web.deploymentId] });
const promotion = new nomad.DeploymentPromotion(
  "promotion",
  { deploymentId: web.deploymentId },
  { dependsOn: smokeTest },
);

new nomad.Job("report", { namespace, spec: jobs.report(release) }, { dependsOn: promotion });
