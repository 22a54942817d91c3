"""One Nomad job. Nothing here is particular to this plugin."""

from pathlib import Path

import pulumi_nomad as nomad

nomad.Job("hello", jobspec=Path("hello.nomad.hcl").read_text(encoding="utf-8"), detach=False)
