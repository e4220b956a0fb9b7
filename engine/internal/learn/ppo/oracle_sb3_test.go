package ppo

import (
	"context"
	"embed"
	"io/fs"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/engine/internal/learn/oracle"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
	"github.com/rltrain/rltrain/nn"
)

// They are embedded so that the test binary can be taken to a machine with a GPU.
//
//go:embed testdata/oracle/*.safetensors
var oracleRecordings embed.FS

// The learner is given the weights and the rollout that testdata/oracle/record_sb3.py took from Stable-Baselines3.
// RLTRAIN_SB3_RECORDINGS names a folder of fresh recordings to use instead.
func TestOracleSB3(t *testing.T) {
	folder := oracle.Recordings(t, oracleRecordings, "testdata/oracle")
	for _, name := range []string{"categorical", "gaussian", "target-kl"} {
		t.Run(name, func(t *testing.T) {
			data, err := fs.ReadFile(folder, "sb3-"+name+".safetensors")
			oracleCheck(t, err)
			file, err := tensorfile.Decode(data)
			oracleCheck(t, err)
			if version := file.Metadata["format_version"]; version != "1" {
				t.Fatalf("the recording has format version %q, want 1", version)
			}
			t.Log(file.Metadata["made_by"])
			testbackends.Each(t, func(t *testing.T, b backend.Backend) { oracleReplay(t, b, file) })
		})
	}
}

func oracleReplay(t *testing.T, b backend.Backend, file tensorfile.File) {
	recorded, weights := oracle.Groups(file.Arrays)
	l := oracleLearner(t, b, file.Metadata["config"], 1)
	oracleCheck(t, nn.Write(l.Machine, l.model.Parts(l.model.Parameters), weights))
	for name, tensor := range map[string]backend.Tensor{
		"input": l.rollout.ActedOn(l.rollout.Input), "action": l.rollout.Action, "log_prob": l.rollout.LogProb, "reward": l.rollout.Reported,
		"terminated": l.rollout.Ends.Terminated, "truncated": l.rollout.Ends.Truncated, "value": l.value, "final_value": l.finalValue,
	} {
		values := recorded["rollout"][name]
		if len(values) != tensor.Len {
			t.Fatalf("the recording has %d values of %s, want %d", len(values), name, tensor.Len)
		}
		data := oracleBytes[float32](values)
		if tensor.Type == backend.Int32 {
			data = oracleBytes[int32](values)
		}
		oracleCheck(t, l.Machine.Write(tensor, 0, data))
	}
	l.Machine = oracleSkipping{l.Machine, l.programs.rollout}
	got := oracleIterate(t, l)

	want := oracleOutcome{
		before: recorded["before"], after: recorded["after"], mean: recorded["mean"], square: recorded["square"],
		metrics: map[string]float64{},
	}
	for name, values := range recorded["metrics"] {
		want.metrics[name] = values[0]
	}
	estimates := oracleRead(t, l, []nn.Part{nn.Whole("advantage", l.advantage), nn.Whole("target", l.target)})
	oracle.Agree(t, "advantages and targets", estimates, recorded["estimates"])
	oracle.Agree(t, "optimizer steps", oracleRead(t, l, []nn.Part{nn.Whole("steps", l.optimizer.Steps)}), recorded["optimizer"])
	oracleCompare(t, got, want)

	switch c, steps := l.Agents[0].Config.PPO, int(recorded["optimizer"]["steps"][0]); {
	case !slices.Contains(recorded["rollout"]["truncated"], 1):
		t.Error("no episode of the recording meets its time limit")
	case c.TargetKL > 0 && steps == c.NEpochs:
		t.Error("target_kl did not end the recorded update")
	case c.TargetKL == 0 && want.metrics["clip_fraction"] == 0:
		t.Error("no ratio of the recording is clipped")
	}
}

// oracleSkipping is a machine that leaves out one program.
type oracleSkipping struct {
	backend.Machine
	skipped backend.Program
}

func (m oracleSkipping) Run(ctx context.Context, program backend.Program) error {
	if program == m.skipped {
		return nil
	}
	return m.Machine.Run(ctx, program)
}

func oracleBytes[T float32 | int32](values []float64) []byte {
	converted := make([]T, len(values))
	for i, value := range values {
		converted[i] = T(value)
	}
	return backend.Bytes(converted)
}
