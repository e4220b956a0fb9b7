#!/bin/sh
# Prints the path of the nvcc to build with, and fetches one into build/cuda if need be. CUDA 12.9 comes first: it is the
# last that builds for sm_70 and for drivers of CUDA 12, it knows sm_120, and the committed kernels are compared with it.
set -eu

release=12.9
fetched=./build/cuda # relative, since make cannot take a path with spaces
installed=

for nvcc in "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" "$(command -v nvcc || true)" "$fetched/bin/nvcc"; do
	[ -x "$nvcc" ] || continue
	installed=${installed:-$nvcc}
	if "$nvcc" --version | grep -q "release $release,"; then
		echo "$nvcc"
		exit
	fi
done

if command -v micromamba >/dev/null; then
	rm -rf "$fetched" # of another release
	micromamba create --quiet --yes --prefix "$fetched" --override-channels --channel conda-forge \
		"cuda-version=$release" cuda-nvcc-impl cuda-driver-dev cuda-cuobjdump cuda-nvdisasm >&2
	echo "$fetched/bin/nvcc"
elif [ -n "$installed" ]; then
	echo "warning: $installed is not CUDA $release, so do not commit kernels that it builds" >&2
	echo "$installed"
else
	echo "no CUDA toolkit: install CUDA $release and set CUDA_HOME, or install micromamba and run this again" >&2
	exit 1
fi
