package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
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

// Asker returns a function that runs a user's environment to have it described. It repeats an earlier answer only to
// the same question, and while the files that the answer rests on are as they were.
func Asker(ctx context.Context) func(host.Recipe) (host.Description, error) {
	return func(recipe host.Recipe) (host.Description, error) {
		maker, err := Maker(recipe.ID)
		if err != nil {
			return host.Description{}, err
		}
		folder, _ := os.Getwd() // without one, nothing can be imported from it
		question := fmt.Sprintf("%q %q %q %q %t %s", os.Environ(), folder, recipe.ID, cmp.Or(recipe.ActionMask, "auto"), recipe.Curriculum, typed(recipe.Options))
		if answer, known := answers.Load(question); known && unchanged(answer.(host.Description).Files) {
			return answer.(host.Description), nil
		}
		answer, err := maker.Describe(ctx, recipe)
		if err == nil {
			answers.Store(question, answer)
		}
		return answer, err
	}
}

// typed spells options out with their types, since 1 and 1.0 are not the same to Python.
func typed(value any) string {
	var items []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			items = append(items, typed(item))
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			items = append(items, strconv.Quote(name), typed(value[name]))
		}
	default:
		items = []string{fmt.Sprintf("%#v", value)}
	}
	return fmt.Sprintf("%T%v", value, items)
}

func unchanged(files map[string]string) bool {
	for path, want := range files {
		if data, err := os.ReadFile(path); err != nil || fmt.Sprintf("%x", sha256.Sum256(data)) != want {
			return false
		}
	}
	return true
}
