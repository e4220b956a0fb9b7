#!/usr/bin/env bash
# Builds Dockerfile.cuda and trains inside the result. It needs neither Docker nor a registry of images: the bases are made
# here, from Debian's packages and this machine's Go and micromamba. Run it with `make test-image`.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=.ci/helpers.sh
source "$repository/.ci/helpers.sh"
needs buildah mmdebstrap go micromamba jq pgrep
isolate --uts
cd "$repository"

# Layers are shared and stay in memory, so that no step copies an image or waits for the disk.
mount -t tmpfs -o mode=755 tmpfs "$work"
export TMPDIR=$work BUILDAH_ISOLATION=chroot
buildah() { command buildah --root "$work/storage" --runroot "$work/run" --storage-driver overlay "$@"; }

step "making the base images"
archive=build/image/debian.tar
if [[ ! -f $archive ]]; then
	mmdebstrap --quiet --variant=extract --include=coreutils,dash,gcc,libc6-dev,make bookworm "$work/debian.tar"
	mv "$work/debian.tar" "$archive"
fi

# debian NAME FOLDERS... starts the container NAME, whose root is then $root, from those folders of the archive.
debian() {
	buildah from --name "$1" scratch >/dev/null
	buildah config --env PATH=/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin "$1"
	root=$(buildah mount "$1")
	tar -xf "$archive" -C "$root" --exclude={./usr/share,gconv,lto1,'*lto-dump*','lib*san*'} "${@:2}"
}

debian runtime ./bin ./lib ./lib64 ./tmp --wildcards '*/libpcre2*' # which mkdir needs

debian micromamba ./bin ./lib ./lib64 ./tmp ./usr/lib/"$(uname -m)"-linux-gnu
mkdir -p "$root/usr/local"
cp "$(command -v micromamba)" "$root/bin/"
install -D {,"$root"}/etc/ssl/certs/ca-certificates.crt
buildah config --user 57439 --env HOME=/tmp --env MAMBA_ROOT_PREFIX=/opt/conda micromamba

# This machine's Go and its caches are mounted into the build.
debian go .
go mod download
buildah config --env GOPROXY=off --env GOMODCACHE=/modules --env GOCACHE=/cache go
for name in runtime micromamba go; do buildah commit --quiet --rm "$name" "localhost/$name" >/dev/null; done

step "building Dockerfile.cuda"
buildah build --quiet --pull-never --file Dockerfile.cuda --tag localhost/rltrain \
	--build-arg GO_IMAGE=localhost/go --build-arg CUDA_IMAGE=localhost/micromamba --build-arg RUNTIME_IMAGE=localhost/runtime \
	--volume "$(go env GOROOT):/usr/local/go:ro" --volume "$(go env GOMODCACHE):/modules:ro" --volume "$(go env GOCACHE):/cache" . >/dev/null

config() { buildah inspect --type image localhost/rltrain | jq -r ".OCIv1.config.$1"; }
user=$(config User) folder=$(config WorkingDir)
mapfile -t entrypoint < <(config 'Entrypoint[]')
mapfile -t environment < <(config 'Env[]')
[[ $user =~ ^[1-9][0-9]*:[1-9][0-9]*$ ]] || fail "the user is '$user', not a pair of numbers other than root's"
for variable in NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility; do
	[[ " ${environment[*]} " == *" $variable "* ]] || fail "the image does not set $variable"
done

root=$(buildah mount "$(buildah from --pull-never localhost/rltrain)")
base=$(buildah mount "$(buildah from --pull-never localhost/runtime)")
same "what the image adds to its base" "$(comm -13 <(cd "$base" && find . | sort) <(cd "$root" && find . | sort) | xargs)" \
	"./data ./usr/local ./usr/local/bin ./usr/local/bin/rltrain ./usr/local/bin/rltrain-cu ./usr/local/share ./usr/local/share/doc ./usr/local/share/doc/rltrain ./usr/local/share/doc/rltrain/NOTICES.txt"
