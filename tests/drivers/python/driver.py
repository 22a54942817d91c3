"""Runs the working directory's __main__.py through the Automation API.

tests/it/support/driver.rs has the command line.
"""

import argparse
import enum
import json
import os
import re
import runpy
import sys

from pulumi import automation


def program() -> None:
    runpy.run_path("__main__.py", run_name="__main__")


def as_engine_json(value: object) -> object:
    """Spells an event as the engine did, before the SDK made objects of it."""
    if isinstance(value, enum.Enum):
        return value.value
    return {re.sub("_(.)", lambda match: match[1].upper(), name): field for name, field in vars(value).items()}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("verb", choices=["up", "preview", "refresh", "destroy"])
    parser.add_argument("--event-log", default=os.devnull)
    parser.add_argument("--expect-no-changes", action="store_true", default=argparse.SUPPRESS)
    parser.add_argument("--refresh", action="store_true", default=argparse.SUPPRESS)
    parser.add_argument("--replace", action="append", default=argparse.SUPPRESS)
    options = vars(parser.parse_args())

    sys.path.insert(0, os.getcwd())
    stack = automation.Stack.select("dev", automation.LocalWorkspace(work_dir=os.getcwd(), program=program))
    with open(options.pop("event_log"), "w", encoding="utf-8") as log:
        getattr(stack, options.pop("verb"))(
            on_output=print,
            on_event=lambda event: print(json.dumps(event, default=as_engine_json), file=log),
            **options,
        )


if __name__ == "__main__":
    main()
