package hardware

import (
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/kernels"
)

func TestBySize(t *testing.T) {
	// Ten seconds on eight cores. A GPU takes 1 to start, and 1.28 for the arithmetic.
	large := learn.Work{Operations: 6.4e12, Cores: 8}
	changed := func(change func(*learn.Work)) []learn.Work {
		w := large
		change(&w)
		return []learn.Work{w}
	}
	tenth := learn.Work{Operations: 6.4e11, Cores: 8}
	for name, c := range map[string]struct {
		work []learn.Work
		want string
	}{
		"large":                   {[]learn.Work{large}, "4.4 times faster"},
		"more cores than typical": {changed(func(w *learn.Work) { w.Cores = 1000 }), "4.4 times faster"},
		"for one core":            {changed(func(w *learn.Work) { w.Cores = 1 }), "35 times faster"},
		"in small minibatches":    {changed(func(w *learn.Work) { w.Updates = 1e6 }), "5.2 times slower"},
		"in many steps":           {changed(func(w *learn.Work) { w.Steps = 5e5 }), "1.4 times faster"},
		"in hosted steps":         {changed(func(w *learn.Work) { w.Steps, w.Hosted = 5e5, true }), "1.7 times slower"},
		"in costly steps":         {changed(func(w *learn.Work) { w.Steps, w.StepOperations = 5e5, 4e5 }), "5.7 times slower"},
		"short":                   {[]learn.Work{tenth}, "1.1 times slower"},
		"near the line":           {[]learn.Work{{Operations: 7.2e11, Cores: 8}}, "2% slower"},
		"short, and then large":   {[]learn.Work{tenth, large}, "3.2 times faster"},
		"next to nothing":         {[]learn.Work{{Operations: 1, Cores: 1}}, "100 or more times slower"},
	} {
		if got := BySize(c.work...); got.GPU != strings.HasSuffix(c.want, "faster") || !strings.HasSuffix(got.Reason, " "+c.want) {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestEveryInstructionSetIsTheCPUs(t *testing.T) {
	for isa := kernels.Portable; !strings.HasPrefix(isa.String(), "ISA("); isa++ {
		if got := NameOf(isa.String()); got != "cpu" {
			t.Errorf("%v belongs to %s", isa, got)
		}
	}
	if got := NameOf("NVIDIA H100 80GB HBM3"); got != "cuda" {
		t.Errorf("a card belongs to %s", got)
	}
}

func TestWhatSlurmGrants(t *testing.T) {
	for name, c := range map[string]struct {
		variables string
		granted   bool
	}{
		"no Slurm":                  {"", true},
		"sbatch --gpus=1":           {"SLURM_JOB_ID=7 SLURM_GPUS=1 SLURM_GPUS_ON_NODE=1 SLURM_JOB_GPUS=2 CUDA_VISIBLE_DEVICES=2", true},
		"srun with no_gpu_env":      {"SLURM_JOB_ID=7 SLURM_GPUS_ON_NODE=1 SLURM_STEP_GPUS=2", true},
		"sbatch":                    {"SLURM_JOB_ID=7", false},
		"the submitter's card":      {"SLURM_JOB_ID=7 CUDA_VISIBLE_DEVICES=0", false},
		"srun --gres=none in a job": {"SLURM_JOB_ID=7 SLURM_GPUS=1 SLURM_JOB_GPUS=2", false},
		"salloc on a login node":    {"SLURM_JOB_ID=7 SLURM_GPUS=1", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("SLURM_JOB_ID", "")
			t.Setenv("SLURM_GPUS_ON_NODE", "")
			for variable := range strings.FieldsSeq(c.variables) {
				key, value, _ := strings.Cut(variable, "=")
				t.Setenv(key, value)
			}
			if err := CheckGranted(); (err == nil) != c.granted {
				t.Errorf("got %v, want granted to be %t", err, c.granted)
			}
		})
	}
}
