package engine

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestAnActorsErrorsNameTheFrame(t *testing.T) {
	actor, err := madeUpCase("a stack").policy.NewActor()
	stopOn(t, err)
	spoilt := make([]float32, 12)
	spoilt[6] = float32(math.NaN())
	for want, observation := range map[string][]float32{
		`observation["gear"][2] is NaN in frame 2 of 3`:                       spoilt,
		"has 4 numbers, and the policy takes 12: 3 frames of 4, oldest first": make([]float32, 4),
	} {
		if err := actor.Act(observation, make([]float32, actor.Sizes().Action)); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnActorReadsTheMaskOfTheNewestFrame(t *testing.T) {
	actor, err := madeUpCase("a stack of masks").policy.NewActor()
	stopOn(t, err)
	rest, action := make([]float32, 17), make([]float32, 2)
	stopOn(t, actor.Act(slices.Concat(rest, []float32{1, 0, 1, 0, 0}, rest, []float32{0, 1, 0, 0, 1}), action))
	if !slices.Equal(action, []float32{1, 2}) {
		t.Errorf("the action is %v", action)
	}
}
