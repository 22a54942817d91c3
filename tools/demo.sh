#!/usr/bin/env bash
# Deploys examples/yaml to a throwaway Nomad, meddles with the cluster, and shows what Pulumi makes of that.
# It touches nothing outside a temporary folder, and fails if Pulumi does anything but what it says.
# shellcheck source=tools/throwaway.sh
source "$(dirname "$0")/throwaway.sh"

say() {
  printf '\n# %s\n' "$*"
}

show() {
  printf '$ %s\n' "$*"
  "$@"
}

# Shows a command, and not its output.
act() {
  printf '$ %s\n' "$*"
  quietly "$@"
}

# Shows a command that runs the engine, without the rows that a terminal would have drawn over.
engine() {
  printf '$ pulumi %s\n' "$*"
  [[ $1 == preview ]] || set -- "$@" --yes --skip-preview
  pulumi "$@" --suppress-progress --suppress-outputs |
    grep --line-buffered -vE '^$|^Duration|pulumi:pulumi:Stack [^(]|^.{4}nomad:index:\w+ \w+ ( |refresh|.{5,6}ing)'
}

# expect WHAT VALUE COMMAND...: fails unless the command prints that value.
expect() {
  local found
  found=$("${@:3}")
  [[ $found == "$2" ]] || fail "$1 is $found, and should be $2"
}

expect_count() {
  expect "the job's count" "$1" nomad job inspect -t '{{(index .TaskGroups 0).Count}}' hello
}

step "Installing the plugin"
cd examples/yaml
quietly pulumi stack init dev
quietly pulumi-resource-nomad install

say "The program has a policy, a variable, and this job as typed data."
sed -n '/^  hello:/,/^$/p' Pulumi.yaml

say "Deploy them, and wait until the job is healthy."
engine up
show nomad job allocs hello

say "Someone scales the job to the count that it has. Nomad's index moves, and nothing else does."
act nomad job scale hello 1
say "That is no change, with a refresh or without."
engine up --expect-no-changes
engine up --expect-no-changes --refresh

say "Someone scales it to 3, widens the policy, and flips a switch in the variable."
act nomad job scale hello 3
expect_count 3
sed 's/"read"/"write"/' readers.policy.hcl > wider.policy.hcl
act nomad acl policy apply readers wider.policy.hcl
act nomad var put -force nomad/jobs/hello maintenance=on
say "That is drift. A preview shows it with no refresh, and an update repairs it."
engine preview
act pulumi up --yes --skip-preview
expect_count 1
[[ $(nomad acl policy info readers) == *'policy = "read"'* ]] || fail "the policy has not been repaired"
expect "the switch" off nomad var get -item maintenance nomad/jobs/hello

say "The index moves again, and then the program changes. A stale index is no error."
act nomad job scale hello 1
show pulumi config set greeting bonjour
engine up
expect "the greeting" bonjour nomad job inspect -t '{{(index (index .TaskGroups 0).Tasks 0).Env.GREETING}}' hello

say "Nothing is left to do."
engine preview --expect-no-changes

step "Cleaning up"
quietly pulumi destroy --yes --skip-preview
