// The example of release rs.002, which must keep compiling. Don't bring it up to date.
// The shop's jobs, as typed data. The fields are those of Nomad's jobspec, in camelCase.

import * as nomad from "@pulumi/nomad";

type Spec = nomad.types.input.JobSpec;
type Task = nomad.types.input.JobSpecTask;

// A task of the shop. A shell script stands in for your image: use `driver: "docker"` and `config: { image }` here.
function shopTask(release: string, script: string): Task {
  return {
    driver: "raw_exec",
    config: { command: "/bin/sh", args: ["-c", script] },
    env: { RELEASE: release },
    templates: [
      {
        data: 'DATABASE_PASSWORD={{ with nomadVar "nomad/jobs" }}{{ .databasePassword.Value | toJSON }}{{ end }}',
        destination: "secrets/database.env",
        env: true,
      },
    ],
    resources: { cpu: 50, memory: 64 },
  };
}

// Runs once for each release. A failure stops the release, so Nomad must not try again by itself.
export function migrate(release: string): Spec {
  const task = shopTask(release, 'test -n "$DATABASE_PASSWORD" && echo "Migrated to $RELEASE"');
  return {
    id: "migrate",
    type: "batch",
    reschedule: { attempts: 0 },
    groups: { migrate: { restart: { attempts: 0 }, tasks: { migrate: task } } },
  };
}

export function web(release: string): Spec {
  const serve =
    'echo "Shop $RELEASE" > local/index.html && exec python3 -m http.server -d local -b $NOMAD_IP_http $NOMAD_PORT_http';
  return {
    id: "web",
    update: { canary: 1, maxParallel: 2, minHealthyTime: "1s" },
    groups: {
      web: {
        // The count belongs to the autoscaler: it starts at `min`, and a release keeps whatever it is by then.
        scaling: { min: 2, max: 10 },
        networks: [{ ports: { http: {} } }],
        services: [
          {
            name: "web",
            provider: "nomad",
            port: "http",
            canaryTags: ["canary"],
            checks: [{ type: "http", path: "/", interval: "2s", timeout: "2s" }],
          },
        ],
        tasks: { web: shopTask(release, serve) },
      },
    },
  };
}

// Fetches the front page from the canary. A first deployment has none, so then it asks every instance.
export function smoke(): Spec {
  const script = `from urllib.request import urlopen
{{ range or (nomadService "canary.web") (nomadService "web") }}
assert b"Shop" in urlopen("http://{{ .Address }}:{{ .Port }}/").read()
{{ end }}`;
  const task: Task = {
    driver: "raw_exec",
    config: { command: "python3", args: ["local/smoke.py"] },
    templates: [{ data: script, destination: "local/smoke.py", changeMode: "noop" }],
  };
  return {
    id: "smoke",
    type: "batch",
    parameterized: {},
    reschedule: { attempts: 0 },
    groups: { smoke: { restart: { attempts: 0 }, tasks: { smoke: task } } },
  };
}

export function report(release: string): Spec {
  return {
    id: "report",
    type: "batch",
    periodic: { crons: ["0 3 * * *"], prohibitOverlap: true },
    groups: { report: { tasks: { report: shopTask(release, 'echo "Sales report by $RELEASE"') } } },
  };
}
