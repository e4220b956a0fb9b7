package catalog

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/rltrain/rltrain/envs/gym"
	"github.com/rltrain/rltrain/envs/host"
)

// Maker finds what makes an environment that is not built in.
func Maker(id string) (host.Maker, error) {
	if strings.HasPrefix(id, gym.Prefix) {
		return gym.Maker{}, nil
	}
	if r, ok := host.Lookup(id); ok {
		return r.Maker, nil
	}
	return nil, fmt.Errorf("this program has no environment %q: use the program that registers it", id)
}

// answers spares a command the start of Python each time that it resolves a config, which a study does for every arm.
var answers sync.Map

// Asker returns a function that runs a user's environment to have it described.
func Asker(ctx context.Context) func(host.Recipe) (host.Description, error) {
	return func(recipe host.Recipe) (host.Description, error) {
		maker, err := Maker(recipe.ID)
		if err != nil {
			return host.Description{}, err
		}
		folder, _ := os.Getwd() // without one, nothing can be imported from it
		question := fmt.Sprintf("%q %q %q %#v", os.Getenv(gym.PythonVariable), folder, recipe.ID, recipe.Options)
		if answer, known := answers.Load(question); known {
			return answer.(host.Description), nil
		}
		answer, err := maker.Describe(ctx, recipe)
		if err == nil {
			answers.Store(question, answer)
		}
		return answer, err
	}
}
