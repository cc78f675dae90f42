#!/usr/bin/env bash
# Usage: launch/slurm.sh [--dry_run] NODES GPUS_PER_NODE [SBATCH_FLAGS...] -- ARGS...
#
# Submits `jaxdocmt ARGS...` with a task for each GPU. Before its time limit, the job saves and queues again.
set -eu
# shellcheck source=launch/common.sh
. "$(dirname "$0")/common.sh"

{ (($# > 2)) && is_count "$1" && is_count "$2"; } || usage 2 >&2

# Not --gpus-per-task: JAX picks a task's GPU from all of the node's, by the task's number.
flags=(
    --job-name=jaxdocmt "--nodes=$1" "--ntasks-per-node=$2" "--gpus-per-node=$2"
    --requeue --open-mode=append --signal=B:USR1@300
)
shift 2
while (($#)) && [[ $1 != -- ]]; do
    flags+=("$1")
    shift
done
(($# > 1)) || refuse "Put -- between the flags of sbatch and those of jaxdocmt."
shift
names_config "$@" || refuse "The job would only fail after queueing: give it a --config."

unset JAX_LOCAL_DEVICE_IDS # Every task would inherit it, and take the same GPU.
set -- sbatch "${flags[@]}" "$root/launch/slurm_job.sh" \
    srun --kill-on-bad-exit=1 --export=ALL,JAXDOCMT_CLUSTER=slurm "$python" -m jaxdocmt.main "$@"
if $dry_run; then quote "$@"; else exec "$@"; fi
