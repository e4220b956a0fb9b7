package report

import (
	"fmt"
	"os"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
)

// reportProcessorTime counts until its result is called. Unlike the clock's, that time means something on a busy machine.
func reportProcessorTime(b *testing.B) func() {
	used := func() float64 {
		times, err := (&process.Process{Pid: int32(os.Getpid())}).Times()
		if err != nil {
			b.Fatal(err)
		}
		return times.User + times.System
	}
	start := used()
	return func() { b.ReportMetric(1000*(used()-start)/float64(b.N), "cpu-ms/op") }
}

// BenchmarkStudy reports on 10,000 runs, of 60 iterations with meta-trust or of 100 episodes with reflection.
func BenchmarkStudy(b *testing.B) {
	for _, algorithm := range []string{"ppo", "maze"} {
		for _, cells := range []int{1, 100, 2500} {
			b.Run(fmt.Sprintf("%s/%d_cells", algorithm, cells), func(b *testing.B) {
				var arms []madeUp
				for cell := range cells {
					for _, name := range []string{"plain", "regulated"} {
						a := ppoArm(name, "plain")
						a.keys, a.iterations = trustKeys, 60
						if algorithm == "maze" {
							a = mazeArm(name, "plain")
							a.iterations = 100
						}
						a.seeds, a.Cell = 5000/cells, map[string]any{"ppo.n_steps": cell}
						arms = append(arms, a)
					}
				}
				study, units := makeStudy(b, 128, arms...)
				var dir string
				defer reportProcessorTime(b)()
				for b.Loop() {
					dir = reportOn(b, study, units)
				}
				b.ReportMetric(float64(len(read(b, dir, htmlFile)))/1e6, "MB/page")
			})
		}
	}
}

// BenchmarkRun is what the end of training pays.
func BenchmarkRun(b *testing.B) {
	for _, seeds := range []int{1, 16, 4096} {
		b.Run(fmt.Sprint(seeds, "_seeds"), func(b *testing.B) {
			a := ppoArm("", "")
			a.keys, a.seeds, a.iterations = trustKeys, seeds, 60
			dir := makeRun(b, a, "finished")
			defer reportProcessorTime(b)()
			for b.Loop() {
				if err := WriteRun(b.Context(), dir, false); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
