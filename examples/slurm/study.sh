#!/usr/bin/env bash
# Runs a study as a Slurm array, a shard in each task. A task that is preempted or runs out of time saves, goes back
# into the queue and continues. See docs/clusters.md.
#
#     sbatch --array=0-7 study.sh 8 STUDY DIR [flags of rltrain study]
#
# rltrain comes from PATH, or from the Apptainer image that RLTRAIN_IMAGE names. Options given to sbatch win over those
# below. A --mem or --cpus-per-task here would make it refuse --mem-per-cpu, --mem-per-gpu or --cpus-per-gpu.
#
#SBATCH --job-name=rltrain
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --mincpus=4
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

if [[ $# -lt 3 || ! $1 =~ ^[1-9][0-9]*$ || -z ${SLURM_ARRAY_TASK_ID:-} ]]; then
	echo "usage: sbatch --array=0-LAST study.sh SHARDS STUDY DIR [flags], where LAST is SHARDS - 1" >&2
	exit 2
fi
# The count is an argument, since SLURM_ARRAY_TASK_COUNT is 2 when --array=3,7 reruns two shards of eight.
shard=$SLURM_ARRAY_TASK_ID/$1 study=$2 out=$3
shift 3
# Not SLURM_JOB_ID: one task shares that with the array, and would requeue all the others with it.
task=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID

rltrain=(rltrain)
if [[ -n ${RLTRAIN_IMAGE:-} ]]; then
	mkdir -p -- "$out"
	rltrain=(apptainer exec --nv --pwd "$PWD")
	while IFS= read -r -d '' folder; do
		# --mount takes CSV. --bind would split a name at its commas and colons.
		folder=${folder//\"/\"\"}
		rltrain+=(--mount "type=bind,\"source=$folder\",\"destination=$folder\"")
	done < <(realpath --no-symlinks --zero -- "$PWD" "$out" "$(dirname -- "$study")" | sort --zero-terminated --unique)
	rltrain+=("$RLTRAIN_IMAGE" rltrain)
fi

# Slurm warns this shell alone of the time limit, and bash runs traps only while its child is in the background.
pid='' stopping=''
stop() {
	stopping=1
	[[ -z $pid ]] || kill -TERM "$pid" 2>/dev/null || true
}
trap stop USR1 TERM
"${rltrain[@]}" study "$study" --out "$out" --shard "$shard" --threads "$SLURM_CPUS_ON_NODE" "$@" &
pid=$!
[[ -z $stopping ]] || stop

# A trap ends a wait early, while rltrain is still saving.
while kill -0 "$pid" 2>/dev/null; do wait "$pid" || true; done
status=0
wait "$pid" || status=$?
# The signal came before rltrain was ready to catch it.
[[ -z $stopping || $status != 143 ]] || status=75
echo "shard $shard exited $status on $SLURMD_NODENAME"

requeue() {
	# With Incomplete, Slurm leaves alone a task that it is already ending: one that was cancelled, or that it requeues itself.
	scontrol requeue Incomplete "$task" || return
	# That also passes over a task whose time ran out meanwhile.
	local job
	job=$(scontrol --all show job "$task") || return
	[[ $job != *" Reason=TimeLimit "* ]] || scontrol requeue "$task"
}

if ((status == 75)); then
	unset SLURM_CLUSTERS # it would send scontrol to another cluster
	# A busy or absent controller gets half an hour. "Disabled" is its answer for a job with --no-requeue.
	deadline=$((SECONDS + 1800))
	until refusal=$(requeue 2>&1); do
		echo "requeueing $task: ${refusal:-interrupted}" >&2
		[[ $refusal != *disabled* && $SECONDS -lt $deadline ]] || break
		sleep 5 || true
	done
fi
exit "$status"
