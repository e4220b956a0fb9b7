package hardware

import "github.com/rltrain/rltrain/backend"

// Watched is a backend that notes how it runs the plan that it last loaded.
type Watched struct {
	backend.Backend
	Paths backend.Paths
}

// Load is the backend's own.
func (w *Watched) Load(plan *backend.Plan) (backend.Machine, error) {
	machine, err := w.Backend.Load(plan)
	if err == nil {
		w.Paths = machine.Paths()
	}
	return machine, err
}
