# Building and testing need only Go. The CUDA targets also need g++, and find or fetch a CUDA toolkit themselves.

FATBIN := kernels/cuda/kernels.fatbin
STITCHED := $(wildcard kernels/cuda/stitched/*.cu)
CUDA_SOURCES := kernels/cuda/kernels.cu $(STITCHED)
PTX := $(STITCHED:.cu=.sm_70.ptx.gz) $(STITCHED:.cu=.sm_80.ptx.gz)
PTX_HASHES := kernels/cuda/stitched/ptx.sha256
WORKLOADS := engine/internal/inspect/bench/workloads
# Looked up at its first use, so that other targets never fetch it.
NVCC = $(eval NVCC := $(or $(shell kernels/cuda/toolkit.sh),$(error no CUDA toolkit)))$(NVCC)
# nvcc hashes the source's absolute path into the names of static functions. The last flag gives it a fixed one, so
# that every checkout builds the same bytes.
NVCC_FLAGS := kernels/cuda/nvcc.flags

.PHONY: build test dist generate fatbins check-generated check-assembly check-fatbins machine-code check-machine-code stitched check-oldest-compiler gpu-estimate emulator test-emulator record-launches test-driver rltrain-cu test-cu test-cluster image-notices test-image gpu-bundle compare compare-scripts FORCE
.DELETE_ON_ERROR:

build:
	go build -o rltrain ./cmd/rltrain

test:
	go test ./...

# Archives

VERSION ?= $(patsubst v%,%,$(shell git describe --tags --always --dirty 2>/dev/null || echo dev))
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64 windows_arm64
# The first lists what a build links, and the second turns that into its licences.
LINKED := list -deps -json=Module
NOTICES := CGO_ENABLED=0 go run ./cmd/rltrain/internal/notices

dist:
	rm -rf build/dist
	set -e; for platform in $(PLATFORMS); do \
		folder=build/dist/$$platform; \
		go="env CGO_ENABLED=0 GOOS=$${platform%_*} GOARCH=$${platform#*_} go"; \
		$$go build -trimpath -ldflags='-s -w' -o $$folder/ ./cmd/rltrain; \
		$$go $(LINKED) ./cmd/rltrain | $(NOTICES) >$$folder/NOTICES.txt; \
		tar -czf "build/dist/rltrain_$(VERSION)_$$platform.tar.gz" README.md CHANGELOG.md docs examples -C $$folder $$(ls $$folder); \
		rm -r $$folder; \
	done
	cd build/dist && sha256sum -- *.tar.gz >checksums.txt

# Dockerfile.cuda ships both builds.
image-notices:
	mkdir -p build
	{ CGO_ENABLED=0 go $(LINKED) ./cmd/rltrain && CGO_ENABLED=1 go $(LINKED) -tags cu ./cmd/rltrain; } | $(NOTICES) >build/NOTICES.txt

# Generated files

generate:
	go generate ./...

fatbins: $(FATBIN) $(PTX_HASHES)

# Git keeps no file times, so the hashes of what was built, and of all that it was built from, decide whether it is stale.
hashes = sha256sum $(1) $(NVCC_FLAGS) $$($(CXX) -x c++ -MM $(2) | grep -oE '[^ ]+\.cuh?' | xargs realpath --relative-to=. | LC_ALL=C sort -u)

$(FATBIN): %.fatbin: %.cu FORCE
	@sha256sum --check --status $@.sha256 2>/dev/null || { \
		echo nvcc $< && $(NVCC) --fatbin --options-file $(NVCC_FLAGS) -o $@ $< && $(call hashes,$@,$<) >$@.sha256; }

$(PTX_HASHES): FORCE
	@sha256sum --check --status $@ 2>/dev/null || { \
		$(MAKE) --no-print-directory $(PTX:kernels/cuda/stitched/%.gz=build/ptx/%) && \
		for file in $(PTX); do gzip -9n <build/ptx/$$(basename $$file .gz) >$$file || exit; done && \
		$(call hashes,$(PTX),$(STITCHED)) >$@; }

# The hooks are to be defined in the same text. A driver refuses a .version newer than itself, so the text gets that of
# CUDA 12.0, and check-oldest-compiler has that release's own compiler accept it.
define compile_ptx
	@mkdir -p $(@D)
	$(NVCC) $$(grep -v generate-code $(NVCC_FLAGS)) --ptx -arch=$(1) -o $@ kernels/cuda/stitched/$(basename $*).cu
	@sed -i -e '/^\/\//d' -e 's/^\.version .*/.version 8.0/' -e 's/^\.extern \.func/.func/' $@
endef

build/ptx/%.ptx: FORCE
	$(call compile_ptx,$(subst .,,$(suffix $*)))

# Both checks generate under build/check, and leave the tree as it is.
check-generated: check-assembly check-fatbins

check-assembly:
	rm -rf build/check/assembly && mkdir -p build/check/assembly
	cp -R go.mod go.sum kernels build/check/assembly
	cd build/check/assembly && rm kernels/*.s && go generate ./kernels
	@diff -rq kernels build/check/assembly/kernels || { echo "the assembly is stale: run make generate" >&2; exit 1; }
	rm -rf build/check/assembly

# All machine code comes from the same sources and flags, whose hashes are checked. So the PTX and one architecture show
# as well as seven would whether the right compiler built the fatbin from them, in a fraction of the time.
SAMPLE = $(dir $(NVCC))cuobjdump --dump-ptx --dump-elf --gpu-architecture sm_80
SAMPLED := build/check/kernels.fatbin

check-fatbins: $(PTX:kernels/cuda/stitched/%.gz=build/ptx/%)
	@mkdir -p build/check
	$(NVCC) --fatbin $$(grep -v generate-code $(NVCC_FLAGS)) '--generate-code=arch=compute_80,code=[sm_80,compute_80]' -o $(SAMPLED) $(FATBIN:.fatbin=.cu)
	@$(SAMPLE) $(SAMPLED) >$(SAMPLED).txt && grep -q '^.visible .entry' $(SAMPLED).txt && grep -q '^.text' $(SAMPLED).txt
	@$(SAMPLE) $(FATBIN) | cmp - $(SAMPLED).txt && sha256sum --check --quiet $(FATBIN).sha256 || \
		{ echo "$(FATBIN) is stale: delete its .sha256 and run make fatbins" >&2; exit 1; }
	@for file in $(PTX); do gzip -dc $$file | cmp - build/ptx/$$(basename $$file .gz) && sha256sum --check --quiet $(PTX_HASHES) || \
		{ echo "$$file is stale: delete $(PTX_HASHES) and run make fatbins" >&2; exit 1; }; done

# The machine code. Both targets fail if it is worse than the record, and the first otherwise rewrites that.
machine-code: fatbins
check-machine-code: check-oldest-compiler
machine-code check-machine-code: stitched
	PATH="$(abspath $(dir $(NVCC))):$$PATH" go run ./kernels/cuda/internal/machinecode -record kernels/cuda/machine-code.txt \
		-stitched build/stitched $(if $(filter check-%,$@),-check)

# The PTX that a driver gets in a short run of each kind, as the emulator saves it. The first two have their whole update in one
# kernel, the next two a launch for each minibatch, and the last two are scripts: one with a mask, and one with data.
STITCHED_RUNS := $(subst :,:$(WORKLOADS)/,cartpole:narrow halfcheetah:cheetah wide:wide locomotion:locomotion unfused:large-network sac:sac-small dqn:dqn) \
	cluster:examples/scripts/cluster battery:examples/scripts/battery

stitched: emulator $(if $(filter machine-code,$(MAKECMDGOALS)),fatbins)
	rm -rf build/stitched
	CGO_ENABLED=0 go build -o build/stitched/ ./cmd/rltrain
	set -e; for run in $(STITCHED_RUNS); do for target in 70 80; do \
		folder=build/stitched/$${run%:*}.sm_$$target; mkdir $$folder; \
		case $${run%:*} in \
		sac | dqn) short="--set iteration_steps=4 --set $${run%:*}.learning_starts=0" ;; \
		locomotion) short='--set env.n_envs=64 --set ppo.n_steps=8 --set ppo.batch_size=512 --set ppo.n_epochs=1' ;; \
		*) short='--set ppo.n_steps=64 --set ppo.n_epochs=1' ;; \
		esac; \
		$(ON_EMULATOR) RLTRAIN_EMULATOR_CAPABILITY=$$target RLTRAIN_EMULATOR_PTX=$$folder build/stitched/rltrain $${run#*:}.toml \
			--backend=cuda --steps 1 $$short --set eval.episodes=0 --quiet --out $$folder/run >/dev/null; \
	done; done

build/oldest/bin/ptxas:
	micromamba create --quiet --yes --prefix ./build/oldest --override-channels --channel conda-forge --no-deps cuda-nvcc-tools=12.0

check-oldest-compiler: stitched build/oldest/bin/ptxas
	set -e; for file in build/stitched/*/*.ptx; do \
		folder=$${file%/*}; build/oldest/bin/ptxas -arch=$${folder##*.} -o $$folder/oldest.cubin $$file; \
	done

# Estimates for an H100, from the sources as they are. make gpu-estimate ONLY=my.toml PHASES=minibatch looks closer at one run.
gpu-estimate: emulator build/estimate/kernels.cubin $(STITCHED:kernels/cuda/stitched/%.cu=build/estimate/%.ptx)
	CGO_ENABLED=0 go build -o build/estimate/ ./cmd/rltrain
	PATH="$(abspath $(dir $(NVCC))):$$PATH" $(ON_EMULATOR) go run ./backend/cuda/internal/estimate -phases '$(PHASES)' $(or $(ONLY),$(GPU_WORKLOADS))

# The emulator's object is rebuilt whenever a header of its source changes.
build/estimate/%.ptx: build/emulator/kernels/cuda/stitched/%.cu.o $(NVCC_FLAGS)
	$(call compile_ptx,sm_80)

build/estimate/kernels.cubin: build/emulator/kernels/cuda/kernels.cu.o $(NVCC_FLAGS)
	@mkdir -p $(@D)
	$(NVCC) $$(grep -v generate-code $(NVCC_FLAGS)) --cubin '--generate-code=arch=compute_80,code=sm_90' -o $@ kernels/cuda/kernels.cu

# The emulator

EMULATOR := backend/cuda/emulator
EMULATOR_OBJECTS := $(patsubst %,build/emulator/%.o,$(CUDA_SOURCES) $(wildcard $(EMULATOR)/*.cpp))
EMULATOR_FLAGS := -std=c++17 -O3 -g -fPIC -Wall -Wextra -MMD -MP
# As on the card, only fmaf fuses, and a misaligned access or an index outside an array stops the kernel.
KERNEL_FLAGS := -x c++ -I. -include $(EMULATOR)/device.h -march=native -ffp-contract=off -fno-strict-aliasing \
	-fvisibility=hidden -fsanitize=bounds,alignment -fsanitize-undefined-trap-on-error -Wno-unknown-pragmas
CUDA_INCLUDES = $(addprefix -idirafter ,$(wildcard $(dir $(NVCC))../include $(dir $(NVCC))../targets/*/include))
ON_EMULATOR := LD_LIBRARY_PATH="$(CURDIR)/build/emulator" CUDA_VISIBLE_DEVICES=0 RLTRAIN_REQUIRE_CUDA=1
# Every package whose tests ask for backends, but the engine and its command line, in which only those named for CUDA do.
BACKEND_PACKAGES = $(shell go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | \
	awk '/ .*\/testbackends/ && $$1 !~ /engine(\/cli)?$$/ { print $$1 }')
