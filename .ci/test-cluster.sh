#!/usr/bin/env bash
# Starts a two-node Slurm on loopback, runs a study on it with examples/slurm/study.sh, and interrupts each shard in
# another way. The results must be those of one process. Run it with `make test-cluster`.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=.ci/helpers.sh
source "$repository/.ci/helpers.sh"
needs munged slurmctld slurmd sbatch ip jq pgrep
isolate --net --uts

# No setting of a real cluster may reach these clients.
unset "${!SLURM@}" "${!SBATCH_@}" "${!SQUEUE_@}" "${!SCANCEL_@}" RLTRAIN_IMAGE
export LC_ALL=C SLURM_CONF=$work/slurm.conf PATH=$work/bin:$repository/build/cluster:$PATH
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
		# cred_expire is also how long a requeued job must wait.
		AuthInfo=socket=$work/munge.socket,cred_expire=10
		StateSaveLocation=$work/state
		SlurmctldPidFile=$work/slurmctld.pid
		SlurmdPidFile=$work/%n.pid
		SlurmdSpoolDir=$work/%n
		SlurmdParameters=config_overrides
		MailProg=/bin/true
		MessageTimeout=60
		MinJobAge=86400
		ProctrackType=proctrack/linuxproc
		TaskPlugin=task/none
		SelectType=select/cons_tres
		SchedulerParameters=batch_sched_delay=0,sched_interval=1
		PreemptType=preempt/partition_prio
		PreemptMode=REQUEUE
		NodeName=a NodeAddr=127.0.0.1 NodeHostname=localhost Port=7001 CPUs=1 RealMemory=8192
		NodeName=b NodeAddr=127.0.0.1 NodeHostname=localhost Port=7002 CPUs=1 RealMemory=8192
		PartitionName=batch Nodes=a,b Default=YES
		PartitionName=urgent Nodes=a,b PriorityTier=2
	END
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
nodes_are_idle() { [[ $(sinfo --noheader --partition=batch --format='%D %t' 2>/dev/null) == "2 idle" ]]; }

# A stand-in, which notes its arguments and runs the command without a container.
mkdir "$work/bin"
cat >"$work/bin/apptainer" <<'END'
#!/usr/bin/env bash
while [[ $1 != rltrain ]]; do echo "$1" && shift; done >apptainer.arguments
exec "$@"
END
chmod +x "$work/bin/apptainer"

shards=5
submit() { sbatch --parsable --cpus-per-task=1 "$@" "$repository/examples/slurm/study.sh" "$shards" "$study" "$out" --backend cpu; }
field() { scontrol show job "$1" | grep -oP "\\b$2=\\K\\S+"; }
is() { [[ $(field "$1" JobState) == "$2" ]]; }
said() { grep -qs "$2" "slurm-$1.out"; }
queue() { scontrol update PartitionName=batch State="$1"; }

# catch TASK starts a held task and freezes its rltrain, whose process is then $pid, as soon as that has trained a little.
# However long Slurm then takes, the work is still in hand. The queue stays shut so that what it saves can be inspected.
catch() {
	scontrol release "$1"
	await "task $1 to train" training "$1"
	kill -STOP "$pid"
	queue DOWN
}
training() {
	if said "$1" exited; then fail "task $1 ended before it could be interrupted"; fi
	pid=$(pgrep --full "^rltrain study .* --shard ${1#*_}/$shards ") || return 1
	log=$(find "/proc/$pid/fd" -lname '*/metrics.jsonl' -printf '%l' -quit 2>/dev/null) && [[ -n $log && -s $log ]]
}

# thaw lets rltrain go on once SIGTERM waits for it. Where Slurm sends that itself, it also sends SIGCONT.
thaw() {
	await "SIGTERM to reach rltrain" terminated
	kill -CONT "$pid"
}
terminated() { ((0x$(awk '/^ShdPnd/ { print $2 }' "/proc/$pid/status") >> 14 & 1)); }

