package cuda_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	"github.com/rltrain/rltrain/backend/testbackends"
)

func mentions(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error is %v, and should mention %q", err, phrase)
		}
	}
}

// stub is a driver that gets no further than opening.
type stub struct {
	driver.Driver
	version, major       int
	deviceErr, retainErr error
}

func (s stub) Version() (int, error) { return s.version, nil }
func (s stub) Retain() error         { return s.retainErr }
func (s stub) Device() (driver.Device, error) {
	return driver.Device{Name: "Tesla P100", Major: s.major}, s.deviceErr
}

func TestOpeningSaysWhatToDo(t *testing.T) {
	failure := func(code driver.Code) error { return &driver.Error{Call: "cuInit", Code: code, Text: "its own words"} }
	for name, c := range map[string]struct {
		driver stub
		want   []string
	}{
		"old driver": {stub{version: 11080, major: 8}, []string{"too old", "CUDA 11.8", "update"}},
		"old card":   {stub{version: 12040, major: 6}, []string{"too old", "Tesla P100 has 6.0"}},
		"display":    {stub{version: 12040, major: 8, retainErr: failure(702)}, []string{"watchdog", "CUDA_VISIBLE_DEVICES"}},
		"NVSwitch":   {stub{version: 12040, deviceErr: failure(802)}, []string{"nvidia-fabricmanager"}},
		"compat":     {stub{version: 12040, deviceErr: failure(804)}, []string{"forward-compatibility", "LD_LIBRARY_PATH"}},
		"no device":  {stub{version: 12040, deviceErr: failure(driver.NoDevice)}, []string{"no CUDA device", "CUDA_VISIBLE_DEVICES"}},
		"full card":  {stub{version: 12000, major: 9, retainErr: failure(driver.OutOfMemory)}, []string{"out of memory", "nvidia-smi"}},
		"unknown":    {stub{version: 12040, deviceErr: failure(998)}, []string{"cuda: cuInit: its own words (CUDA error 998)"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := cuda.OpenWith(c.driver)
			mentions(t, err, c.want...)
		})
	}
}

// These go through the binding, so they hold its error codes to cuda.h's.
func TestTheDriversRefusalsSayWhatToDo(t *testing.T) {
	for name, c := range map[string]struct{ variable, value, want string }{
		"no device":   {"CUDA_VISIBLE_DEVICES", "", "no CUDA device was found"},
		"old driver":  {"RLTRAIN_EMULATOR_VERSION", "11040", "the NVIDIA driver is too old"},
		"no compiler": {"CUDA_DISABLE_PTX_JIT", "1", "unset CUDA_DISABLE_PTX_JIT"},
	} {
		t.Run(name, func(t *testing.T) {
			emulator(t)
			t.Setenv(c.variable, c.value)
			_, err := cuda.Open()
			mentions(t, err, c.want, "--backend=cpu")
		})
	}
}

// boastful reports memory that another process then takes.
type boastful struct{ driver.Driver }

func (boastful) FreeBytes() (int64, error) { return 1 << 60, nil }

func TestRunningOutOfMemoryWhileLoading(t *testing.T) {
	b := testbackends.CUDA(t)
	cuda.Wrap(b, func(d driver.Driver) driver.Driver { return boastful{d} })
	plan := backend.NewPlan(1)
	plan.Tensor(backend.Float32, 1<<40)
	_, err := b.Load(plan)
	mentions(t, err, "the GPU is out of memory", "fewer seeds", "cuMemAlloc")

	small := newCounting(1, 1)
	must(t, small.load(t, b).Run(t.Context(), small.program))
}

// wholeLife makes every kind of call, from opening the card to closing it.
func wholeLife(t *testing.T) (err error) {
	b, err := cuda.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	cuda.Shrink(b)
	plan := newCounting(1, 50)
	m, err := b.Load(plan.Plan)
	if err != nil {
		return err
	}
	return errors.Join(plan.activate(m), m.Run(t.Context(), plan.program), m.Close())
}

func TestEveryFailedCallIsReported(t *testing.T) {
	must(t, emulator(t).Close())
	t.Setenv("RLTRAIN_EMULATOR_STACK", "2000")
	must(t, wholeLife(t))
	const making = `cuDriverGetVersion cuInit cuDeviceGet cuDeviceGetName cuDeviceGetAttribute cuDeviceTotalMem_v2
		cuDevicePrimaryCtxRetain cuCtxSetCurrent cuMemGetInfo_v2 cuMemAlloc_v2 cuMemAllocHost_v2 cuModuleLoadDataEx
		cuModuleGetFunction cuStreamCreate cuEventCreate cuLaunchKernel cuEventQuery cuStreamBeginCapture_v2
		cuGraphInstantiateWithFlags cuGraphLaunch cuEventRecord cuEventSynchronize cuFuncGetAttribute cuCtxGetLimit cuCtxSetLimit`
	const freeing = `cuMemFree_v2 cuMemFreeHost cuModuleUnload cuStreamDestroy_v2 cuEventDestroy_v2 cuGraphDestroy
		cuGraphExecDestroy`
	for calls, mayLeak := range map[string]bool{making: false, freeing: true} {
		for call := range strings.FieldsSeq(calls) {
			t.Run(call, func(t *testing.T) {
				t.Setenv("RLTRAIN_EMULATOR_FAIL", call)
				err := wholeLife(t)
				mentions(t, err, call+": ")
				// The emulator's last release fails if anything was left behind.
				if err != nil && !mayLeak && strings.Contains(err.Error(), "cuDevicePrimaryCtxRelease") {
					t.Errorf("the failure leaked: %v", err)
				}
			})
		}
	}
}
