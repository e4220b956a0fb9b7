package backend

// Transitions describes each step of a rollout by a row of features: Observation; Next - Observation; and then for each
// of the action's segments a categorical's classes, one-hot, or a Gaussian's columns clipped to [Low, High], followed by
// their squares.
type Transitions struct {
	Segments          []Segment
	Observation, Next Tensor // [samples][width]
	Action            Tensor // [samples][actions]
	Low, High         Tensor // [actions]
	Terminated        Tensor // Int32 [samples]
	Features          Tensor // output [samples][TransitionFeatures]
	Continues         Tensor // output [samples]: 0 where the step terminated, and otherwise 1
}

// TransitionFeatures is the width of the features of [Transitions].
func TransitionFeatures(width int, segments []Segment) int {
	features := 2 * width
	for _, s := range segments {
		if features += s.Size; s.Distribution == Gaussian {
			features += s.Size
		}
	}
	return features
}

// Gather writes Out[i] = Values[Rows[i]].
type Gather struct {
	Values Tensor // [samples]
	Rows   Tensor // Int32 [n]
	Out    Tensor // [n]
}

// Replace writes With where neither If nor Only is 0, and Values elsewhere.
type Replace struct {
	Values, With Tensor // [samples]
	If           Tensor // Int32
	Only, Out    Tensor // [samples]
}

func (Transitions) declare(*declaration) {}
func (Gather) declare(*declaration)      {}
func (Replace) declare(*declaration)     {}
