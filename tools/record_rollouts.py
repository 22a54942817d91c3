#!/usr/bin/env python3
"""Records rollouts on a real Nomad agent, for the verdict's replay tests.

usage: record_rollouts.py http://127.0.0.1:4646 tests/data/rollouts/1.11.3.jsonl

The agent must be a fresh, throwaway one with one client that runs `raw_exec` tasks: this registers jobs on it and
forces a garbage collection. Each line of the output is one look at one job, cut down to the fields that the verdict
reads. A look that equals the one before it is left out.
"""

import json
import re
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any] | list[Any] | str | int | bool | None

SECOND = 10**9
SERVE = "exec sleep 600"
CRASH = "exit 3"
NO_RETRY = {"Attempts": 0, "Unlimited": False}
ONE_RETRY = {"Attempts": 1, "Interval": 600 * SECOND, "Delay": 5 * SECOND, "DelayFunction": "constant"}
LATE_RETRY = {"Attempts": 0, "Unlimited": True, "Delay": 600 * SECOND, "DelayFunction": "constant"}


def fields(names: str, **nested: Json) -> dict[str, Any]:
    return dict.fromkeys(names.split()) | nested


# What to keep. None keeps a value whole, and `*` stands for every key of a map.
JOB = fields(
    "ID Namespace Region Type Stop Version CreateIndex JobModifyIndex Periodic ParameterizedJob Priority Meta",
    TaskGroups=fields("Name Count", Update=fields("ProgressDeadline"), Tasks=fields("Name Lifecycle Env")),
)
METRICS = fields("NodesEvaluated NodesFiltered ConstraintFiltered DimensionExhausted QuotaExhausted")
EVALUATION = fields("ID JobID Status CreateIndex ModifyIndex Wait WaitUntil", FailedTGAllocs={"*": METRICS})
STATE = fields("DesiredTotal DesiredCanaries HealthyAllocs Promoted AutoPromote")
DEPLOYMENT = fields(
    "ID Status StatusDescription JobVersion JobCreateIndex JobSpecModifyIndex CreateIndex", TaskGroups={"*": STATE}
)
EVENT = fields("Type DisplayMessage ExitCode Signal FailsTask")
ALLOCATION = fields(
    "ID NodeID TaskGroup JobVersion DesiredStatus ClientStatus FollowupEvalID NextAllocation CreateIndex",
    DeploymentStatus=fields("Healthy Canary"),
    TaskStates={"*": fields("State Failed Restarts", Events=EVENT)},
)


def trim(value: Json, keep: dict[str, Any] | None) -> Json:
    if keep is None or value is None:
        return value
    if isinstance(value, list):
        return [trim(item, keep) for item in value if not is_routine(item)]
    if "*" in keep:
        return {key: trim(item, keep["*"]) for key, item in value.items()}
    return {key: trim(value[key], keep[key]) for key in keep if value.get(key) or is_unhealthy(key, value)}


def is_routine(item: Json) -> bool:
    return item.get("Type") in ("Received", "Task Setup")


def is_unhealthy(key: str, value: dict[str, Any]) -> bool:
    """False differs from absent only here."""
    return key == "Healthy" and value.get(key) is False


def call(method: str, path: str, body: Json = None) -> Json:
    data = None if body is None else json.dumps(body).encode()
    try:
        with urllib.request.urlopen(urllib.request.Request(f"{sys.argv[1]}/v1/{path}", data, method=method)) as reply:
            return json.loads(reply.read() or "null")
    except urllib.error.HTTPError as error:
        if error.code == 404:
            return None
        raise RuntimeError(f"{method} {path}: {error.read().decode()}") from error


def group(script: str, name: str = "web", count: int = 1, memory: int = 10, **more: Json) -> dict[str, Any]:
    task = {
        "Name": "app",
        "Driver": "raw_exec",
        "Config": {"command": more.pop("command", "/bin/sh"), "args": ["-c", script]} | more.pop("config", {}),
        "Env": {"SCRIPT": script},
        "Resources": {"CPU": 10, "MemoryMB": memory},
    }
    restart = {"Attempts": 0, "Mode": "fail"}
    return {"Name": name, "Count": count, "Tasks": [task], "RestartPolicy": restart} | more


def update(**more: Json) -> dict[str, Any]:
    # On a busy machine, a crash can take seconds to be noticed.
    times = {"MinHealthyTime": 5 * SECOND, "HealthyDeadline": 29 * SECOND, "ProgressDeadline": 30 * SECOND}
    return {"MaxParallel": 3} | times | more


def watched(script: str, name: str = "web", count: int = 1, **more: Json) -> dict[str, Any]:
    return group(script, name, count, **({"Update": update()} | more))


