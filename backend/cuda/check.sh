#!/usr/bin/env bash
# Checks rltrain on this machine's GPU and prints one table. It needs no Go and no network, and ends within eight
# minutes. `make gpu-bundle` puts it beside the binaries that it runs.
#
# Usage: check.sh [DIR]    DIR takes the logs; the default is a new temporary folder
set -euo pipefail

readonly solved_return=475 most_turns=3
# The seconds of each kind of check. Those before the sanitizer fit in allowed_seconds even if they all hang.
readonly allowed_seconds=470 suite_seconds=90 all_suites_seconds=180 training_seconds=30
readonly peer_seconds=75 probe_seconds=30 alone_seconds=25 arm_seconds=60 sanitizer_seconds=120
bundle=$(cd "$(dirname "$0")" && pwd)
logs=${1:-$(mktemp -d)}
mkdir -p -- "$logs"
logs=$(cd -- "$logs" && pwd)
work=$(mktemp -d "$logs/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
# The cache spares the peer's later turns their compilation.
export RLTRAIN_REQUIRE_CUDA=1 JAX_COMPILATION_CACHE_DIR=$work/jax
gzip -dc "$bundle/rltrain.gz" >rltrain
chmod +x rltrain

# field KEY FILE prints the last value that a key has in rltrain's indented JSON.
field() { sed -nE "s/^ *\"$1\": \"?([^\"]*[^\",])\"?,?\$/\1/p" "$2" | tail -n 1; }

if ! timeout 60 ./rltrain doctor --backend=cuda --json >"$logs/doctor.json"; then
	echo "check.sh: rltrain doctor failed, so nothing else was run; see $logs/doctor.json" >&2
	exit 1
fi
device=$(field device "$logs/doctor.json")
emulated() { [[ $device == emulator ]]; }

milliseconds() { date +%s%3N; }
# decimal N UNIT prints N / UNIT to two places.
decimal() { printf '%d.%02d' "$(($1 / $2))" "$(($1 * 100 / $2 % 100))"; }

median() {
	local sorted
	mapfile -t sorted < <(printf '%s\n' "$@" | sort -n)
	echo $(((sorted[($# - 1) / 2] + sorted[$# / 2]) / 2))
}

# limited runs a command for what is left of its check's time. The emulator takes as long as it needs.
limited() {
	local left=$((deadline - SECONDS))
	if emulated; then
		"$@"
	elif ((left > 0)); then
		timeout --kill-after=2 "$left" "$@"
	else
		return 124
	fi
}

table='' targets='' failures=0 note='' deadline=0 last_deadline=$all_suites_seconds
line() { printf '%-22s %-8s %8s  %s' "$@"; }
row() { table+=$(line "$@")$'\n'; }

# check NAME SECONDS COMMAND... adds a row, with whatever the command leaves in note.
check() {
	local name=$1 log=$logs/${1// /-}.log start seconds=- result=passed status=0
	start=$(milliseconds) note='' deadline=$((SECONDS + $2 < last_deadline ? SECONDS + $2 : last_deadline))
	shift 2
	echo "checking: $name" >&2
	"$@" >"$log" 2>&1 || status=$?
	if ((status != 0)); then
		result=FAILED note="${note:+$note; }see $log" failures=$((failures + 1))
		if ((status == 124)); then note="out of time; $note"; fi
		tail -n 20 "$log" >&2
	fi
	emulated || seconds=$(decimal $(($(milliseconds) - start)) 1000)
	row "$name" "$result" "$seconds" "$note"
}

# target NAME MEASURED COMPARISON WANTED UNIT WORDS adds a row to the targets. They are an H100's, so a miss is no failure.
target() {
	local result=missed figure='not measured'
	if [[ -z $2 ]]; then
		result=-
	else
		figure="$(decimal "$2" "$5")$6"
		if test "$2" "$3" "$4"; then result=met; fi
	fi
	targets+=$(line "$1" "$result" '' "$figure; the target is $(($4 / $5))$6")$'\n'
}

learns() {
	local score
	limited ./rltrain --backend=cuda --regulator meta-trust --quiet --json --out run >summary.json || return
	score=$(field eval_return summary.json)
	note="CartPole-v1 return $score (needs $solved_return)"
	emulated || note+=", $(field steps_per_second summary.json | cut -d. -f1) steps/s"
	[[ $score =~ ^[0-9]+(\.[0-9]+)?$ ]] && ((${score%.*} >= solved_return))
}

# timed WORKLOAD [PEER] takes turns with the peer while there is time, and leaves the medians in speed and percent. The
# peer runs only where python3 has a JAX that finds the card, and fails unless it learns.
timed() {
	local ours=() theirs=() peer=${2:-} start turn status=0
	if [[ $peer ]]; then
		timeout --kill-after=2 "$probe_seconds" python3 -c 'import jax; jax.devices("gpu")' || peer=''
	fi
	for ((turn = 1; turn <= most_turns; turn++)); do
		start=$SECONDS
		limited ./rltrain bench "$1" --backend=cuda --threads=0 --json | tee ours.json || { status=$? && break; }
		ours+=("$(field steps_per_second ours.json | cut -d. -f1)")
		if [[ $peer ]]; then
			./rltrain config "$bundle/$1.toml" --json | limited python3 "$bundle/$peer" | tee theirs.json || { status=$? && break; }
			theirs+=("$(sed -E 's/.*"steps_per_second": ([0-9]+).*/\1/' theirs.json)")
		fi
		((deadline - SECONDS > SECONDS - start + 1)) || break
	done
	((${#ours[@]} > 0)) || return "$status"
	speed=$(median "${ours[@]}")
	note="$speed steps/s, the median of ${#ours[@]}"
	if ((${#theirs[@]} > 0 && status == 0)); then
		note+="; JAX $(median "${theirs[@]}") steps/s" percent=$((speed * 100 / $(median "${theirs[@]}")))
	elif [[ ${2:-} && ! $peer ]]; then
		note+='; no JAX for this card'
	fi
	return "$status"
}

# arm trains the many-cheetahs workload as a user would, and leaves the milliseconds from start to exit in took.
arm() {
	local start
	start=$(milliseconds)
	limited ./rltrain --backend=cuda --preset sb3 --env HalfCheetah-v4 --steps 120000 --seeds 1024 --quiet --json --out arm || return
	took=$(($(milliseconds) - start)) note='a whole run, with its logs, saves and evaluation'
}

on_card() { if emulated; then row "$1" skipped - 'it needs a real card'; else check "$@"; fi; }

# workload NAME MILLIONS SECONDS [PEER] times a workload against its target in steps a second.
workload() {
	speed='' percent=''
	on_card "$1" "$3" timed "$1" "${4:-}"
	target "$1" "$speed" -ge $(($2 * 1000000)) 1000000 'M steps/s'
	if [[ ${4:-} ]]; then target "$1 / JAX" "$percent" -ge 300 100 ' times'; fi
}

sanitized() { limited compute-sanitizer --tool "$1" --error-exitcode 1 "./$2.test" -test.v -test.run "$3"; }

row check result seconds ''
row doctor passed - ''
families=()
for packed in "$bundle"/suites/*.test.gz; do
	suite=$(basename "$packed" .test.gz)
	gzip -dc "$packed" >"$suite.test"
	chmod +x "$suite.test"
	check "$suite suite" "$suite_seconds" limited "./$suite.test" -test.v
	[[ $suite == cuda || $suite == ppo ]] || families+=("$suite")
done
last_deadline=$allowed_seconds
check training "$training_seconds" learns
workload large-agent 60 "$peer_seconds" peer_jax.py
workload many-agents 25 "$peer_seconds" peer_jax.py
workload locomotion 20 "$alone_seconds"
took=''
on_card many-cheetahs "$arm_seconds" arm
target many-cheetahs "$took" -le 30000 1000 ' s'

if emulated; then
	row compute-sanitizer skipped - 'it needs a real card'
elif ! command -v compute-sanitizer >/dev/null; then
	row compute-sanitizer skipped - 'it is not on PATH'
else
	check 'cuda memcheck' "$sanitizer_seconds" sanitized memcheck cuda '^TestConformance$'
	for family in "${families[@]}"; do
		check "$family memcheck" "$sanitizer_seconds" sanitized memcheck "$family" .
	done
	check 'cuda racecheck' "$sanitizer_seconds" sanitized racecheck cuda '^TestConformance$'
fi

printf 'device: %s\nlogs: %s\n\n%sTargets for an H100:\n%s' "$device" "$logs" "$table" "$targets"
if emulated; then echo $'\nThis was the emulator: it says nothing about a real card, or about speed.'; fi
((failures == 0))
