//go:build !cu

package driver

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
)

// nvidia is NVIDIA's own library, which loads where there is no card. `make test-driver` fetches it.
func nvidia(t *testing.T) *binding {
	t.Helper()
	if os.Getenv("RLTRAIN_TEST_NVIDIA_DRIVER") == "" {
		t.Skip("make test-driver runs this test")
	}
	d, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	return d.(*binding)
}

func TestNVIDIAsDriverHasEveryFunctionThatWeCall(t *testing.T) {
	b := nvidia(t)
	source, err := os.ReadFile("binding_linux.go")
	names := regexp.MustCompile(`"(cu[A-Z]\w+)"`).FindAllStringSubmatch(string(source), -1)
	if err != nil || len(names) < 30 {
		t.Fatalf("found %d names (%v)", len(names), err)
	}
	for _, name := range names {
		if _, err := b.find(name[1]); err != nil {
			t.Error(err)
		}
	}
}

func TestNVIDIAsDriverAnswers(t *testing.T) {
	b := nvidia(t)
	if version, err := b.Version(); version < 12000 || err != nil {
		t.Errorf("the version is %d (%v)", version, err)
	}
	_, err := b.Device()
	if failure, ok := errors.AsType[*Error](err); !ok || failure.Code != NoDevice {
		t.Errorf("with no card, Device gives %v", err)
	}
}

func TestNVIDIAsDriverMeansTheSameByEachCode(t *testing.T) {
	b := nvidia(t)
	for code, words := range map[Code]string{
		OutOfMemory: "out of memory", StubLibrary: "stub library", DeviceUnavailable: "busy or unavailable",
		NoDevice: "no CUDA-capable device", InvalidDevice: "invalid device ordinal", DeviceNotLicensed: "license",
		NoBinaryForGPU: "no kernel image", ECCUncorrectable: "uncorrectable ECC", JITCompilerNotFound: "JIT compiler library not found",
		UnsupportedPTXVersion: "unsupported toolchain", JITCompilationDisabled: "JIT compilation was disabled",
		OperatingSystem: "OS call failed", NotReady: "not ready", IllegalAddress: "illegal memory access", LaunchTimeout: "timed out",
		LaunchFailed: "launch failure", SystemNotReady: "system not yet initialized", SystemDriverMismatch: "driver combination",
		CompatNotSupportedOnDevice: "forward compatibility", MPSConnectionFailed: "failed to connect to the MPS", Unknown: "unknown error",
	} {
		if text := b.describe(code); !strings.Contains(text, words) {
			t.Errorf("%d is %q, want %q in it", code, text, words)
		}
	}
}
