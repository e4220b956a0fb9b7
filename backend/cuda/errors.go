package cuda

import (
	"errors"
	"fmt"

	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

const (
	// oldestDriver is CUDA 12.0. Machine code from any 12.x toolkit runs on it.
	oldestDriver = 12000
	// oldestCard is the compute capability of the fatbins' PTX.
	oldestCard = 7
	// oldestForPTX is CUDA 12.4, the toolkit that wrote the PTX. An older driver cannot compile it.
	oldestForPTX = 12040

	adviceNoDriver = "no NVIDIA driver was found: install one (in a container, pass the GPU in, as with " +
		"docker run --gpus all), or use --backend=cpu"
	adviceNoDevice = "no CUDA device was found: check nvidia-smi and CUDA_VISIBLE_DEVICES (on a cluster, ask for " +
		"a GPU, as with --gpus=1), or use --backend=cpu"
	adviceOldDriver = "the NVIDIA driver is too old: update it to release 550 or later, or use --backend=cpu"
	adviceOldCard   = "the card is too old: use one of compute capability 7.0 or later, or use --backend=cpu"
)

var advice = map[driver.Code]string{
	driver.OutOfMemory: "the GPU is out of memory: train fewer seeds or environments at once, or free the card " +
		"(nvidia-smi shows what holds it)",
	driver.StubLibrary: "libcuda.so.1 is the toolkit's stub, not a driver: take its stubs folder off " +
		"LD_LIBRARY_PATH, or use --backend=cpu",
	driver.DeviceUnavailable: "the GPU is busy or barred: wait for its owner (see nvidia-smi), or choose another " +
		"with CUDA_VISIBLE_DEVICES",
	driver.NoDevice:              adviceNoDevice,
	driver.InvalidDevice:         adviceNoDevice,
	driver.NoBinaryForGPU:        adviceOldCard,
	driver.UnsupportedPTXVersion: adviceOldDriver,
	driver.JITCompilerNotFound: "this card needs the driver's compiler, libnvidia-ptxjitcompiler.so: install the " +
		"whole driver, or use --backend=cpu",
	driver.SystemDriverMismatch: "the NVIDIA driver's library and kernel module differ in version: reboot after " +
		"a driver update, or use --backend=cpu",
}

// explain puts what to do about a driver's error in front of it.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*driver.Error](err); ok && advice[failure.Code] != "" {
		return fmt.Errorf("cuda: %s: %w", advice[failure.Code], err)
	}
	return fmt.Errorf("cuda: %w", err)
}
