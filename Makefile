# Building and testing need only Go. The CUDA targets also need g++, and find or fetch a CUDA toolkit themselves.

CUDA_SOURCES := $(wildcard kernels/cuda/*.cu envs/*/*.cu)
# Looked up at its first use, so that other targets never fetch it.
NVCC = $(eval NVCC := $(or $(shell kernels/cuda/toolkit.sh),$(error no CUDA toolkit)))$(NVCC)
NVCC_FLAGS := kernels/cuda/nvcc.flags

.PHONY: build test generate fatbins FORCE
.DELETE_ON_ERROR:

build:
	go build -o rltrain ./cmd/rltrain

test:
	go test ./...

generate:
	go generate ./...

fatbins: $(CUDA_SOURCES:.cu=.fatbin)

# Git keeps no file times, so the hashes beside a fatbin decide whether it is stale.
%.fatbin: %.cu FORCE
	@sha256sum --check --status $@.sha256 2>/dev/null || { \
		echo nvcc $< && $(NVCC) --options-file $(NVCC_FLAGS) -o $@ $< && \
		sha256sum $@ $(NVCC_FLAGS) $$($(CXX) -x c++ -I. -MM $< | grep -oE '[^ ]+\.cuh?') >$@.sha256; }
