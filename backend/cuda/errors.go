package cuda

import (
	"errors"
	"fmt"

	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

const (
	// oldestDriver is CUDA 12.0. Machine code from any 12.x toolkit runs on it, and the kernels' PTX is of its version.
	oldestDriver = 12000

	adviceNoDriver = "no NVIDIA driver was found: install one (in a container, pass the GPU in, as with " +
		"docker run --gpus all), or use --backend=cpu"
	adviceNoDevice = "no CUDA device was found: check nvidia-smi and CUDA_VISIBLE_DEVICES (on a cluster, ask for " +
		"a GPU, as with --gpus=1), or use --backend=cpu"
	adviceOldDriver = "the NVIDIA driver is too old: update it to release 525 or later, or use --backend=cpu"
	adviceOldCard   = "the card is too old: use one of compute capability 7.0 or later, or use --backend=cpu"
	adviceFault     = "a kernel failed on the card: if \"rltrain doctor\" passes, please report this as a fault of rltrain's, " +
		"and use --backend=cpu meanwhile"
	adviceBrokenDriver = "the NVIDIA driver does not work: check nvidia-smi, that the nvidia_uvm module is loaded (reload " +
		"it after a suspend) and that /dev/nvidia* may be opened, or use --backend=cpu"
)

var advice = map[driver.Code]string{
	driver.OutOfMemory: "the GPU is out of memory: train fewer seeds or environments at once, or free the card " +
		"(nvidia-smi shows what holds it)",
	driver.StubLibrary: "libcuda.so.1 is the toolkit's stub, not a driver: take its stubs folder off " +
		"LD_LIBRARY_PATH, or use --backend=cpu",
	driver.DeviceUnavailable: "the GPU is busy or barred: wait for its owner (see nvidia-smi), or choose another " +
		"with CUDA_VISIBLE_DEVICES",
	driver.NoDevice:               adviceNoDevice,
	driver.InvalidDevice:          adviceNoDevice,
	driver.NoBinaryForGPU:         adviceOldCard,
	driver.UnsupportedPTXVersion:  "the NVIDIA driver's compiler is older than the driver: install the whole driver, or use --backend=cpu",
	driver.JITCompilationDisabled: "rltrain needs the driver's compiler: unset CUDA_DISABLE_PTX_JIT, or use --backend=cpu",
	driver.JITCompilerNotFound: "rltrain needs the driver's compiler, libnvidia-ptxjitcompiler.so: install the " +
		"whole driver, or use --backend=cpu",
	driver.InvalidPTX: "the driver could not compile a kernel: please report this as a fault of rltrain's, and use --backend=cpu meanwhile",
	driver.SystemDriverMismatch: "the NVIDIA driver's library and kernel module differ in version: reboot after " +
		"a driver update, or use --backend=cpu",
	driver.SystemNotReady: "the system is not ready for CUDA: on a machine with NVSwitch, start nvidia-fabricmanager " +
		"in the driver's own version, or use --backend=cpu",
	driver.CompatNotSupportedOnDevice: "libcuda.so.1 is a forward-compatibility library, which this card does not " +
		"support: take its compat folder off LD_LIBRARY_PATH, or reboot after a driver update, or use --backend=cpu",
	driver.MPSConnectionFailed: "the MPS daemon does not answer: start nvidia-cuda-mps-control or unset " +
		"CUDA_MPS_PIPE_DIRECTORY, or use --backend=cpu",
	driver.DeviceNotLicensed: "this virtual GPU has no licence: ask its administrator, or use --backend=cpu",
	driver.LaunchTimeout: "the watchdog of the card's display stopped a kernel: choose a card that drives no display " +
		"with CUDA_VISIBLE_DEVICES, train fewer seeds or environments at once, or use --backend=cpu",
	driver.ECCUncorrectable: "the card's memory has failed: see nvidia-smi -q -d ECC, and resume on another card",
	driver.IllegalAddress:   adviceFault,
	driver.LaunchFailed:     adviceFault,
	driver.OperatingSystem:  adviceBrokenDriver,
	driver.Unknown:          adviceBrokenDriver,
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
