package catalog

import (
	"fmt"

	"github.com/rltrain/rltrain/envs/task"
)

func load(_ *reader, name string, _ map[string]any) (*task.Task, error) {
	return nil, fmt.Errorf("%s: this build cannot run scripts", name)
}
