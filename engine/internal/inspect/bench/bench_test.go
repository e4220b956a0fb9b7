package bench

import (
	"testing"
	"time"

	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/kernels"
)

// BenchmarkWorkloads is for -cpuprofile.
func BenchmarkWorkloads(b *testing.B) {
	isa, err := kernels.Detect()
	if err != nil {
		b.Fatal(err)
	}
	for _, name := range Standard["cpu"] {
		b.Run(name, func(b *testing.B) {
			file, _ := Workload(name)
			cfg, err := settings.Resolve(settings.Sources{File: file})
			var r Result
			for b.Loop() && err == nil {
				r, err = Run(b.Context(), cpu.New(isa, 1), cfg, 3*time.Second, nil)
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(r.StepsPerSecond, "steps/s")
		})
	}
}
