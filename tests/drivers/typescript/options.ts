// A provider with an option of each type. tests/it/configuration/languages.rs runs this.

import * as nomad from "@pulumi/nomad";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

const provider = new nomad.Provider("cluster", {
  address: config.require("address"),
  skipVerify: true,
  headers: [{ name: "X-Team", value: "hunter2" }],
  authJwt: { authMethod: config.require("method"), loginToken: config.require("jwt") },
  ignoreEnvVars: { NOMAD_REGION: true },
});

new nomad.Namespace("team", {}, { provider });
