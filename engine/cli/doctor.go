package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/cpuid/v2"
	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/backend/cuda"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/inspect/selftest"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/kernels"
)

// diagnosis is what doctor finds.
type diagnosis struct {
	Version string `json:"version"`
	CPU     struct {
		Name      string   `json:"name"`
		ISA       string   `json:"isa"`
		Supported []string `json:"supported"`
		Cores     int      `json:"usable_cores"`
	} `json:"cpu"`
	CUDA struct {
		Usable     bool   `json:"usable"`
		Driver     string `json:"driver,omitempty"`
		Device     string `json:"device,omitempty"`
		Capability string `json:"capability,omitempty"`
		Memory     int64  `json:"memory_bytes,omitempty"`
		Error      string `json:"error,omitempty"`
	} `json:"cuda"`
	SelfTests []selfTest `json:"self_tests"`
}

type selfTest struct {
	Backend     string `json:"backend"`
	Device      string `json:"device"`
	Passed      bool   `json:"passed"`
	Interpreted bool   `json:"interpreted"`
	Error       string `json:"error,omitempty"`
}

func doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "doctor", Short: "Describe the processor and the GPU, and test each", Args: cobra.NoArgs,
		Long: "Describe the processor and the GPU, and train on each for a moment.\n" +
			"It fails if a self-test does. Having no GPU is a failure only with --backend=cuda.",
	}
	flags := addSettingFlags(command, "backend", "threads")
	addJSONFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		cfg, err := settings.Resolve(settings.Sources{Overrides: *flags})
		if err != nil {
			return err
		}
		isa, err := hardware.ISA()
		if err != nil {
			return err
		}
		d := &diagnosis{Version: version(), SelfTests: []selfTest{}}
		d.CPU.Name, d.CPU.ISA, d.CPU.Cores = cpuid.CPU.BrandName, isa.String(), hardware.Threads(0)
		var faults error
		for _, isa := range kernels.Supported() {
			d.CPU.Supported = append(d.CPU.Supported, isa.String())
			if cfg.Backend != "cuda" {
				faults = errors.Join(faults, d.test(command.Context(), cpu.New(isa, hardware.Threads(cfg.Threads))))
			}
		}
		faults = errors.Join(faults, d.examineGPU(command.Context(), cfg.Backend, newDisplay(command.ErrOrStderr(), false).info))
		return errors.Join(printResult(command, d, d.String()), faults)
	}
	return command
}

func (d *diagnosis) examineGPU(ctx context.Context, wanted string, info func(string)) error {
	if err := hardware.CheckGranted(); err != nil && wanted != "cuda" {
		d.CUDA.Error = err.Error() + ": ask for one, as with --gpus=1, or insist with --backend=cuda"
		return nil
	}
	card, err := cuda.Describe()
	d.CUDA.Driver, d.CUDA.Device, d.CUDA.Capability, d.CUDA.Memory = card.Driver, card.Name, card.Capability, card.Memory
	var b backend.Backend
	if err == nil && wanted != "cpu" {
		b, err = hardware.OpenGPU(info)
	}
	if d.CUDA.Usable = err == nil; err != nil {
		d.CUDA.Error = strings.TrimPrefix(err.Error(), "cuda: ")
	}
	switch {
	case err != nil && wanted == "cuda":
		return err
	case err != nil || wanted == "cpu":
		return nil
	}
	return d.test(ctx, b)
}

// test runs the self-test on a backend, and closes it.
func (d *diagnosis) test(ctx context.Context, b backend.Backend) error {
	watched := &hardware.Watched{Backend: b}
	result := selfTest{Backend: b.Info().Name, Device: b.Info().Device}
	err := errors.Join(selftest.Run(ctx, watched), b.Close())
	result.Interpreted = watched.Paths.Interpreted
	if result.Passed = err == nil; err != nil {
		result.Error, err = err.Error(), fmt.Errorf("the self-test failed on %s", result.Device)
	}
	d.SelfTests = append(d.SelfTests, result)
	return err
}

func (d *diagnosis) String() string {
	rows := []string{
		"rltrain\t" + d.Version,
		"processor\t" + strings.TrimSpace(d.CPU.Name+" ("+runtime.GOARCH+")"),
		fmt.Sprintf("instruction set\t%s (supported: %s)", d.CPU.ISA, strings.Join(d.CPU.Supported, ", ")),
		fmt.Sprintf("usable cores\t%d", d.CPU.Cores),
	}
	if d.CUDA.Driver != "" {
		rows = append(rows, "driver\tCUDA "+d.CUDA.Driver)
	}
	if d.CUDA.Usable {
		rows = append(rows, fmt.Sprintf("GPU\t%s, compute capability %s, %s",
			d.CUDA.Device, d.CUDA.Capability, humanize.IBytes(uint64(d.CUDA.Memory))))
	} else {
		rows = append(rows, "GPU\tnone usable: "+d.CUDA.Error)
	}
	for _, test := range d.SelfTests {
		verdict := "passed"
		if !test.Passed {
			verdict = "FAILED: " + test.Error
		}
		rows = append(rows, fmt.Sprintf("self-test\t%s (%s) %s", test.Backend, test.Device, verdict))
		if test.Interpreted && test.Device != kernels.Portable.String() {
			rows = append(rows, "note\tthis system refuses executable memory, so "+test.Device+" runs environments and losses on the slower interpreter")
		}
	}
	return table(rows)
}
