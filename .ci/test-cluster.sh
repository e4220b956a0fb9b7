#!/usr/bin/env bash
# Starts a two-node Slurm on loopback, runs a study on it with examples/slurm/study.sh, and interrupts each shard in
# another way. The results must be those of one process. Run it with `make test-cluster`.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=.ci/helpers.sh
source "$repository/.ci/helpers.sh"
needs munged slurmctld slurmd sbatch ip jq pgrep taskset
isolate --net --uts
# On one core, whatever slows Slurm and this script slows training as much, so no load lets a shard outrun its interruption.
taskset --cpu-list --pid "$(cut -d ' ' -f 39 /proc/self/stat)" $$ >/dev/null

# No setting of a real cluster may reach these clients.
unset "${!SLURM@}" "${!SBATCH_@}" "${!SQUEUE_@}" "${!SCANCEL_@}" RLTRAIN_IMAGE
SCONTROL=$(command -v scontrol)
export SCONTROL LC_ALL=C SLURM_CONF=$work/slurm.conf PATH=$work/bin:$PATH RLTRAIN=$repository/build/cluster/rltrain
# Names that a careless script would split or expand.
home="$work/my \$HOME" study="../the study's, \"file\"/a b.toml" out="$work/out: *, \$(x)"
mkdir -p "$home" "$work/state"
chmod 755 "$work"
cd "$home"

