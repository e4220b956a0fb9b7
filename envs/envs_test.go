package envs_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/envs"
)

func ExampleList() {
	for _, env := range envs.List()[:13] { // registered environments follow the built-in ones
		fmt.Println(env.ID, env.Observations, env.Choices, env.MaxEpisodeSteps)
	}
	// Output:
	// CartPole-v1 4 2 500
	// Acrobot-v1 6 3 500
	// MountainCar-v0 2 3 200
	// MountainCarContinuous-v0 2 0 999
	// Pendulum-v1 3 0 200
	// HalfCheetah-v4 17 0 1000
	// HalfCheetah-v5 17 0 1000
	// Hopper-v4 11 0 1000
	// Hopper-v5 11 0 1000
	// Walker2d-v4 17 0 1000
	// Walker2d-v5 17 0 1000
	// Maze-Static-v0 29 4 50
	// Maze-Dynamic-v0 29 4 200
}

func ExampleDescribe() {
	env, err := envs.Describe("pendulum_v1")
	fmt.Println(env.ID, env.Low, env.High, env.Options, err)
	// Output: Pendulum-v1 [-2] [2] map[g:10] <nil>
}

func TestDescribeFindsAllThatIsListed(t *testing.T) {
	for _, want := range envs.List() {
		if got, err := envs.Describe(strings.ToUpper(want.ID)); (err != nil) != (want.Observations == 0) || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestDescribeNamesTheUnknownAndTheKnown(t *testing.T) {
	for _, id := range []string{"", "CartPole", "CartPole-v0"} {
		_, err := envs.Describe(id)
		if err == nil || !strings.Contains(err.Error(), `"`+id+`"`) || !strings.Contains(err.Error(), "CartPole-v1") ||
			!strings.Contains(err.Error(), "Corridor-v0") {
			t.Errorf("%q: %v", id, err)
		}
	}
}

func TestChangingAnInfoChangesNoEnvironment(t *testing.T) {
	want := fmt.Sprint(envs.List())
	for _, env := range envs.List() {
		clear(env.Low)
		clear(env.High)
		clear(env.MultiChoices)
		clear(env.Options)
	}
	if got := fmt.Sprint(envs.List()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
