package settings

import (
	"testing"

	"github.com/rltrain/rltrain/envs/catalog"

	"github.com/rltrain/rltrain/envs/host"
)

func TestTunedGoesByTheSpacesOfAUsersEnvironment(t *testing.T) {
	box := func(n int) host.Space {
		return host.Space{Type: host.Box, Shape: []int{n}, Low: make([]float32, n), High: []float32{1, 1, 1, 1}[:n]}
	}
	reading, choice := host.Space{Type: host.Box, Shape: []int{3}}, host.Space{Type: host.Discrete, Counts: []int{3}}
	nested := host.Space{Type: host.Tuple, Parts: []host.Space{choice, {Type: host.Tuple, Parts: []host.Space{reading}}}}
	type chosen struct {
		normalizeObs, normalizeReward, rescale bool
		logStd, entropy, targetKL              float64
	}
	for name, c := range map[string]struct {
		preset string
		spaces host.Spaces
		want   chosen
	}{
		"a valve":  {"tuned", host.Spaces{Observation: reading, Action: box(1)}, chosen{true, true, true, 0, 0, 0}},
		"a robot":  {"tuned", host.Spaces{Observation: reading, Action: box(4)}, chosen{true, true, true, -1, 0, 0}},
		"a board":  {"tuned", host.Spaces{Observation: choice, Action: choice}, chosen{false, true, false, 0, 0.01, 0.02}},
		"a mix":    {"tuned", host.Spaces{Observation: nested, Action: choice}, chosen{true, true, false, 0, 0.01, 0.02}},
		"bare sb3": {"sb3", host.Spaces{Observation: reading, Action: box(4)}, chosen{}},
	} {
		cfg, err := Resolve(Sources{
			Overrides: []Override{{Key: "env.id", Value: "gym:Own-v0"}, {Key: "preset", Value: c.preset}},
			Ask:       func(host.Recipe) (host.Description, error) { return host.Description{Spaces: c.spaces}, nil },
		})
		got := chosen{cfg.Env.NormalizeObs, cfg.Env.NormalizeReward, cfg.Env.RescaleActions, cfg.Network.LogStdInit, cfg.PPO.EntCoef, cfg.PPO.TargetKL}
		if fewerSteps := cfg.PPO.BatchSize == 256 && cfg.PPO.NEpochs == 5; fewerSteps != (name == "a robot") {
			t.Errorf("%s: %d epochs in minibatches of %d", name, cfg.PPO.NEpochs, cfg.PPO.BatchSize)
		}
		if err != nil || got != c.want || cfg.Env.NEnvs != 1 || dependsOnSteps(cfg) != "" {
			t.Errorf("%s: got %+v with %d environments (%v), want %+v", name, got, cfg.Env.NEnvs, err, c.want)
		}
	}
}

func TestEveryTunedPresetResolves(t *testing.T) {
	for _, id := range catalog.IDs() {
		task, err := catalog.Task(id, nil, "")
		if err != nil {
			t.Fatal(err)
		}
		for algorithm := range task.Tuned {
			if mustResolve(t, "", "algorithm="+algorithm, "env.id="+id).Steps == 1_000_000 && id != "MountainCar-v0" {
				t.Errorf("%s on %s has the default length, so its preset was not applied", algorithm, id)
			}
		}
	}
}
