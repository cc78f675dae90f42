#!/usr/bin/env bash
# Usage: launch/local.sh [--dry_run] N ARGS...
#
# Runs `jaxdocmt ARGS...` as N processes on loopback, with a GPU each if there are GPUs.
set -eu
# shellcheck source=launch/common.sh
. "$(dirname "$0")/common.sh"

{ (($# > 1)) && is_count "$1"; } || usage 2 >&2
count=$1
shift
names_config "$@" || refuse "Only a job with a --config shares its work. Other commands use all GPUs in one process."

count_gpus() {
    if [[ ${JAX_PLATFORMS:-} == cpu ]]; then
        echo 0
    elif [[ ${CUDA_VISIBLE_DEVICES+set} ]]; then
        tr , '\n' <<<"$CUDA_VISIBLE_DEVICES" | grep -c '^[^-]' # -1 hides them all.
    else
        nvidia-smi --list-gpus 2>/dev/null | grep -c '^GPU '
    fi
}
gpus=$(count_gpus) || true
((gpus == 0 || gpus >= count)) ||
    refuse "$count processes need a GPU each, and $gpus can be seen. Start fewer, or set JAX_PLATFORMS=cpu."

port=PORT
$dry_run || port=$("$python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')

living=()
signal() { kill "-$1" ${living[@]+"${living[@]}"} 2>/dev/null || true; }

# Background processes ignore Ctrl-C, so it reaches them as SIGTERM, on which they save.
stopping=false
stop() { $stopping || signal TERM; stopping=true; }
trap stop TERM HUP
trap 'if $stopping; then signal KILL; else say "Saving. Press Ctrl-C again to kill."; stop; fi' INT

unset JAXDOCMT_CLUSTER
for ((id = 0; id < count; id++)); do
    job=(env "JAXDOCMT_PROCESSES=$count" "JAXDOCMT_PROCESS_ID=$id" "JAXDOCMT_COORDINATOR=127.0.0.1:$port")
    ((gpus == 0)) || job+=("JAX_LOCAL_DEVICE_IDS=$id")
    job+=("$python" -m jaxdocmt.main "$@")
    if $dry_run; then
        quote "${job[@]}"
    else
        "${job[@]}" &
        living[id]=$!
    fi
done
! $stopping || signal TERM # Some started after the signal.

result=0
deadline=
while ((${#living[@]})); do # bash 3.2 has no `wait -n`.
    sleep 0.1 || true
    for id in "${!living[@]}"; do
        ! kill -0 "${living[id]}" 2>/dev/null || continue
        wait "${living[id]}" && status=0 || status=$?
        unset "living[$id]"
        ((status != 0 && result == 0)) || continue
        result=$status
        ((status == 2 || status == 143)) || say "Process $id ended with status $status. Stopping the others."
        stop
        # After 143 the others may still be saving. After a crash they would wait for their peer.
        deadline=$((SECONDS + (status == 143 ? ${JAXDOCMT_HEARTBEAT_SECONDS:-100} : 5)))
    done
    if [[ $deadline ]] && ((SECONDS > deadline)); then signal KILL; fi
done
exit "$result"
