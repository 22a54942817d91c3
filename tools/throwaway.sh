# shellcheck shell=bash
# Starts a Nomad with ACLs and one client, and leaves the script that sources this in a temporary folder with a copy of
# examples/. There `nomad` and `pulumi` use that cluster and a backend of their own. All of it goes when the script ends.
# shellcheck source=tools/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

if [[ -z ${PLUGIN:-} ]]; then
  step "Building the plugin"
  cargo build --locked --quiet
  PLUGIN=${CARGO_TARGET_DIR:-target}/debug/pulumi-resource-nomad
fi
checkout=$PWD

sandbox=$(mktemp -d)
# The reaper belongs to no sandbox itself, so it still cleans up when a test's sandbox ends this script.
exec {lifeline}> >(exec env -u TEST_SANDBOX setsid tools/reap.sh "$sandbox")
reaper=$!
trap 'exec {lifeline}>&-; wait $reaper' EXIT

# start_agent NAME READY-LINE HCL: tries random ports until the agent logs that line, and leaves the first in $port.
start_agent() {
  local log=$sandbox/$1.log config=$sandbox/$1.hcl
  for _ in 1 2 3; do
    port=$((5000 + RANDOM % 1250 * 4)) # Below the ports of the tests' own agents.
    printf '%s\n' "data_dir = \"$sandbox/$1\"" "$3" "acl { enabled = true }" \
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

mkdir "$sandbox"/{bin,state,work}
ln -s "$(realpath "$PLUGIN")" "$sandbox/bin/pulumi-resource-nomad"
cp -R examples "$sandbox/work/"
cd "$sandbox/work" || exit

unset "${!NOMAD_@}" PULUMI_STACK
export PATH=$sandbox/bin:$checkout/.tools/bin:$PATH NOMAD_CLI_SHOW_HINTS=0
export PULUMI_HOME=$sandbox/home PULUMI_BACKEND_URL=file://$sandbox/state PULUMI_CONFIG_PASSPHRASE=throwaway

step "Starting Nomad"
start_agent server "initialized keyring" "server { enabled = true, bootstrap_expect = 1 }"
export NOMAD_ADDR=http://127.0.0.1:$port
start_agent client "node registration complete" "client { enabled = true, servers = [\"127.0.0.1:$((port + 1))\"] }"
NOMAD_TOKEN=$(nomad acl bootstrap -t '{{.SecretID}}')
export NOMAD_TOKEN

# A few of Pulumi's commands download a plugin although they are told not to. They get no further than the agent.
export PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES=".*=$NOMAD_ADDR/v1/no-downloads"
