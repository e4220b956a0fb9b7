#!/usr/bin/env bash
# Builds Dockerfile.cuda and trains inside the result. It needs neither Docker nor a registry: the bases are made here,
# from Debian's packages, this machine's Go and the toolkit in CUDA_FOLDERS. Run it with `make test-image`.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=.ci/helpers.sh
source "$repository/.ci/helpers.sh"
needs buildah mmdebstrap go jq pgrep
isolate --uts
cd "$repository"

export TMPDIR=$work BUILDAH_ISOLATION=chroot
buildah() { command buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs "$@"; }

# debian NAME PACKAGES starts the container NAME from those packages and what they depend on.
debian() {
	local name=$1 archive=build/image/$1.tar
	if [[ ! -f $archive ]]; then
		mmdebstrap --quiet --variant=extract --include="$2" bookworm "$work/$name.tar"
		mv "$work/$name.tar" "$archive"
	fi
	buildah from --name "$name" scratch >/dev/null
	# vfs copies an image at every step, so what no build reads stays out.
	tar -xf "$archive" -C "$(buildah mount "$name")" --exclude={./usr/share,gconv,lto1,'*lto-dump*','lib*san*'}
	buildah config --env PATH=/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin "$name"
}

step "making the base images"
debian runtime coreutils
debian go coreutils,dash,gcc,libc6-dev,make
# This machine's Go and its caches are mounted into the build, which therefore needs no network.
go mod download
buildah config --env GOPROXY=off --env GOMODCACHE=/modules --env GOCACHE=/cache go

# The layout of NVIDIA's image, links included.
buildah from --name cuda scratch >/dev/null
cuda=$(buildah mount cuda)/usr/local/cuda
mkdir -p "$cuda-12"/targets/linux/{include,lib}
ln -s /usr/local/cuda-12 "$cuda"
ln -s targets/linux/include "$cuda-12/include"
ln -s targets/linux/lib "$cuda-12/lib64"
for folder in $CUDA_FOLDERS; do
	[[ -f $folder/include/cuda.h && -d $folder/lib/stubs ]] || continue
	cp -L "$folder"/include/*.h "$cuda-12/targets/linux/include/"
	cp -RL "$folder/lib/stubs" "$cuda-12/targets/linux/lib/"
done
for name in runtime go cuda; do buildah commit --quiet --rm "$name" "localhost/$name" >/dev/null; done

step "building Dockerfile.cuda"
buildah build --quiet --pull-never --file Dockerfile.cuda --tag localhost/rltrain \
	--build-arg GO_IMAGE=localhost/go --build-arg CUDA_IMAGE=localhost/cuda --build-arg RUNTIME_IMAGE=localhost/runtime \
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
	"./data ./usr/local ./usr/local/bin ./usr/local/bin/rltrain ./usr/local/bin/rltrain-cu"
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

step "training without a driver"
rltrain --quiet --json --out learn >"$work/learn.json"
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