# Slow tests of those packages that never open a card.
CARDLESS := CheckScript|ThoseThatPassed|ThreadsAndNeighbours|FeelsEveryTerm|RarePrizes|ComesToRest|InDoublePrecision|APathAlwaysRemains|WhateverTheRounds|CancellingAnywhere

emulator: build/emulator/libcuda.so.1

build/emulator/libcuda.so.1: $(EMULATOR_OBJECTS) $(EMULATOR)/exports.map
	$(CXX) -shared -Wl,-soname,libcuda.so.1,-z,defs,--version-script=$(EMULATOR)/exports.map -o $@ $(EMULATOR_OBJECTS)

build/emulator/%.cu.o: %.cu Makefile
	@mkdir -p $(@D)
	$(CXX) $(EMULATOR_FLAGS) $(KERNEL_FLAGS) -c -o $@ $<

build/emulator/%.cpp.o: %.cpp Makefile
	@mkdir -p $(@D)
	$(CXX) $(EMULATOR_FLAGS) $(CUDA_INCLUDES) -c -o $@ $<

-include $(EMULATOR_OBJECTS:.o=.d)

# Go's test cache does not see the library change, hence -count=1. The kernels' own tests run in both orders of threads.
# The others' rows have gone forwards on the CPU.
test-emulator: emulator
	$(ON_EMULATOR) RLTRAIN_EMULATOR_REVERSE=1 go test -count=1 -skip '$(CARDLESS)' $(BACKEND_PACKAGES)
	$(ON_EMULATOR) RLTRAIN_EMULATOR_REVERSE=0 go test -count=1 -run 'Conformance|FusedKernels|CUDA' ./backend/cuda ./engine ./engine/cli

