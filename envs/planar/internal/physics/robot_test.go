package physics

import (
	"testing"

	"github.com/rltrain/rltrain/kernels/trace"
)

// The three robots have neither of these.
func TestARootsSpringAndAFreeHinge(t *testing.T) {
	r := Hopper()
	r.Bodies[0].Hinge.Stiffness, r.Bodies[0].Hinge.Damping = 2, 5
	q, v := make([]value, r.Coordinates()), make([]value, r.Coordinates())
	q[firstHinge], v[firstHinge] = trace.Const(0.5), trace.Const(3)
	if torque, _ := r.pose(q).hingeForces(v, make([]value, 3))[firstHinge].Constant(); torque != -16 {
		t.Errorf("the torque on the root is %v", torque)
	}

	r.Bodies[3].Hinge.Low, r.Bodies[3].Hinge.High = 0, 0
	s := &stage{program: trace.New("limits"), weights: r.weights()}
	state := s.program.Argument(trace.Float32, 2*r.Coordinates(), trace.Layout{Element: 1}).Values()
	s.pose, s.v = r.pose(state[:r.Coordinates()]), state[r.Coordinates():]
	if n := len(s.limits()); n != 2 {
		t.Errorf("there are %d limits", n)
	}
}
