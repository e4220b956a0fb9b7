package physics

import "github.com/rltrain/rltrain/kernels/trace"

// timeConstant is how fast a violation is undone, with critical damping: MuJoCo's default solref.
const timeConstant = 0.02

// softness is how a violated constraint behaves. It pushes with stiffness * (goal - acceleration), and never pulls.
type softness struct {
	stiffness value
	recovery  value   // the goal when at rest
	damping   float64 // what a unit of velocity takes off the goal
}

// soften takes a negative violation, and the constraint's weight: about the acceleration that a unit force gives it.
func (i Impedance) soften(violation value, weight float64) softness {
	low, high := min(max(i.Low, 1e-4), 0.9999), min(max(i.High, 1e-4), 0.9999)
	x := violation.Times(-1 / i.Width)
	x = trace.Select(x.Below(1), x, trace.Const(1))
	rise := trace.Select(x.Below(0.5), x.Square().Times(2), x.Plus(-1).Square().Times(-2).Plus(1))
	impedance := rise.Times(high - low).Plus(low)
	return softness{
		stiffness: impedance.Div(impedance.Neg().Plus(1).Times(weight)),
		recovery:  impedance.Mul(violation).Times(-1 / (high * timeConstant * high * timeConstant)),
		damping:   2 / (high * timeConstant),
	}
}

// goal is the acceleration that the constraint asks for, MuJoCo's aref.
func (s softness) goal(velocity value) value { return s.recovery.Sub(velocity.Times(s.damping)) }

// weights are MuJoCo's invweight0: what a unit force does in the reference pose.
type weights struct {
	hinge []float64 // the angular acceleration of each hinge
	body  []float64 // the acceleration of each centre of mass, as a mean over three axes, of which y gives none
}

// weights needs no program, since in the reference pose every value is a constant.
func (r *Robot) weights() weights {
	p := r.pose(make([]value, r.Coordinates()))
	response := func(forces []value) float64 {
		k, _ := dot(forces, p.massMatrix(p.inertias()).solve(forces)).Constant()
		return k
	}
	one := trace.Const(1)
	var w weights
	for b, m := range r.masses() {
		torque := make([]value, r.Coordinates())
		torque[firstHinge+b] = one
		sum := 0.0
		for _, push := range []vector{{x: one}, {z: one}} {
			wrenches := make([]wrench, len(r.Bodies))
			wrenches[b] = wrench{force: push}.from(p.frames[b].turned(m.center))
			sum += response(p.forces(wrenches))
		}
		w.hinge, w.body = append(w.hinge, response(torque)), append(w.body, sum/3)
	}
	return w
}
