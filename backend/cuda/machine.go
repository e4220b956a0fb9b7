package cuda

import (
	"errors"

	"github.com/rltrain/rltrain/backend"
)

func (g *gpu) Memory(*backend.Plan) (backend.Memory, error) {
	return backend.Memory{}, g.bound(func() error { return errors.ErrUnsupported })
}

func (g *gpu) Load(*backend.Plan) (backend.Machine, error) { return nil, errors.ErrUnsupported }
