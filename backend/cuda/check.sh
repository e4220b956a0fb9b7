#!/usr/bin/env bash
# Checks and times rltrain on this machine's GPU within nine minutes, and leaves one table and one archive of logs.
# It needs no Go and no network. `make gpu-bundle` puts it beside what it runs, and docs/checking-a-card.md describes it.
#
# Usage: check.sh [DIR]    DIR takes the two files; the default is a new temporary folder
# It exits 0 if all checks passed, 1 if any failed, 77 if none failed but some are incomplete, and 2 if it cannot start.

# shellcheck disable=SC2317,SC2329 # most functions are called through check
set -uo pipefail

# The targets, on an H100.
declare -rA millions_of_steps=([large-agent]=110 [many-agents]=45 [locomotion]=50 [robot-network]=10)
readonly cheetahs_seconds=15 times_jax=3

# A check returns one of these, and so does the script. 77 is what test harnesses take for a test that could not run.
readonly passed=0 failed=1 incomplete=77
readonly cannot_start=2 timed_out=124
readonly allowed_seconds=525 archive_bytes=$((16 << 20))
readonly solved_return=475 most_turns=3 most_launches=4000 hot_kernels=3
readonly workloads=(large-agent many-agents locomotion many-cheetahs robot-network)

# What the checks so far have found.
results=() kernels=() device='' cores=$(nproc) slowest='' least_share=''
# Reasons not to run a check: one that needs any device, a real card, or bf16, and any at all.
no_device='' no_card='' no_bf16='' stopped=''
child='' reached_end=''
# A caller sets these for one call of check or limited.
target='' signal=QUIT input=/dev/null

# Reading and reckoning

# field KEY FILE prints the last value that a key has in rltrain's indented JSON.
field() { sed -nE "s/^ *\"$1\": \"?([^\"]*[^\",])\"?,?\$/\1/p" "$2" | tail -n 1; }
# figure FORMAT EXPRESSIONS prints the expressions' values, and holds CONDITION tests one. Both take numbers only.
figure() { awk "BEGIN { printf \"$1\", $2 }"; }
holds() { awk "BEGIN { exit !($1) }"; }
is_number() { [[ $1 =~ ^[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?$ ]]; }
median() { printf '%s\n' "$@" | sort -g | awk '{ x[NR] = $1 } END { printf "%f", (x[int((NR + 1) / 2)] + x[int(NR / 2) + 1]) / 2 }'; }
now() { date +%s.%N; }

# quote PATTERN puts the log's first line that matches in the note, and fails if there is none.
quote() {
	local line
	line=$(grep -a -m 1 -E -- "$1" "$log") || return
	note=$(tr -cd '[:print:]' <<<"$line" | sed -E 's/^[ =]+ //' | cut -c -120)
}

# Running a check

# limited COMMAND... runs it for what is left of its check's time. It runs in the background, since bash would otherwise
# put off a signal until it ended. SIGQUIT makes a Go program say where it hung.
limited() {
	local left=$((deadline - SECONDS)) status
	[[ ! $stopped && $left -gt 0 ]] || return $timed_out
	echo "+ $*" >>"$log"
	timeout --signal="$signal" --kill-after=3 "$left" "$@" <"$input" &
	child=$!
	[[ $stopped ]] || wait "$child"
	status=$?
	end_child
	child=''
	if [[ $stopped ]] || ((status == 128 + 9 && SECONDS >= deadline)); then status=$timed_out; fi
	return $status
}

# timeout leads a process group, which holds whatever its command started.
end_child() { [[ ! $child ]] || kill -KILL -- "-$child" "$child" 2>/dev/null; }

stop() {
	stopped="stopped by SIG$1"
	end_child
}

row() { printf '%-24s %-10s %7s  %-20s %s\n' "$@" | sed 's/ *$//' >>"$work/rows"; }

# check NAME SECONDS COMMAND... adds a row, with whatever the command leaves in note and met. The command's files start
# with $stem.
check() {
	local name=$1 stem=${1//,/} start result status=$incomplete seconds=- note='' met=''
	stem=${stem// /-}
	local log=$stem.log deadline=$((SECONDS + $2 < allowed_seconds ? SECONDS + $2 : allowed_seconds))
	shift 2
	if [[ $stopped ]] || ((deadline <= SECONDS)); then
		note="not run: ${stopped:-no time was left}"
	else
		echo "checking: $name" >&2
		start=$(now)
		"$@" >>"$log" 2>&1
		status=$?
		# Ctrl-C also kills the programs that read a result, so then only the log can show a failure.
		if [[ $stopped ]] && ((status != incomplete)) && ! grep -aqE -- "$test_failure|$finding" "$log"; then status=$timed_out; fi
		seconds=$(figure %.1f "$(now) - $start")
		sed -i 's/\x16//g' "$log" # the marks that test2json reads
		[[ -s $log ]] || rm "$log"
	fi
	case $status in
	"$passed") result=passed ;;
	"$incomplete") result=incomplete ;;
	"$timed_out") result=incomplete note="${stopped:-out of time}${note:+; $note}" ;;
	*)
		result=FAILED note="${note:-exit status $status}; see $log"
		tail -n 20 "$log" | cut -c -200 >&2
		;;
	esac
	results+=("$result")
	row "$name" "$result" "$seconds" "${target:+$target${met:+: $met}}" "$note"
}