# saved TASK STATE checks that the task stopped midway, saved, and was left in that state.
saved() {
	await "task $1 to stop" said "$1" exited
	said "$1" "exited 75" || fail "task $1 did not exit 75"
	await "task $1 to be $2" is "$1" "$2"
	same "the unit of task $1" "$(jq -r '"\(.status) \(.total_steps > 0)"' "${log%/*}/summary.json")" "interrupted true"
	queue UP
}
finished() {
	await "task $1 to finish" is "$1" COMPLETED
	same "the restarts of task $1" "$(field "$1" Restarts)" "$2"
}

# A shard must last long enough to be caught on any machine, so it gets about two seconds of this one's processor.
TIMEFORMAT=%U
seconds=$({ time rltrain --env Pendulum-v1 --preset sb3 --seeds 16 --steps 2048 --set eval.episodes=0 --backend cpu --threads 1 \
	--quiet --out "$work/probe" >/dev/null; } 2>&1)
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
]

[base]
preset = "sb3"
steps = $(jq --null-input "2 / $seconds | ceil * 2048")
env.id = "Pendulum-v1"
ppo.n_steps = 512
END

step "one process"
rltrain study "$study" --out "$work/whole" --backend cpu --quiet >/dev/null
step "starting Slurm"
start_slurm

# Tasks 0 to 3 of five. The last to start has the array's own job ID, so a careless requeue of it would take in the rest.
array=$(submit --hold --array=0-3)
report=$(OUT=$out sbatch --parsable --dependency="afterany:$array" --wrap "rltrain report \"\$OUT\"")

step "an administrator requeues task 0"
catch "${array}_0"
scontrol requeue "${array}_0"
saved "${array}_0" PENDING

step "an urgent job preempts task 1"
catch "${array}_1"
sbatch --quiet --partition=urgent --nodelist="$(field "${array}_1" BatchHost)" --wrap true
saved "${array}_1" PENDING

step "the user cancels task 2"
catch "${array}_2"
scancel "${array}_2"
saved "${array}_2" CANCELLED
cancelled=${log%/*}

step "task 3 meets a second copy of itself"
finished "${array}_0" 1
finished "${array}_1" 1
released=$SECONDS
catch "${array}_3"
queue UP
twin=$(submit --array=3)_3
await "the copy to find the lock taken" said "$twin" "exited 75"
await "the copy to requeue itself" is "$twin" PENDING
scancel "$twin"

step "task 3 nears its time limit"
queue DOWN
scontrol update JobId="${array}_3" TimeLimit=$(((SECONDS - released) / 60 + 2))
thaw
scontrol update JobId="${array}_3" TimeLimit=60
saved "${array}_3" PENDING
finished "${array}_3" 1
finished "${array}_0" 1

step "the report names what is missing"
await "the report" is "$report" COMPLETED
same "task 2" "$(field "${array}_2" JobState)" CANCELLED
same "missing units" "$(jq '.missing | length' "$out/results.json")" 2
jq -e --arg unit "${cancelled#"$out"/}" '.missing | tostring | contains($unit)' "$out/results.json" >/dev/null ||
	fail "the cancelled unit is not among $(jq -c .missing "$out/results.json")"

step "shards 2 and 4 run with an image, and task 4 is warned"
rerun=$(RLTRAIN_IMAGE="$work/rltrain image.sif" submit --hold --array=2,4)
catch "${rerun}_4"
arguments=(exec --nv --pwd "$home")
for folder in "$home" "$out" "$work/the study's, \"\"file\"\""; do
	arguments+=(--mount "type=bind,\"source=$folder\",\"destination=$folder\"")
done
same "Apptainer's arguments" "$(<apptainer.arguments)" "$(printf '%s\n' "${arguments[@]}" "$work/rltrain image.sif")"
scancel --batch --signal=USR1 "${rerun}_4"
thaw
saved "${rerun}_4" PENDING
scontrol release "${rerun}_2"

step "a shard that does not exist fails for good"
wrong=$(submit --array=$shards)_$shards
await "the task to fail" is "$wrong" FAILED
same "its exit code and restarts" "$(field "$wrong" ExitCode) $(field "$wrong" Restarts)" "2:0 0"
finished "${rerun}_2" 0
finished "${rerun}_4" 1

rltrain report "$out" >/dev/null
same "missing units" "$(jq '.missing | length' "$out/results.json")" 0
cmp "$work/whole/results.json" "$out/results.json" || fail "the array's results differ from one process's"
same "the nodes that ran shards" "$(sed -n 's/^shard .* on //p' ./*.out | sort -u | xargs)" "a b"
same "processes that outlived their task" "$(pgrep --list-full '^rltrain$' || true)" ""
step passed
