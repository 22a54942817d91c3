"""Prints what the SDK sends to the engine for each spec in specs.py. tests/it/init/convert.rs runs this."""

import json

import pulumi
import pulumi_nomad as nomad
from specs import ALL

sent: dict[str, object] = {}


class Engine(pulumi.runtime.Mocks):
    def new_resource(self, args: pulumi.runtime.MockResourceArgs) -> tuple[str, dict]:
        sent[args.name] = args.inputs["spec"]
        return args.name, {}

    def call(self, args: pulumi.runtime.MockCallArgs) -> dict:
        return {}


@pulumi.runtime.test
def send() -> pulumi.Output:
    return pulumi.Output.all(*(nomad.Job(str(number), spec=spec).id for number, spec in enumerate(ALL)))


pulumi.runtime.set_mocks(Engine())
send()
text = json.dumps([sent[str(number)] for number in range(len(ALL))])
# Every number has become a float on the way.
print(json.dumps(json.loads(text, parse_float=lambda it: int(it[:-2]) if it.endswith(".0") else float(it))))