# unless REASON COMMAND... runs a check's command if there is no reason against it.
unless() {
	note=$1
	[[ ! $note ]] || return $incomplete
	"${@:2}"
}

# needs PROGRAM fails, and says so in the note, if the machine lacks it.
needs() { command -v "$1" >/dev/null || { note="$1 is not on PATH" && return $incomplete; }; }

# judge CONDITION marks a target. It is an H100's, so a miss is no failure.
judge() { if holds "$1"; then met=met; else met=missed; fi; }

# The checks of correctness

machine() {
	local tool
	uname -a
	cat /etc/os-release /proc/loadavg /proc/meminfo /proc/driver/nvidia/version
	lscpu
	(cd "$bundle" && sha256sum programs.tar.xz)
	limited ../rltrain version
	for tool in python3 ncu compute-sanitizer; do limited "$tool" --version; done
	needs nvidia-smi || return
	limited nvidia-smi && limited nvidia-smi --query && return
	(($? == timed_out)) && return $timed_out
	note='nvidia-smi failed'
	return $incomplete
}

doctor() {
	limited ../rltrain doctor --backend=cuda --json >doctor.json
	local status=$? usable_cores capability
	device=$(field device doctor.json) note=$(field error doctor.json) usable_cores=$(field usable_cores doctor.json)
	cores=${usable_cores:-$cores}
	# After any other failure, the suites are the best way to find its cause.
	if [[ $(field usable doctor.json) == false ]]; then no_device='there is no usable card' no_card=$no_device; fi
	if [[ $device == emulator ]]; then no_card='the emulator is no card'; fi
	capability=$(field capability doctor.json)
	if is_number "$capability" && holds "$capability < 8"; then no_bf16="a card of capability $capability has no bf16"; fi
	return $status
}

# With plain -test.v, a subtest's failure is not printed until its parent ends, which a time-out would prevent.
readonly verbose=-test.v=test2json test_failure='--- FAIL: |^panic: |^fatal error: '

suite() {
	limited env -C .. "./$1.test" "$verbose"
	local status=$?
	if ((status != 0)) && quote "$test_failure"; then return $failed; fi
	note="$(grep -ac -- '--- PASS: ' "$log") tests passed"
	return $status
}

# learns ARGUMENTS... trains with the default settings, but for those.
learns() {
	local score
	limited ../rltrain --backend=cuda --regulator meta-trust "$@" --quiet --json --out "../learners/$stem" >"$stem.json" || return
	score=$(field eval_return "$stem.json")
	note="CartPole-v1 return $score (needs $solved_return)"
	[[ $no_card ]] || note+=", $(field steps_per_second "$stem.json" | cut -d. -f1) steps/s"
	is_number "$score" && holds "$score >= $solved_return"
}

