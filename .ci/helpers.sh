# shellcheck shell=bash
# What test-cluster.sh and test-image.sh share.

fail() {
	echo "FAILED: $*" >&2
	exit 1
}

step() { echo "-- at $SECONDS s: $*"; }

# same WHAT GOT WANT
same() { [[ $2 == "$3" ]] || fail "$1: got '$2', want '$3'"; }

# await WHAT COMMAND... repeats a command until it succeeds. The limit only ends a test that hangs.
await() {
	local what=$1 start=$SECONDS
	shift
	until "$@"; do
		((SECONDS < start + 600)) || fail "gave up waiting for $what"
		if ((SECONDS < start + 3)); then sleep 0.05; else sleep 0.3; fi
	done
}

needs() {
	((EUID == 0)) || fail "this test needs root"
	for program; do
		command -v "$program" >/dev/null || fail "$program is missing; .ci/run installs what this test needs"
	done
}

# isolate FLAGS... runs the script again as process 1 of new namespaces, with a folder of its own in $work. However it
# ends, the kernel then kills its processes and drops its mounts.
isolate() {
	if (($$ == 1)); then
		work=$RLTRAIN_TEST_FOLDER
		# Process 1 ignores the signals that it does not trap.
		trap 'exit 1' INT TERM HUP
		return
	fi
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	RLTRAIN_TEST_FOLDER=$work setpriv --pdeathsig KILL unshare --pid --mount-proc --kill-child "$@" "$0"
	exit
}
