package collect

import (
	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/kernels/random"
)

// Dials is what the host sets for a seed's rollout. A learner's own dials embed them, so that all go in one transfer.
type Dials struct {
	Iteration   int32
	RewardGamma float32 // the learner sets it: env.reward_gamma, or else its own discount
	RewardClip  float32
	Alarm       int32 // of a guard
	Corruption  corruptionDials
	Progress    struct{ Start, Slope float32 } // at step t a script reads Start + Slope * t
}

// Gauges is what the device reports of a seed's rollout. A learner's own gauges embed them.
type Gauges struct {
	Episodes backend.EpisodeStats
	Fault    Fault
}

// Total is a gauge that holds a sum, and how many numbers it has.
type Total struct{ Sum, Count float64 }

// Mean is NaN if nothing was added.
func (t Total) Mean() float64 { return t.Sum / t.Count }

// Embedded is the T in a learner's backend.Record. Its Tensor and its transfers are those of the whole record.
type Embedded[T any] struct {
	Layout           *T
	Of               func(seed int) *T
	Tensor           backend.Tensor
	Field            func(pointer any) backend.Tensor
	Upload, Download func(backend.Machine) error
}

// Embed takes from a record the part that the function points to.
func Embed[R, T any](r *backend.Record[R], part func(*R) *T) Embedded[T] {
	return Embedded[T]{part(&r.Layout), func(seed int) *T { return part(&r.Seeds[seed]) }, r.Tensor, r.Field, r.Upload, r.Download}
}

// ResetDials sets a seed's dials for its next rollout, but for those of the rewards' scaling.
func (r *Rollout) ResetDials(s *Seed) {
	d, planned := r.Dials.Of(s.Slot), float64(s.Planned)
	*d = Dials{Iteration: int32(s.Iterations), Corruption: s.corruption(r.Shape.Steps)}
	d.Progress.Start, d.Progress.Slope = float32(float64(s.Iterations)/planned), float32(1/planned/float64(r.Shape.Steps))
}

// Stream is the iteration's random numbers for a purpose.
func (r *Rollout) Stream(purpose random.Purpose) backend.Stream {
	return backend.Stream{Purpose: purpose, Round: r.dial(&r.Dials.Layout.Iteration)}
}

func (r *Rollout) dial(field any) backend.Tensor  { return r.Dials.Field(field) }
func (r *Rollout) gauge(field any) backend.Tensor { return r.Gauges.Field(field) }