# A finding names the place in a kernel, on a line of its own or as one side of a race.
readonly finding='=========  +at |========= (Invalid |Potential invalid |.*Race reported |.* hazard detected |Barrier error)'
readonly refusal='========= (Internal Sanitizer Error|Error: (Device not supported|Failed to initialize|No attachable process|.* before first instrumented))'

# sanitized TOOL SUITE TESTS leaves the driver's errors to the tests, some of which provoke them.
sanitized() {
	needs compute-sanitizer || return
	limited env -C .. compute-sanitizer --tool "$1" --report-api-errors no --error-exitcode 1 "./$2.test" "$verbose" -test.run "$3"
	local status=$?
	quote "$finding" && return $failed
	# A sanitizer that refuses the device breaks the driver's calls, and with them the tests.
	quote "$refusal" && return $incomplete
	if ((status != 0)) && quote "$test_failure"; then return $failed; fi
	if ((status != timed_out)) && ! grep -aq '=== RUN' "$log"; then
		note='compute-sanitizer did not start the tests'
		return $incomplete
	fi
	note="$(grep -ac -- '--- PASS: ' "$log") tests passed"
	return $status
}

# The checks of speed

# bench FILE ARGUMENTS... keeps the JSON in a file, and leaves the steps a second in speed.
bench() {
	limited ../rltrain bench "${@:2}" --json >"$1" || return
	speed=$(field steps_per_second "$1")
	is_number "$speed"
}

time_shares() {
	local stage shares=''
	for stage in rollout advantages update other; do shares+=", $stage $(figure %.0f%% "100 * $(field "$stage" "$1")")"; done
	echo "${shares#, }"
}

# turns COMMAND... repeats it while another turn is likely to fit. One whole turn is a result, whatever cuts the next short.
turns() {
	local turn start status
	for ((turn = 1; turn <= most_turns; turn++)); do
		start=$SECONDS
		"$@"
		status=$?
		((status == timed_out && turn > 1)) && break
		((status == passed)) || return $status
		((deadline - SECONDS > SECONDS - start + 1)) || break
	done
	return $passed
}

our_turn() { bench "$stem.$turn.json" "$@" --backend=cuda --threads=0 && ours+=("$speed"); }

# reached WORKLOAD SHARE notes how much of its target a workload reached, so that the furthest below is profiled.
reached() { if [[ ! $slowest ]] || holds "$2 < $least_share"; then slowest=$1 least_share=$2; fi; }

timed() {
	local ours=() speed status
	turns our_turn "$1"
	status=$?
	((status == timed_out)) && reached "$1" 0
	((status == passed)) || return $status
	speed=$(median "${ours[@]}")
	note="$(figure %.2f "$speed / 1e6")M steps/s, the median of ${#ours[@]}; $(time_shares "$stem.1.json")"
	if [[ ${millions_of_steps[$1]:-} ]]; then
		judge "$speed >= ${millions_of_steps[$1]}e6"
		reached "$1" "$speed / ${millions_of_steps[$1]}e6"
	fi
}

