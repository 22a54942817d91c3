#!/usr/bin/env node
// Stands in for `pulumi-language-nodejs`, which no package registry has. Like that host, it leaves all the work to the
// runner in Pulumi's Node.js SDK, which compiles the project's TypeScript as it loads it. It also stands in for
// `pulumi-language-go`, in a project that has its compiled program at `./program`.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";

import * as grpc from "@grpc/grpc-js";
import { LanguageRuntimeService } from "@pulumi/pulumi/proto/language_grpc_pb";
import { GetRequiredPluginsResponse, RunRequest, RunResponse } from "@pulumi/pulumi/proto/language_pb";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";

// The runner exits with this code when it has reported the error itself.
const REPORTED = 32;

const engine = process.argv[process.argv.length - 1];

function run(call: grpc.ServerUnaryCall<RunRequest, RunResponse>, reply: grpc.sendUnaryData<RunResponse>): void {
  const request = call.request;
  const options = {
    monitor: request.getMonitorAddress(),
    engine,
    organization: request.getOrganization(),
    project: request.getProject(),
    stack: request.getStack(),
    pwd: request.getPwd(),
  };
  const flags = Object.entries(options).flatMap(([name, value]) => [`--${name}`, value]);
  const dryRun = request.getDryrun() ? ["--dry-run"] : [];
  const runner = (): string => require.resolve("@pulumi/pulumi/cmd/run", { paths: [request.getPwd()] });
  const env = {
    ...process.env,
    ...Object.fromEntries(Object.entries(options).map(([name, value]) => [`PULUMI_${name.toUpperCase()}`, value])),
    PULUMI_DRY_RUN: String(request.getDryrun()),
    PULUMI_NODEJS_TYPESCRIPT: "true",
    PULUMI_CONFIG: JSON.stringify(Object.fromEntries(request.getConfigMap().toArray())),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(request.getConfigsecretkeysList()),
  };
  const compiled = `${request.getPwd()}/program`;
  const [command, ...rest] = existsSync(compiled) ? [compiled] : [process.execPath, runner(), ...flags, ...dryRun, "."];
  const child = spawn(command, rest, {
    cwd: request.getPwd(),
    env,
    stdio: ["ignore", "inherit", "inherit"],
  });
  child.on("exit", (code) => {
    const error = code === 0 || code === REPORTED ? "" : `the program exited with code ${code}`;
    reply(null, new RunResponse().setBail(code === REPORTED).setError(error));
  });
}

function always<T>(response: T): grpc.handleUnaryCall<unknown, T> {
  return (_call, reply) => reply(null, response);
}

const server = new grpc.Server();
server.addService(LanguageRuntimeService, {
  run,
  getPluginInfo: always(new PluginInfo()),
  getRequiredPlugins: always(new GetRequiredPluginsResponse()),
});
server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) => {
  if (error !== null) {
    throw error;
  }
  console.log(port);
});