class Recording:
    """The looks at one job since its last write."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.written: Json = None
        self.looks: list[Any] = []

    def register(self, *groups: dict[str, Any], **more: Json) -> None:
        call("PUT", "jobs", {"Job": {"ID": self.name, "Datacenters": ["dc1"], "TaskGroups": groups} | more})

    def write(self, *groups: dict[str, Any], **more: Json) -> "Recording":
        self.register(*groups, **more)
        self.written = trim(call("GET", f"job/{self.name}"), JOB)
        self.looks = []
        return self

    def look(self) -> str:
        def read(what: str, keep: dict[str, Any]) -> Json:
            return trim(call("GET", f"job/{self.name}{what}"), keep)

        while True:
            look = {"evaluations": read("/evaluations", EVALUATION), "deployments": read("/deployments", DEPLOYMENT)}
            look |= {"allocations": read("/allocations", ALLOCATION), "job": read("", JOB)}
            if look["evaluations"] == read("/evaluations", EVALUATION):
                break
        if self.looks[-1:] != [look]:
            self.looks.append(look)
        return json.dumps(look, separators=(",", ":"))

    def until(self, pattern: str, times: int = 1) -> "Recording":
        """Looks until `pattern` occurs so many times in a look, and no evaluation is about to run."""
        deadline = time.monotonic() + 120
        while True:
            look = self.look()
            evaluations = self.looks[-1]["evaluations"]
            busy = any(each["Status"] == "pending" and "WaitUntil" not in each for each in evaluations)
            if len(re.findall(pattern, look)) >= times and not busy:
                return self
            if time.monotonic() > deadline:
                raise TimeoutError(f"{self.name}: no {pattern} in {look}")
            time.sleep(0.3)

    def then(self, method: str, what: str, body: Json = None) -> "Recording":
        call(method, f"job/{self.name}{what}", body)
        return self

    def scale(self, count: int) -> "Recording":
        return self.then("POST", "/scale", {"Count": count, "Target": {"Group": "web"}})

    def overwrite(self, *groups: dict[str, Any]) -> "Recording":
        self.register(*groups)
        return self

    def stable(self, *groups: dict[str, Any]) -> "Recording":
        return self.write(*groups).until(SUCCESSFUL)


SUCCESSFUL = '"Status":"successful"'
FAILED = '"Status":"failed"'
BLOCKED = '"Status":"blocked"'
CANCELLED = '"Status":"cancelled"'
RUNNING = '"ClientStatus":"running"'
COMPLETE = '"ClientStatus":"complete"'
CRASHED = '"ClientStatus":"failed"'
SETTLED = ""
HUGE = 10**8
ELSEWHERE = [{"LTarget": "${attr.kernel.name}", "Operand": "=", "RTarget": "hunter2"}]
SLOW = update(MinHealthyTime=25 * SECOND)
UNWATCHED = update(MaxParallel=0)
HALF = '[ "$NOMAD_ALLOC_INDEX" = 0 ] || exit 3; exec sleep 600'


def system(r: Recording, script: str, end: str, **more: Json) -> Recording:
    """System jobs have deployments from Nomad 1.11 on, and before that the allocations say it all."""
    r.write(watched(script, **more), Type="system").until(end)
    return r.until(FAILED if end == CRASHED else SUCCESSFUL) if r.looks[-1]["deployments"] else r


SCENARIOS: dict[str, Callable[[Recording], Recording]] = {
    "healthy": lambda r: r.stable(watched(SERVE, count=2)),
    "crash": lambda r: r.write(watched(CRASH, ReschedulePolicy=LATE_RETRY)).until(FAILED),
    "no-command": lambda r: r.write(watched(SERVE, command="/hunter2", ReschedulePolicy=NO_RETRY)).until(FAILED),
    "in-place": lambda r: r.stable(watched(SERVE)).write(watched(SERVE), Priority=60).until(SUCCESSFUL, 2),
    "one-group-changed": lambda r: (
        r.stable(watched(SERVE), watched(SERVE, "db"))
        .write(watched(f"{SERVE}0"), watched(SERVE, "db"))
        .until(SUCCESSFUL, 2)
    ),
    "auto-revert": lambda r: (
        r.stable(watched(SERVE)).write(watched(CRASH, Update=update(AutoRevert=True))).until(SUCCESSFUL, 2)
    ),
    "manual-canary": lambda r: (
        r.stable(watched(SERVE, count=2))
        .write(watched(f"{SERVE}0", count=2, Update=update(Canary=1)))
        .until('"Healthy":true,"Canary":true')
    ),
    "auto-canary": lambda r: (
        r.stable(watched(SERVE))
        .write(watched(f"{SERVE}0", Update=update(Canary=1, AutoPromote=True)))
        .until(SUCCESSFUL, 2)
    ),
    "no-room": lambda r: r.write(watched(SERVE, memory=HUGE)).until(BLOCKED),
    "no-match": lambda r: r.write(watched(SERVE, Constraints=ELSEWHERE)).until(BLOCKED),
    "unwatched": lambda r: r.write(group(SERVE, Update=UNWATCHED)).until(RUNNING),
    "unwatched-crash": lambda r: r.write(group(CRASH, Update=UNWATCHED, ReschedulePolicy=NO_RETRY)).until(CRASHED),
    "unwatched-retry": lambda r: r.write(group(CRASH, Update=UNWATCHED, ReschedulePolicy=LATE_RETRY)).until(CRASHED),
    "count-0": lambda r: r.stable(watched(SERVE)).write(watched(SERVE, count=0)).until(SETTLED),
    "half-stuck": lambda r: (
        r.write(watched(HALF, count=2, ReschedulePolicy=NO_RETRY))
        .until(FAILED)
        .write(watched(HALF, count=2, ReschedulePolicy=NO_RETRY), Priority=60)
        .until(SUCCESSFUL)
    ),
    "delayed": lambda r: (
        r.write(watched(CRASH, ReschedulePolicy=LATE_RETRY))
        .until(FAILED)
        .write(watched(CRASH, ReschedulePolicy=LATE_RETRY), Priority=60)
        .until(SETTLED)
    ),
    "superseded": lambda r: (
        r.write(watched(SERVE, Update=SLOW)).until(SETTLED).overwrite(watched(f"{SERVE}0")).until(CANCELLED)
    ),
    "stopped": lambda r: r.write(watched(SERVE, Update=SLOW)).until(SETTLED).then("DELETE", "").until(CANCELLED),
    "purged": lambda r: (
        r.write(watched(SERVE, Update=SLOW)).until(RUNNING).then("DELETE", "?purge=true").until('"job":null')
    ),
    "scaled": lambda r: r.write(group(SERVE, Update=UNWATCHED)).scale(2).until(RUNNING, 2),
    "batch": lambda r: r.write(group("true", count=2), Type="batch").until(COMPLETE, 2),
    "batch-crash": lambda r: r.write(group(CRASH, ReschedulePolicy=NO_RETRY), Type="batch").until(CRASHED),
    "batch-retries": lambda r: r.write(group(CRASH, ReschedulePolicy=ONE_RETRY), Type="batch").until(CRASHED, 2),
    "batch-second-try": lambda r: r.write(
        group("mkdir ../../../$NOMAD_JOB_ID && exit 3; rmdir ../../../$NOMAD_JOB_ID", ReschedulePolicy=ONE_RETRY),
        Type="batch",
    ).until(COMPLETE),
    "batch-stopped": lambda r: r.write(group(SERVE), Type="batch").until(RUNNING).then("DELETE", "").until(COMPLETE),
    "sysbatch": lambda r: r.write(group("true"), Type="sysbatch").until(COMPLETE),
    "sysbatch-crash": lambda r: r.write(group(CRASH), Type="sysbatch").until(CRASHED),
    "sysbatch-not-rerun": lambda r: (
        r.write(group("true"), Type="sysbatch")
        .until(COMPLETE)
        .write(group("true"), Type="sysbatch", Priority=60)
        .until(SETTLED)
    ),
    "system": lambda r: system(r, SERVE, RUNNING),
    "system-crash": lambda r: system(r, CRASH, CRASHED),
    "system-no-match": lambda r: r.write(watched(SERVE, Constraints=ELSEWHERE), Type="system").until(SETTLED),
    "system-no-room": lambda r: r.write(watched(SERVE, memory=HUGE), Type="system").until(BLOCKED),
    "system-no-node": lambda r: r.write(watched(SERVE), Type="system", Datacenters=["dc2"]).until(SETTLED),
    "periodic": lambda r: r.write(
        group("true"), Type="batch", Periodic={"Spec": "0 0 1 1 *", "SpecType": "cron"}
    ).until(SETTLED),
    "parameterized": lambda r: r.write(group("true"), Type="batch", ParameterizedJob={}).until(SETTLED),
}


def collected() -> Recording:
    """A failed service after garbage collection, which must not run while the others do."""
    r = Recording("collected").write(watched(CRASH, ReschedulePolicy=NO_RETRY)).until(FAILED)
    # One round takes the allocations, and a later one the deployment.
    while '"deployments":[]' not in r.look():
        call("PUT", "system/gc")
        time.sleep(1)
    r.looks = r.looks[-1:]
    return r


def main() -> None:
    with ThreadPoolExecutor(8) as pool:
        recordings = list(pool.map(lambda name: SCENARIOS[name](Recording(name)), SCENARIOS))
    lines = []
    for r in [*recordings, collected()]:
        lines.append({"scenario": r.name, "written": r.written})
        # A look leaves the job out while it is still the one that was written.
        lines += [{k: v for k, v in look.items() if k != "job" or v != r.written} for look in r.looks]
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    Path(sys.argv[2]).write_text(re.sub(r"(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "", text))


if __name__ == "__main__":
    main()
