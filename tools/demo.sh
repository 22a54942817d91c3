#!/usr/bin/env bash
# Deploys examples/yaml to a throwaway Nomad, meddles with the job, and shows what Pulumi makes of that.
# It touches nothing outside a temporary folder, and fails if Pulumi does anything but what it says.
# shellcheck source=tools/lib.sh
source "$(dirname "$0")/lib.sh"

step "Building the plugin"
cargo build --locked --quiet
checkout=$PWD
plugin_version=$(version)

sandbox=$(mktemp -d)
exec {lifeline}> >(exec setsid tools/reap.sh "$sandbox")
reaper=$!
trap 'exec {lifeline}>&-; wait $reaper' EXIT

unset "${!NOMAD_@}" PULUMI_STACK
export PATH=$checkout/.tools/bin:$PATH NOMAD_CLI_SHOW_HINTS=0
export PULUMI_HOME=$sandbox/home PULUMI_BACKEND_URL=file://$sandbox PULUMI_CONFIG_PASSPHRASE=demo
export PULUMI_IGNORE_AMBIENT_PLUGINS=true
cp -R examples/yaml "$sandbox/project"
cd "$sandbox/project"

# start_agent NAME READY-LINE HCL: tries random ports until the agent logs that line, and leaves the first in $port.
start_agent() {
  local log=$sandbox/$1.log config=$sandbox/$1.hcl
  for _ in 1 2 3; do
    port=$((10001 + RANDOM % 2500 * 4))
    printf '%s\n' "data_dir = \"$sandbox/$1\"" "$3" \
      "ports { http = $port, rpc = $((port + 1)), serf = $((port + 2)) }" > "$config"
    TEST_SANDBOX=$sandbox nomad agent -config "$checkout/tools/agent.hcl" -config "$config" &> "$log" {lifeline}>&- &
    disown
    while kill -0 $! 2> /dev/null; do
      grep -qs "$2" "$log" && return
      sleep 0.1
    done
  done
  fail "Nomad did not start:"$'\n'"$(tail "$log")"
}

say() {
  printf '\n# %s\n' "$*"
}

show() {
  printf '$ %s\n' "$*"
  "$@"
}

# Shows a command that runs the engine, without the rows that a terminal would have drawn over.
engine() {
  printf '$ pulumi %s\n' "$*"
  [[ $1 == preview ]] || set -- "$@" --yes --skip-preview
  pulumi "$@" --suppress-progress --suppress-outputs |
    grep --line-buffered -vE '^$|^Duration|pulumi:pulumi:Stack [^(]|^.{4}nomad:index:Job hello ( |refresh|.{5,6}ing)'
}

scale() {
  echo "\$ nomad job scale hello $1"
  quietly nomad job scale hello "$1"
}

expect_count() {
  local count
  count=$(nomad job inspect -t '{{(index .TaskGroups 0).Count}}' hello)
  [[ $count == "$1" ]] || fail "the job's count is $count, and should be $1"
}

step "Starting Nomad"
start_agent server "initialized keyring" "server { enabled = true, bootstrap_expect = 1 }"
export NOMAD_ADDR=http://127.0.0.1:$port
start_agent client "node registration complete" "client { enabled = true, servers = [\"127.0.0.1:$((port + 1))\"] }"

step "Installing the plugin"
quietly pulumi plugin install resource nomad "$plugin_version" --exact \
  --file "${CARGO_TARGET_DIR:-$checkout/target}/debug/pulumi-resource-nomad"
quietly pulumi stack init dev

say "Deploy the job, and wait until it is healthy."
engine up
show nomad job allocs hello

say "Someone scales it to the count that it has. Nomad's index moves, and nothing else does."
scale 1
say "That is no change, with a refresh or without."
engine up --expect-no-changes
engine up --expect-no-changes --refresh

say "Someone scales it to 3."
scale 3
expect_count 3
say "That is drift. A preview shows it with no refresh, and an update repairs it."
engine preview
engine up
expect_count 1

say "The index moves again, and then the program changes. A stale index is no error."
scale 1
show pulumi config set greeting bonjour
engine up
nomad job inspect hello | grep bonjour > /dev/null || fail "the job does not have the new greeting"

say "Nothing is left to do."
engine preview --expect-no-changes

step "Cleaning up"
quietly pulumi destroy --yes --skip-preview
