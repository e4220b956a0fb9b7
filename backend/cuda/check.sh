#!/usr/bin/env bash
# Checks rltrain on this machine's GPU and prints one table. It needs no Go and no network, and ends within eight
# minutes. `make gpu-bundle` puts it beside the binaries that it runs.
#
# Usage: check.sh [DIR]    DIR takes the logs; the default is a new temporary folder
set -euo pipefail

readonly allowed_seconds=470 solved_return=475
bundle=$(cd "$(dirname "$0")" && pwd)
logs=${1:-$(mktemp -d)}
mkdir -p -- "$logs"
logs=$(cd -- "$logs" && pwd)
work=$(mktemp -d "$logs/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
export RLTRAIN_REQUIRE_CUDA=1

# field KEY FILE prints the last value that a key has in rltrain's indented JSON.
field() { sed -nE "s/^ *\"$1\": \"?([^\"]*[^\",])\"?,?\$/\1/p" "$2" | tail -n 1; }

if ! timeout 60 "$bundle/rltrain" doctor --backend=cuda --json >"$logs/doctor.json"; then
	echo "check.sh: rltrain doctor failed, so nothing else was run; see $logs/doctor.json" >&2
	exit 1
fi
device=$(field device "$logs/doctor.json")
emulated() { [[ $device == emulator ]]; }

# limited runs a command for what is left of the time. The emulator takes as long as it needs.
limited() {
	local left=$((allowed_seconds - SECONDS))
	if emulated; then
		"$@"
	else
		timeout --kill-after=5 "$((left > 0 ? left : 1))" "$@"
	fi
}

table='' failures=0 note=''
row() { table+=$(printf '%-22s %-8s %8s  %s' "$@")$'\n'; }

# check NAME COMMAND... adds a row, with whatever the command leaves in note.
check() {
	local name=$1 log=$logs/${1// /-}.log start=$SECONDS result=passed status=0
	shift
	echo "checking: $name" >&2
	note=''
	"$@" >"$log" 2>&1 || status=$?
	if ((status != 0)); then
		result=FAILED note="${note:+$note; }see $log" failures=$((failures + 1))
		if ((status == 124)); then note="out of time; $note"; fi
		tail -n 20 "$log" >&2
	fi
	row "$name" "$result" "$(emulated && echo - || echo $((SECONDS - start)))" "$note"
}

learns() {
	local score
	limited "$bundle/rltrain" --backend=cuda --regulator meta-trust --quiet --json --out run >summary.json || return
	score=$(field eval_return summary.json)
	note="CartPole-v1 return $score (needs $solved_return)"
	emulated || note+=", $(field steps_per_second summary.json | cut -d. -f1) steps/s"
	[[ $score =~ ^[0-9]+(\.[0-9]+)?$ ]] && ((${score%.*} >= solved_return))
}

# The peer runs only where python3 has JAX, and counts only if it found the card.
timed() {
	local ours theirs
	limited "$bundle/rltrain" bench "$1" --backend=cuda --threads=0 --json | tee ours.json || return
	ours=$(field steps_per_second ours.json | cut -d. -f1)
	note="$ours steps/s, $(field run_seconds ours.json | cut -d. -f1) s for the whole run"
	[[ -e $bundle/$1.toml ]] || return 0
	if ! python3 -c 'import jax; jax.devices("gpu")' 2>/dev/null; then
		note+='; no JAX for this card'
		return
	fi
	"$bundle/rltrain" config "$bundle/$1.toml" --json | limited python3 "$bundle/peer_jax.py" | tee theirs.json || return
	theirs=$(sed -E 's/.*"steps_per_second": ([0-9]+).*/\1/' theirs.json)
	note+="; JAX $theirs steps/s, so $((ours * 100 / theirs))%"
}

sanitized() { limited compute-sanitizer --tool "$1" --error-exitcode 1 "./$2.test" -test.v -test.run "$3"; }

row check result seconds ''
row doctor passed - ''
families=()
for packed in "$bundle"/suites/*.test.gz; do
	suite=$(basename "$packed" .test.gz)
	gzip -dc "$packed" >"$suite.test"
	chmod +x "$suite.test"
	check "$suite suite" limited "./$suite.test" -test.v
	[[ $suite == cuda || $suite == ppo ]] || families+=("$suite")
done
check training learns
for workload in large-agent many-agents locomotion many-cheetahs; do
	if emulated; then row "$workload" skipped - 'it needs a real card'; else check "$workload" timed "$workload"; fi
done

if emulated; then
	row compute-sanitizer skipped - 'it needs a real card'
elif ! command -v compute-sanitizer >/dev/null; then
	row compute-sanitizer skipped - 'it is not on PATH'
else
	check 'cuda memcheck' sanitized memcheck cuda '^TestConformance$'
	for family in "${families[@]}"; do
		check "$family memcheck" sanitized memcheck "$family" .
	done
	check 'cuda racecheck' sanitized racecheck cuda '^TestConformance$'
fi

printf 'device: %s\nlogs: %s\n\n%s' "$device" "$logs" "$table"
if emulated; then echo $'\nThis was the emulator: it says nothing about a real card, or about speed.'; fi
((failures == 0))
