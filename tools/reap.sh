#!/usr/bin/env bash
# Waits for the end of its input. Then ends the processes of a sandbox, and removes the sandbox's folder.
# usage: reap.sh FOLDER
#
# A process belongs to the sandbox if its environment has TEST_SANDBOX=FOLDER. Nomad's executors and tasks leave their
# parent's process group and outlive the agent, but they do inherit that.
set -u
folder=${1:?usage: reap.sh FOLDER}

cat > /dev/null

for _ in {1..100}; do
  mapfile -t members < <(grep -lszxF "TEST_SANDBOX=$folder" /proc/[0-9]*/environ | cut -d/ -f3)
  ((${#members[@]})) || break
  kill -KILL "${members[@]}" 2> /dev/null
  sleep 0.02
done

# A client that runs as root mounts two tmpfs folders for each task.
cut -d' ' -f2 /proc/self/mounts | grep -F "$folder/" | xargs -r umount -l
rm -rf "$folder"
