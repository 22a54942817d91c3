#!/usr/bin/env bash
# Opens a shell in which `pulumi` and `nomad` work on a throwaway cluster, for trying the guides and the examples.
# shellcheck source=tools/throwaway.sh
source "$(dirname "$0")/throwaway.sh"

cat << EOF

Nomad is at $NOMAD_ADDR, and NOMAD_TOKEN has its management token.
This folder is temporary, and has a copy of examples/. Type \`exit\` to delete it and the cluster.

EOF
# Without the user's start-up files, which may point NOMAD_ADDR at a real cluster.
PS1='playground:\W\$ ' bash --norc {lifeline}>&- || true