# off_policy ARGUMENTS... has no target and no stages, since playing and learning are one program. One turn must do.
off_policy() {
	local speed
	bench "$stem.json" "$@" --backend=cuda --threads=0 || return
	note="$(figure %.0f "$speed") steps/s"
	if [[ $# == 1 ]]; then
		one_seed=$speed
	elif [[ $one_seed ]]; then
		note+=", $(figure %.1f "$speed / $one_seed") times one seed"
	fi
}

# seeds WORKLOAD COUNT times it alone, and with that many seeds.
seeds() {
	local one_seed=''
	check "$1" 15 unless "$no_card" off_policy "$1"
	check "$1 x$2" 20 unless "$no_card" off_policy "$1" --seeds="$2"
}

# whole_run trains many-cheetahs as a user would.
whole_run() {
	local start status took
	start=$(now)
	limited ../rltrain "$bundle/many-cheetahs.toml" --backend=cuda --quiet --json --out ../cheetahs >"$stem.json"
	status=$?
	took=$(figure %.3f "$(now) - $start")
	((status == passed)) || { ((status == timed_out)) && holds "$took > $cheetahs_seconds"; } || return $status
	judge "$took <= $cheetahs_seconds"
	reached many-cheetahs "$cheetahs_seconds / ($took + 1e-9)"
	((status != passed)) || note="$(figure %.1f "$took") s from start to exit, with its logs, saves and evaluation"
	return $status
}

# Whatever goes wrong with the peer, such as not learning, is no failure of rltrain.
both_turns() {
	our_turn "$@" || return
	input=$stem.config.json limited python3 "$bundle/peer_jax.py" >"$stem.$turn.peer.json"
	local status=$?
	((status == timed_out)) && return $status
	speed=$(sed -nE 's/.*"steps_per_second": ([^,}]+).*/\1/p' "$stem.$turn.peer.json")
	if ((status != 0)) || ! is_number "$speed"; then
		quote 'did not learn|^[A-Za-z_.]*Error' || note="the JAX peer gave no speed, and exit status $status"
		return $incomplete
	fi
	theirs+=("$speed")
}

# against_jax WORKLOAD SETTINGS... gives both sides the same config.
against_jax() {
	local ours=() theirs=() speed ratio
	limited python3 -c 'import jax; print(jax.__version__, jax.devices("gpu"))' || {
		(($? == timed_out)) && return $timed_out
		note='python3 has no JAX that finds the card'
		return $incomplete
	}
	limited ../rltrain config "$bundle/$1.toml" "${@:2}" --json >"$stem.config.json" && turns both_turns "$@" || return
	speed=$(median "${theirs[@]}") ratio="$(median "${ours[@]:0:${#theirs[@]}}") / $speed"
	note="$(figure '%.2f times JAX at %.2fM' "$ratio, $speed / 1e6") steps/s, by the medians of ${#theirs[@]}"
	[[ ! $target ]] || judge "$ratio >= $times_jax"
}

# on_cpu THREADS ARGUMENTS... has more steps than any processor could finish in bench's time.
on_cpu() {
	local speed
	bench "$stem.json" "${@:2}" --backend=cpu --threads="$1" --set=steps=100000000 || return
	note="$(figure %.0f "$speed") steps/s on the CPU, $(figure %.0f%% "100 * $(field share_of_peak "$stem.json")") of peak"
	if (($1 == 1)); then
		one_thread=$speed
	elif [[ $one_thread ]]; then
		note+=", $(figure %.2f "$speed / $one_thread") times one core"
	fi
}

# scaling NAME ARGUMENTS... times a workload on 1, 4 and all cores.
scaling() {
	local threads one_thread=''
	for threads in $(printf '%s\n' 1 $((cores < 4 ? cores : 4)) "$cores" | uniq); do
		check "$1, $threads-core" 20 on_cpu "$threads" "${@:2}"
	done
}

# The profile. Nothing in it can fail: the same work has been checked without the profiler.

# profiled REPORT OPTIONS... trains the slowest workload for one iteration under Nsight Compute, which sees a graph's
# kernels one by one. It leaves the card's clocks alone, and some of the check's time for reading the report.
profiled() {
	rm -rf ../profiled
	deadline=$((deadline - 10)) signal=INT limited ncu --export "$1" --clock-control none --graph-profiling node --kill yes "${@:2}" \
		../rltrain "$bundle/$slowest.toml" --backend=cuda --steps 1 --set eval.episodes=0 --quiet --out ../profiled
}

# no_profile STATUS says why ncu gave nothing.
no_profile() {
	(($1 == timed_out)) && return $timed_out
	quote '==ERROR==' || note='ncu gave no report'
	return $incomplete
}

# kernel_times reads ncu's raw page, in which a row of units follows the header. For each kernel it prints the share of
# the time, the milliseconds, the launches, how many come before its longest, and the name.
kernel_times() {
	awk -F '","' '
		{ gsub(/^"|",?$/, "") }
		!time { for (i = 1; i <= NF; i++) { if ($i == "Kernel Name") name = i; if ($i == "gpu__time_duration.sum") time = i }; next }
		$name != "" {
			gsub(/,/, "", $time); ns = $time + 0; kernel = $name; sub(/\(.*/, "", kernel)
			if (ns > longest[kernel]) { longest[kernel] = ns; before[kernel] = launches[kernel] }
			launches[kernel]++; sum[kernel] += ns; total += ns
		}
		END { if (total) for (k in sum) printf "%6.2f%% %10.3f %8d %8d  %s\n", 100 * sum[k] / total, sum[k] / 1e6, launches[k], before[k], k }
	' "$1" | sort -rn
}

# One metric needs one pass, so the caches can stay as the kernels before left them.
kernel_shares() {
	local status launches
	needs ncu || return
	profiled ../launches --cache-control none --metrics gpu__time_duration.sum --launch-count $most_launches
	status=$?
	limited ncu --import ../launches.ncu-rep --csv --page raw --print-units base --metrics gpu__time_duration.sum >launches.csv
	mapfile -t kernels < <(kernel_times launches.csv)
	((${#kernels[@]} > 0)) || { no_profile $status; return; }
	printf '%s\n' '  share         ms launches  longest  kernel' "${kernels[@]}" >"$stem.txt"
	note="$(awk 'NR > 1 && NR <= 5 { printf "%s%s %.0f%%", (NR > 2 ? ", " : ""), $5, $1 }' "$stem.txt")"
	launches=$(awk '{ n += $3 } END { print n }' "$stem.txt")
	((status == 0 && launches < most_launches)) && return
	note+="; of the first $launches launches only"
	return $incomplete
}

# kernel_details takes every section for the longest launch of each hot kernel.
kernel_details() {
	local line before kernel status
	((${#kernels[@]} > 0)) || { note='no kernel was timed' && return $incomplete; }
	for line in "${kernels[@]:0:hot_kernels}"; do
		read -r _ _ _ before kernel <<<"$line"
		profiled "kernel-$kernel" --set full --kernel-name "$kernel" --launch-skip "$before" --launch-count 1
		status=$?
		limited ncu --import "kernel-$kernel.ncu-rep" --print-details all >"kernel-$kernel.txt" || { no_profile $status; return; }
		limited ncu --import "kernel-$kernel.ncu-rep" --page source --csv >"kernel-$kernel.instructions.csv"
		note+="${note:+, }kernel-$kernel.txt"
	done
}

# The table and the archive

# archive halves the size allowed to a file until all fit. A longer text keeps its two ends, and a longer report is dropped.
archive() {
	local most=$((2 * archive_bytes)) file
	while ((most /= 2)); do
		for file in *; do
			(($(wc -c <"$file") > most)) || continue
			if [[ $file == *.ncu-rep ]]; then
				rm -- "$file"
			else
				{ head -c $((most / 2)) "$file" && printf '\n[cut]\n' && tail -c $((most / 2)) "$file"; } >../cut && mv ../cut "$file"
			fi
		done
		tar -cz -C .. "${PWD##*/}" >"$work.tar.gz" || return
		(($(wc -c <"$work.tar.gz") < archive_bytes)) && return
	done
}

finish() {
	local verdict=passed status=$passed table
	trap '' HUP INT TERM
	end_child
	if [[ ${results[*]} == *FAILED* ]]; then
		verdict=FAILED status=$failed
	elif [[ ${results[*]} == *incomplete* || ! $reached_end ]]; then
		verdict='incomplete, and nothing failed' status=$incomplete
	fi
	table=$(printf 'device: %s\nlogs: %s\n\n%s\n\nresult: %s' "${device:-none}" "$work.tar.gz" "$(<"$work/rows")" "$verdict")
	# A full disk may be why a check failed, so the runs make room first.
	rm -rf ../learners ../cheetahs ../profiled
	printf '%s\n' "$table" | tee table.txt >"$work.txt"
	archive
	cd / && rm -rf "$work"
	printf '%s\n' "$table"
	exit $status
}

# The checks, the most valuable first

refuse() {
	echo "check.sh: $1" >&2
	exit $cannot_start
}

[[ $# -le 1 && ${1:-} != -* ]] || refuse 'usage: check.sh [DIR]'
unset CDPATH
bundle=$(cd "$(dirname "$0")" && pwd)
for file in programs.tar.xz peer_jax.py "${workloads[@]/%/.toml}"; do
	[[ -f $bundle/$file ]] || refuse "$bundle has no $file: run the copy of this script that make gpu-bundle puts in build/gpu"
done
for name in HUP INT TERM; do
	# shellcheck disable=SC2064 # each trap keeps its own name
	trap "stop $name" $name
done
trap : PIPE # the files are still wanted if nobody reads the output
folder=${1:-$(mktemp -d)}
{ mkdir -p "$folder" && work=$(mktemp -d "$(cd "$folder" && pwd)/rltrain-check-$(date +%Y%m%d-%H%M%S)-XXXX"); } || refuse "cannot write to $folder"
# The checks run in the folder that becomes the archive. Programs and runs are kept in the one above it.
if ! { mkdir "$work/${work##*/}" && cd "$work/${work##*/}" && { tar -x -C .. -f "$bundle/programs.tar.xz" || [[ $stopped ]]; }; }; then
	rm -rf "$work"
	refuse "cannot unpack the programs in $folder: that needs tar, xz and 200 MB"
fi
trap finish EXIT
ulimit -c 0
# A command that ssh runs gets none of the profile that would put the toolkit on PATH.
PATH+=:${CUDA_HOME:-/usr/local/cuda}/bin
# The caches spare later programs the driver's compilation and the peer's, even where the home folder cannot be written.
export LC_ALL=C RLTRAIN_REQUIRE_CUDA=1 CUDA_CACHE_PATH=$work/cuda JAX_COMPILATION_CACHE_DIR=$work/jax
suites=()
for file in ../*.test; do
	[[ ! -f $file || $file == ../cuda.test ]] || suites+=("$(basename "$file" .test)")
done

row check result seconds 'target on an H100' note
check machine 15 machine
check doctor 45 doctor
check 'cuda suite' 120 unless "$no_device" suite cuda
check training 25 unless "$no_device" learns
check 'training, bf16' 25 unless "${no_device:-$no_bf16}" learns --set=network.precision=bf16
for name in "${workloads[@]}"; do
	reason=$no_card
	[[ $reason || $name != robot-network ]] || reason=$no_bf16
	target=${millions_of_steps[$name]:+${millions_of_steps[$name]}M steps/s} check "$name" 20 unless "$reason" timed "$name"
done
target="$cheetahs_seconds s" check 'many-cheetahs run' 60 unless "$no_card" whole_run
seeds sac-small 256
seeds sac 16
seeds dqn 128
scaling wide wide
scaling 'narrow x64' narrow --seeds=64
for name in "${suites[@]}"; do check "$name suite" 120 unless "$no_device" suite "$name"; done
no_workload=$no_card
[[ $no_workload || $slowest ]] || no_workload='no workload was timed'
check "${slowest:+$slowest }kernels" 70 unless "$no_workload" kernel_shares
check 'hot kernels' 50 unless "$no_workload" kernel_details
for name in large-agent many-agents; do
	target="$times_jax times JAX" check "$name, JAX" 50 unless "$no_card" against_jax "$name"
done
check 'cuda memcheck' 60 unless "$no_card" sanitized memcheck cuda '^TestConformance$'
# The peer has only CartPole, which leaves the networks nearly all of the work.
check 'robot-network, JAX' 40 unless "${no_card:-$no_bf16}" against_jax robot-network --set=env.id=CartPole-v1
# The rest share what time is left, since a sanitizer that is cut short has still checked something.
rest=('racecheck cuda ^TestConformance$')
for name in "${suites[@]}"; do [[ $name == ppo ]] || rest+=("memcheck $name ."); done
for i in "${!rest[@]}"; do
	read -r tool name tests <<<"${rest[i]}"
	check "$name $tool" $(((allowed_seconds - SECONDS) / (${#rest[@]} - i))) unless "$no_card" sanitized "$tool" "$name" "$tests"
done
reached_end=yes
