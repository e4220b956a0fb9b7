package physics

import (
	"math"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/envs/planar/internal/trace"
)

func TestCheckNamesWhatThePhysicsWouldMisread(t *testing.T) {
	for want, change := range map[string]func(*Robot){
		"TimeStep":                 func(r *Robot) { r.TimeStep = 0 },
		"the root takes no":        func(r *Robot) { r.Bodies[0].At.X = 1 },
		"body 1 of hopper: its Pa": func(r *Robot) { r.Bodies[1].Parent = 2 },
		"Axis":                     func(r *Robot) { r.Bodies[2].Hinge.Axis = 0 },
		"limits must be finite":    func(r *Robot) { r.Bodies[2].Hinge.Low = math.Inf(-1) },
		"needs a capsule":          func(r *Robot) { r.Bodies[2].Capsules = nil },
		"a length":                 func(r *Robot) { r.Bodies[2].Capsules[0].HalfLength = 0 },
		"friction":                 func(r *Robot) { r.FloorFriction, r.Bodies[2].Capsules[0].Friction = 0, 0 },
	} {
		r := hopper()
		if change(r); r.Check() == nil || !strings.Contains(r.Check().Error(), want) {
			t.Errorf("got %v, want %q", r.Check(), want)
		}
	}
}

// The three robots have neither of these.
func TestARootsSpringAndAFreeHinge(t *testing.T) {
	r := hopper()
	r.Bodies[0].Hinge.Stiffness, r.Bodies[0].Hinge.Damping = 2, 5
	q, v := make([]value, r.coordinates()), make([]value, r.coordinates())
	q[firstHinge], v[firstHinge] = trace.Const(0.5), trace.Const(3)
	if torque := r.pose(q).hingeForces(v, make([]value, 3))[firstHinge].Constant(); torque != -16 {
		t.Errorf("the torque on the root is %v", torque)
	}

	r.Bodies[3].Hinge.Low, r.Bodies[3].Hinge.High = 0, 0
	s := &stage{program: trace.New(trace.Single), weights: r.weights()}
	state := variables(s.program.Argument("state", 2*r.coordinates())).get()
	s.pose, s.v = r.pose(state[:r.coordinates()]), state[r.coordinates():]
	if n := len(s.limits()); n != 2 {
		t.Errorf("there are %d limits", n)
	}
}