record-launches: emulator
	$(ON_EMULATOR) go test -count=1 ./backend/cuda -run 'TestConformance|TestFusedKernels'
	go test -count=1 ./backend/cuda -run TestLaunchesAreThoseThatPassed -record

# The build on gorgonia.org/cu. It links to the toolkit's stub of the driver, so it needs no card.

CUDA_FOLDERS = $(abspath $(dir $(NVCC)).. $(wildcard $(dir $(NVCC))../targets/*))
WITH_CU = CGO_ENABLED=1 CGO_CFLAGS="-O2 -Wno-deprecated-declarations $(CUDA_FOLDERS:%='-I%/include')" \
	CGO_LDFLAGS="$(CUDA_FOLDERS:%='-L%/lib/stubs')"

rltrain-cu:
	$(WITH_CU) go build -tags cu -o $@ ./cmd/rltrain

# The binding passes every kernel on in the same way, so one run of the conformance suite will do.
test-cu: emulator
	$(WITH_CU) $(ON_EMULATOR) go test -tags cu -count=1 -skip '$(CARDLESS)|InSmallPieces|Unfused' ./backend/cuda
	$(if $(GOLANGCI_LINT),$(WITH_CU) "$(GOLANGCI_LINT)" run --build-tags cu ./backend/cuda/internal/driver)

# NVIDIA's own driver library, which loads without a card. The linked build must find all its functions in it at once.

ON_NVIDIA := LD_LIBRARY_PATH="$(CURDIR)/build/driver/cuda-compat" CUDA_VISIBLE_DEVICES=

build/driver/cuda-compat/libcuda.so.1:
	micromamba create --quiet --yes --prefix ./build/driver --override-channels --channel conda-forge cuda-compat-impl

test-driver: build/driver/cuda-compat/libcuda.so.1 build rltrain-cu
	$(ON_NVIDIA) RLTRAIN_TEST_NVIDIA_DRIVER=1 go test -count=1 ./backend/cuda/internal/driver
	$(ON_NVIDIA) ./rltrain --backend=cuda 2>&1 | grep 'no CUDA device was found.*no CUDA-capable device'
	$(ON_NVIDIA) LD_BIND_NOW=1 ./rltrain-cu --backend=cuda 2>&1 | grep 'Error in initialization.*NoDevice'

# Slurm and the image. Both tests make namespaces, so they run as root.

AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo) env PATH="$$PATH"

test-cluster:
	CGO_ENABLED=0 go build -o build/cluster/ ./cmd/rltrain
	$(AS_ROOT) .ci/test-cluster.sh

test-image: emulator
	mkdir -p build/image
	$(AS_ROOT) .ci/test-image.sh

# The peers

build/peers/peers.txt: bench/peers.txt
	rm -rf build/peers
	micromamba create --yes --prefix $(CURDIR)/build/peers --override-channels --channel conda-forge --file $<
	cp $< $@

# make compare ONLY='sac dqn' times those workloads, and neither the physics nor the bridge.
compare: build/peers/peers.txt
	go build -o build/peers/ ./cmd/rltrain
	build/peers/bin/python bench/compare.py build/peers/rltrain $(if $(ONLY),--workloads $(ONLY))
	$(if $(ONLY),,build/peers/bin/python bench/physics.py build/peers/rltrain)
	$(if $(ONLY),,build/peers/bin/python bench/bridge.py build/peers/rltrain)

# An interrupted comparison goes on from the turns that it has kept. PEERS=build/tools uses the Python of .ci/run.
PEERS ?= build/peers
compare-scripts: $(filter build/peers/%,$(PEERS)/peers.txt)
	go build -o build/scripts/ ./cmd/rltrain
	$(PEERS)/bin/python bench/scripts.py build/scripts/rltrain --keep build/scripts/turns.json
	rm build/scripts/turns.json

# The bundle for a machine with a card

BUNDLE_BUILD := CGO_ENABLED=0 GOOS=linux go
BUNDLE_FLAGS := -trimpath -ldflags='-s -w'
GPU_WORKLOADS := large-agent many-agents locomotion many-cheetahs robot-network
FAMILIES := envs/classic envs/maze envs/planar
BUNDLED_TESTS := ./backend/cuda ./engine/internal/learn/ppo ./engine/internal/learn/offpolicy $(FAMILIES:%=./%)

# The programs hold the same fatbin and much the same code, which xz stores once if its dictionary spans two of them.
gpu-bundle:
	rm -rf build/gpu && mkdir -p build/gpu/programs
	$(BUNDLE_BUILD) build $(BUNDLE_FLAGS) -o build/gpu/programs/ ./cmd/rltrain
	$(BUNDLE_BUILD) test -c $(BUNDLE_FLAGS) -o build/gpu/programs/ $(BUNDLED_TESTS)
	{ $(BUNDLE_BUILD) $(LINKED) ./cmd/rltrain && $(BUNDLE_BUILD) $(LINKED) -test $(BUNDLED_TESTS); } | $(NOTICES) >build/gpu/NOTICES.txt
	tar -c -I 'xz --lzma2=preset=0,dict=96MiB' -f build/gpu/programs.tar.xz -C build/gpu/programs --owner=0 --group=0 --sort=name .
	rm -r build/gpu/programs
	cp backend/cuda/check.sh bench/peer_jax.py $(GPU_WORKLOADS:%=$(WORKLOADS)/%.toml) build/gpu/
	@test "$$(du -sb build/gpu | cut -f1)" -lt 40000000 || { echo "build/gpu is over 40 MB" >&2; exit 1; }