show_logs() {
	squeue --states=all --array >&2 || true
	tail -n 12 "$work"/*.log "$home"/*.out >&2 || true
}
trap '(($? == 0)) || show_logs' EXIT

start_slurm() {
	hostname localhost
	ip link set lo up
	# Slurm looks up addresses with AI_ADDRCONFIG, for which 127.0.0.1 does not count as having IPv4.
	ip address add 127.0.0.2/8 dev lo
	cat >"$SLURM_CONF" <<-END
		ClusterName=test
		SlurmctldHost=localhost(127.0.0.1)
		# cred_expire is also how long a requeued job waits, so each stays pending until this script resumes it.
		AuthInfo=socket=$work/munge.socket,cred_expire=3600
		StateSaveLocation=$work/state
		SlurmctldPidFile=$work/slurmctld.pid
		SlurmdPidFile=$work/%n.pid
		SlurmdSpoolDir=$work/%n
		SlurmdParameters=config_overrides
		MailProg=/bin/true
		MessageTimeout=60
		KillWait=600
		BatchStartTimeout=600
		MinJobAge=86400
		ProctrackType=proctrack/linuxproc
		TaskPlugin=task/none
		SelectType=select/cons_tres
		SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
		PreemptType=preempt/partition_prio
		PreemptMode=REQUEUE
		SelectTypeParameters=CR_CPU_Memory
		DefMemPerCPU=500
		GresTypes=gpu
		NodeName=a NodeAddr=127.0.0.1 NodeHostname=localhost Port=7001 CPUs=64 RealMemory=65536 Gres=gpu:1
		NodeName=b NodeAddr=127.0.0.1 NodeHostname=localhost Port=7002 CPUs=4 RealMemory=8192
		# Here a slow machine cannot take a task past its limit.
		PartitionName=batch Nodes=a Default=YES OverTimeLimit=UNLIMITED
		PartitionName=strict Nodes=a
		PartitionName=spare Nodes=b
		PartitionName=urgent Nodes=b PriorityTier=2
	END
	echo "NodeName=a Name=gpu File=/dev/null" >"$work/gres.conf"
	(umask 077 && head -c 128 /dev/urandom >"$work/munge.key")
	munged --foreground --key-file="$work/munge.key" --socket="$work/munge.socket" --pid-file="$work/munge.pid" \
		--seed-file="$work/munge.seed" &>"$work/munged.log" &
	await munged test -S "$work/munge.socket"
	slurmctld -D &>"$work/slurmctld.log" &
	for node in a b; do
		mkdir "$work/$node"
		slurmd -D -N "$node" &>"$work/slurmd-$node.log" &
	done
	await "both nodes" nodes_are_idle
}
nodes_are_idle() { [[ $(sinfo --noheader --partition=batch,spare --format='%D %t' 2>/dev/null) == "2 idle" ]]; }

mkdir "$work/bin"
# A stand-in, which notes its arguments and runs the command without a container.
cat >"$work/bin/apptainer" <<'END'
#!/usr/bin/env bash
while [[ $1 != rltrain ]]; do echo "$1" && shift; done >apptainer.arguments
exec "$@"
END
# With INSTEAD, that script runs in rltrain's place. With FREEZE, a task's first run is stopped as soon as it has trained a
# little, so that the work is still in hand however long Slurm takes.
cat >"$work/bin/rltrain" <<'END'
#!/usr/bin/env bash
[[ -z $INSTEAD ]] || exec bash -c "$INSTEAD" rltrain "$@"
if [[ -n $FREEZE && -z $SLURM_RESTART_COUNT ]]; then
	while [[ -d /proc/$$ ]]; do
		log=$(find /proc/$$/fd -lname '*/metrics.jsonl' -printf '%l' -quit 2>/dev/null)
		[[ -s $log ]] && kill -STOP $$ && echo "$$ $log" >"frozen-${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID" && break
		sleep 0.02
	done &
fi
exec "$RLTRAIN" "$@"
END
# With BUSY, the first two calls fail.
cat >"$work/bin/scontrol" <<'END'
#!/bin/sh
[ -z "$BUSY" ] || [ "$(echo >>busy.calls && wc -l <busy.calls)" -gt 2 ] || { echo "Socket timed out on send/recv operation" >&2 && exit 1; }
exec "$SCONTROL" "$@"
END
chmod +x "$work"/bin/*

shards=6
submit() { sbatch --parsable "$@" "$repository/examples/slurm/study.sh" "$shards" "$study" "$out" --backend cpu --threads 1; }
field() { "$SCONTROL" show job "$1" | grep -oP "\\b$2=\\K\\S+"; }
is() { [[ $(field "$1" JobState) == "$2" ]]; }
said() { grep -qs "$2" "slurm-$1.out"; }

# catch TASK waits until the task's rltrain is frozen. Its process is then $pid, and its metrics are in $log.
catch() {
	await "task $1 to train" frozen "$1"
	read -r pid log <"frozen-$1"
}
frozen() {
	[[ -s frozen-$1 ]] && return
	if said "$1" exited; then fail "task $1 ended before it could be interrupted"; fi
	return 1
}

# thaw lets rltrain go on once SIGTERM waits for it. Where Slurm sends that itself, it also sends SIGCONT.
thaw() {
	await "SIGTERM to reach rltrain" terminated
	kill -CONT "$pid"
}
terminated() { ((0x$(awk '/^ShdPnd/ { print $2 }' "/proc/$pid/status") >> 14 & 1)); }

# left TASK STATE RESTARTS checks that the task exited 75, and what became of it.
left() {
	await "task $1 to stop" said "$1" exited
	said "$1" "exited 75" || fail "task $1 did not exit 75"
	await "task $1 to end" ended "$1"
	same "the state and restarts of task $1" "$(field "$1" JobState) $(field "$1" Restarts)" "$2 $3"
}
ended() { [[ ! $(field "$1" JobState) =~ RUNNING|COMPLETING ]]; }

# saved TASK STATE RESTARTS also checks that it stopped midway, and saved.
saved() {
	left "$@"
	same "the unit of task $1" "$(jq -r '"\(.status) \(.total_steps > 0)"' "${log%/*}/summary.json")" "interrupted true"
}

# A node refuses a job that starts in the second in which it ended.
resume() { sleep 1 && for task; do scontrol update JobId="$task" StartTime=now TimeLimit=60; done; }
finished() {
	await "task $1 to finish" is "$1" COMPLETED
	same "the restarts of task $1" "$(field "$1" Restarts)" "$2"
}

# asks WANT OPTIONS... submits a task with those options, and notes the cores, memory and threads that it must get.
declare -A wanted
asks() { wanted[$(INSTEAD='echo "$@"' submit --array=0 "${@:2}")_0]=$1; }

# Slurm looks at time limits every 30 s from its start. All else is done while the tasks that need that wait for it.
step "starting Slurm"
start_slurm

# A shard gets about half a second of this machine's processor.
TIMEFORMAT=%U
seconds=$({ time rltrain --env Pendulum-v1 --preset sb3 --seeds 16 --steps 1024 --set ppo.n_steps=128 --set eval.episodes=0 \
	--backend cpu --threads 1 --quiet --out "$work/probe" >/dev/null; } 2>&1)
mkdir "${study%/*}"
cat >"$study" <<END
seeds = 16
baseline = "plain"
arm = [
  { name = "plain" },
  { name = "trust", regulator = [{ kind = "meta-trust" }] },
  { name = "fast", ppo.learning_rate = 1e-3 },
  { name = "slow", ppo.learning_rate = 1e-4 },
  { name = "near", ppo.gamma = 0.9 },
  { name = "far", ppo.gamma = 0.999 },
]

[base]
preset = "sb3"
steps = $(jq --null-input "0.5 / $seconds | ceil * 1024")
env.id = "Pendulum-v1"
ppo.n_steps = 128
END

# Tasks 0 to 3 of six, from a user whose settings hide them from squeue and point scontrol elsewhere.
array=$(FREEZE=1 SQUEUE_STATES=PENDING SQUEUE_PARTITION=urgent SQUEUE_USERS=nobody \
	submit --hold --array=0-3 --export=ALL,SLURM_CLUSTERS=elsewhere)
report=$(OUT=$out sbatch --parsable --dependency="afterany:$array" --wrap "rltrain report \"\$OUT\"")
scontrol update JobId="${array}_1" Partition=spare
scontrol release "$array"

timed=$(FREEZE=1 RLTRAIN_IMAGE="$work/rltrain image.sif" submit --array=4)_4
# This one is still saving when its time runs out.
late=$(INSTEAD="trap '' TERM; echo saving; until scontrol show job \$SLURM_JOB_ID | grep -q Reason=TimeLimit; do sleep 1; done; exit 75" \
	submit --array=0 --partition=strict)_0
# The last task to start has the array's own job ID, so a careless requeue of it would take in the other.
busy=$(BUSY=1 INSTEAD="((SLURM_ARRAY_TASK_ID == 1)) && exit 75; sleep infinity" submit --array=0-1)
pinned=$(INSTEAD="exit 75" submit --array=0 --no-requeue)_0
wrong=$(submit --array=$shards)_$shards
asks "4 2000M 4"
asks "6 3G 6" --cpus-per-task=6 --mem=3G
asks "1 500M 1" --mincpus=1
asks "4 400M 4" --mem-per-cpu=100M
SLURM_CPUS_PER_TASK=9 asks "2 3G 2" --gpus=1 --cpus-per-gpu=2 --mem-per-gpu=3G

catch "$timed"
scontrol update JobId="$timed" TimeLimit=2
await "task $late to start" said "$late" saving
await "its time to be cut" scontrol update JobId="$late" EndTime=now+2

step "an administrator requeues task 0"
catch "${array}_0"
scontrol requeue "${array}_0"
saved "${array}_0" PENDING 1

step "an urgent job preempts task 1"
catch "${array}_1"
sbatch --quiet --partition=urgent --wrap true
saved "${array}_1" PENDING 1

step "the user cancels task 2"
catch "${array}_2"
scancel "${array}_2"
saved "${array}_2" CANCELLED 0
cancelled=${log%/*}

step "task 3 meets a second copy of itself, and is then warned"
catch "${array}_3"
twin=$(submit --array=3)_3
resume "${array}_0" "${array}_1"
rltrain study "$study" --out "$work/whole" --backend cpu --quiet >/dev/null
left "$twin" PENDING 1
scancel --batch --signal=USR1 "${array}_3"
thaw
saved "${array}_3" PENDING 1
resume "${array}_3"

step "options for cores and memory"
for task in "${!wanted[@]}"; do
	finished "$task" 0
	threads=$(grep -oP -- '--threads \K\d+(?= --backend)' "slurm-$task.out")
	same "the resources of task $task" "$(field "$task" NumCPUs) $(field "$task" mem | cut -d , -f 1) $threads" "${wanted[$task]}"
done

step "a busy controller, --no-requeue, and a shard that does not exist"
left "${busy}_1" PENDING 1
same "the task beside it" "$(field "${busy}_0" JobState) $(field "${busy}_0" Restarts)" "RUNNING 0"
left "$pinned" FAILED 0
await "the task to fail" is "$wrong" FAILED
same "its exit code and restarts" "$(field "$wrong" ExitCode) $(field "$wrong" Restarts)" "2:0 0"

step "the report names what is missing"
for task in 0 1 3; do finished "${array}_$task" 1; done
await "the report" is "$report" COMPLETED
same "task 2" "$(field "${array}_2" JobState)" CANCELLED
same "missing units" "$(jq '.missing | length' "$out/results.json")" 3
jq -e --arg unit "${cancelled#"$out"/}" '.missing | tostring | contains($unit)' "$out/results.json" >/dev/null ||
	fail "the cancelled unit is not among $(jq -c .missing "$out/results.json")"
rerun=$(submit --array=2,5)

step "task 4, which runs with an image, nears its time limit"
arguments=(exec --nv --pwd "$home")
for folder in "$home" "$out" "$work/the study's, \"\"file\"\""; do
	arguments+=(--mount "type=bind,\"source=$folder\",\"destination=$folder\"")
done
same "Apptainer's arguments" "$(<apptainer.arguments)" "$(printf '%s\n' "${arguments[@]}" "$work/rltrain image.sif")"
catch "$timed"
thaw
saved "$timed" PENDING 1
resume "$timed"

step "a task passes its time limit"
left "$late" PENDING 1
finished "$timed" 1
for task in 2 5; do finished "${rerun}_$task" 0; done

rltrain report "$out" >/dev/null
same "missing units" "$(jq '.missing | length' "$out/results.json")" 0
cmp "$work/whole/results.json" "$out/results.json" || fail "the array's results differ from one process's"
same "the nodes that ran shards" "$(sed -n 's/^shard .* on //p' ./*.out | sort -u | xargs)" "a b"
same "processes that outlived their task" "$(pgrep --list-full '^rltrain$' || true)" ""
step passed
