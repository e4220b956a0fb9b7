package algorithms

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/backend/cpu"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/kernels"
)

// The compiler cannot tell that a field of the contract has been left out.
func TestEachAlgorithmKeepsTheContract(t *testing.T) {
	optional := strings.Fields("Scheduled Unread Settle Check Shape Work Trial Inputs Network Table Export")
	for _, a := range learn.Algorithms() {
		for _, part := range []any{a.Settings, a.Training, a.Policy} {
			for field, value := range reflect.ValueOf(part).Fields() {
				if value.Kind() == reflect.Func && value.IsNil() && !slices.Contains(optional, field.Name) || value.Kind() == reflect.String && value.IsZero() {
					t.Fatalf("%s has no %s", a.Name, field.Name)
				}
			}
		}
		if (a.Policy.Network == nil) == (a.Policy.Table == nil) {
			t.Errorf("the policy of %s must be either a network or a table", a.Name)
		}
		if slices.ContainsFunc(a.Results.Columns, func(c learn.Column) bool { return c.Figure >= learn.MaxFigures }) {
			t.Errorf("%s has more figures than a line", a.Name)
		}

		// An algorithm may refuse either task, for its spaces.
		var refusals error
		for _, env := range []string{"Maze-Static-v0", "Pendulum-v1"} {
			c, err := settings.Resolve(settings.Sources{Overrides: []settings.Override{{Key: "algorithm", Value: a.Name}, {Key: "env.id", Value: env}}})
			if refusals = errors.Join(refusals, err); err != nil {
				continue
			}
			refusals = nil
			for _, key := range a.Settings.Keys(&c) {
				if leaf, own := strings.CutPrefix(key.Name, a.Settings.Table+"."); !own || key.Instead == "" && !strings.Contains(a.Settings.Defaults, "\n"+leaf+" = ") {
					t.Errorf("%s lies outside the table of %s, or has no default", key.Name, a.Name)
				}
			}
			learner, err := a.Training.New(cpu.New(kernels.Portable, 1), &c)
			if err != nil {
				t.Fatal(err)
			}
			if _, profiles := learner.(learn.Profiler); a.Training.UsesBackend() && !profiles {
				t.Errorf("bench cannot time %s", a.Name)
			}
			c.InitFrom = "another run"
			_, refused := settings.Validate(c, nil)
			if _, starts := learner.Part(0, 1).(learn.Starter); starts != (refused == nil) {
				t.Errorf("%s can start from another run: %v, but its settings say: %v", a.Name, starts, refused)
			}
			if err := learner.Close(); err != nil {
				t.Error(err)
			}
			break
		}
		if refusals != nil {
			t.Errorf("%s takes no task: %v", a.Name, refusals)
		}
	}
}
