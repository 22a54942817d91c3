// Runs examples/typescript through the Automation API. tests/it/support/driver.rs has the command line.

import { appendFileSync } from "node:fs";
import { parseArgs } from "node:util";

import { EngineEvent, LocalWorkspace } from "@pulumi/pulumi/automation";

async function main(): Promise<void> {
  const { positionals, values: flags } = parseArgs({
    allowPositionals: true,
    options: {
      "event-log": { type: "string", default: "/dev/null" },
      "expect-no-changes": { type: "boolean" },
      refresh: { type: "boolean" },
    },
  });
  const verb = (["up", "preview", "refresh", "destroy"] as const).find((known) => known === positionals[0]);
  if (verb === undefined) {
    throw new Error(`no such command: ${positionals[0]}`);
  }

  const file = process.env.DRIVER_PROGRAM === "options" ? "./options" : "./index";
  const program = async () => ({ ...(await import(file)) });
  const stack = await LocalWorkspace.selectStack({ stackName: "dev", workDir: "." }, { program });
  await stack[verb]({
    refresh: flags.refresh,
    expectNoChanges: flags["expect-no-changes"],
    onOutput: (text: string) => process.stdout.write(text),
    onEvent: (event: EngineEvent) => appendFileSync(flags["event-log"], JSON.stringify(event) + "\n"),
  });
}

main().catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