grep -q "^==== gorgonia.org/cu@" "$root/usr/local/share/doc/rltrain/NOTICES.txt" || fail "the notices lack what rltrain-cu links"
same "the owner of $folder" "$(stat -c %u:%g "$root$folder")" "$user"
step "the image adds $(du -cm "$root"/usr/local/bin/* | tail -n 1 | cut -f 1) MiB to its base"

# `buildah run` has no read-only root, and its command is not process 1. This starts the image as a runtime would, by its
# own config, with one writable volume and no network.
data=$work/data driver=$work/driver
install -d -o "${user%:*}" -g "${user#*:}" "$data"
mkdir -p "$driver" "$root/proc" "$root/usr/local/nvidia/lib64"
mount --bind -o ro "$root" "$root"
mount --bind "$data" "$root$folder"
mount --bind -o ro "$driver" "$root/usr/local/nvidia/lib64"
container=(env -i "${environment[@]}" "$(command -v unshare)" --net --pid --kill-child --mount-proc
	--root "$root" --wd "$folder" --setuid "${user%:*}" --setgid "${user#*:}")
rltrain() { "${container[@]}" "${entrypoint[@]}" "$@"; }
same "a write outside the volume" "$("${container[@]}" touch /tmp/file 2>&1)" "touch: cannot touch '/tmp/file': Read-only file system"

step "the driver's cache"
# The driver makes this folder where CUDA_CACHE_PATH is not set. Apptainer would keep that variable, but replaces HOME.
# shellcheck disable=SC2016 # the container's shell expands them
"${container[@]}" sh -c 'test -z "$CUDA_CACHE_PATH" && mkdir -p "$HOME/.nv/ComputeCache"' || fail "the image has no writable home"
[[ -d $data/.nv/ComputeCache ]] || fail "the driver's cache is not on the volume"

step "training without a driver, into the folder that holds that cache"
rltrain --quiet --json --out . >"$work/learn.json"
jq -e '.backend == "cpu" and .seeds[0].eval_return >= 475' "$work/learn.json" >/dev/null ||
	fail "CartPole was not solved on the CPU: $(<"$work/learn.json")"

# stop ARGUMENTS... sends SIGTERM to an endless run once its log has grown, and leaves its steps in $steps.
stop() {
	local log=$data/stopped/metrics.jsonl status=0 size
	size=$(stat -c %s "$log" 2>/dev/null || echo 0)
	"${container[@]}" "${entrypoint[@]}" "$@" --quiet >/dev/null &
	await "an iteration" longer "$log" "$size"
	kill -TERM "$(pgrep --parent $!)"
	wait $! || status=$?
	same "the exit code after SIGTERM" "$status" 75
	steps=$(jq .total_steps "$data/stopped/summary.json")
}
longer() { [[ -f $1 && $(stat -c %s "$1") -gt $2 ]]; }

step "SIGTERM, and a resume"
stop --preset sb3 --steps 1000000000 --out stopped
first=$steps
stop resume stopped
((0 < first && first < steps)) || fail "the run saved $first steps, and then $steps"
rltrain --preset sb3 --steps "$steps" --quiet --out whole >/dev/null
cmp "$data"/{stopped,whole}/policy.safetensors || fail "the resumed run differs from an unbroken one"

step "a crash of process 1"
status=0
"${container[@]}" "${entrypoint[@]}" --steps 1000000000 --quiet --out crashed 2>/dev/null &
await "an iteration" longer "$data/crashed/metrics.jsonl" 0
kill -ABRT "$(pgrep --parent $!)"
wait $! || status=$?
same "the exit code after SIGABRT" "$status" 6

step "both binaries on the emulated driver"
if "${container[@]}" rltrain-cu version &>/dev/null; then fail "rltrain-cu starts without a driver, so it is not the linked build"; fi
# Unlike the real driver, the emulator needs the C++ library.
cp build/emulator/libcuda.so.1 "$(g++ -print-file-name=libstdc++.so.6)" "$driver"
for binary in rltrain rltrain-cu; do
	device=$("${container[@]}" "$binary" --backend cuda --steps 512 --set eval.episodes=1 --quiet --json --out "$binary" | jq -r .device)
	same "$binary's device" "$device" emulator
done
cmp "$data"/{rltrain,rltrain-cu}/policy.safetensors || fail "the two binaries trained different policies"
step passed
