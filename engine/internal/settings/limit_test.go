package settings

import (
	"fmt"
	"testing"

	"github.com/rltrain/rltrain/envs/host"
)

func TestAnInnerLimitThatAnEarlierRunStoredIsNoChoice(t *testing.T) {
	const file = "env.id = 'gym:own:Swing-v0'"
	ask := func(recipe host.Recipe) (host.Description, error) {
		described, err := swing(recipe)
		described.MaxEpisodeSteps, described.LeastLimit = 0, 30
		return described, err
	}
	described, _ := ask(host.Recipe{})
	for limit, wasDefault := range map[int]bool{30: true, 20: false} {
		run := reopened(t, fmt.Sprintf("%s\nenv.max_episode_steps = %d\nenv.spaces = %q", file, limit, described.Spaces.Text()))
		s := sources(file)
		s.Ask, s.Stored = ask, &run
		again, err := Resolve(s)
		if err == nil {
			again, err = Continue(run, again)
		}
		if (err == nil) != wasDefault || wasDefault && again.Env.MaxEpisodeSteps != limit {
			t.Errorf("a run with %d goes on with %d: %v", limit, again.Env.MaxEpisodeSteps, err)
		}
		s.Stored, s.Origin = nil, &run
		if tuned, err := Resolve(s); err != nil || (tuned.Env.MaxEpisodeSteps == 0) != wasDefault {
			t.Errorf("a run from one with %d has %d: %v", limit, tuned.Env.MaxEpisodeSteps, err)
		}
	}
}
