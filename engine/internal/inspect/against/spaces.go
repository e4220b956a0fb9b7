package against

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/engine/internal/inspect/envcheck"
	"github.com/rltrain/rltrain/envs/host"
)

func check(name string, status envcheck.Status, format string, args ...any) envcheck.Check {
	return envcheck.Check{Name: name, Status: status, Message: fmt.Sprintf(format, args...)}
}

// compareSpaces asks that a policy for one would fit the other, which takes observations flattened.
func compareSpaces(ours, theirs host.Spaces) envcheck.Check {
	const name = "same spaces"
	fault := func(format string, args ...any) envcheck.Check { return check(name, envcheck.Fault, format, args...) }
	a, b := ours.Observation, theirs.Observation
	switch {
	case a.Width() != b.Width():
		return fault("observations flatten to %d numbers here, from %v, and to %d there, from %v%s", a.Width(), a, b.Width(), b, oneHotHint(b))
	case !slices.Equal(a.Keys, b.Keys) && slices.Equal(slices.Sorted(slices.Values(a.Keys)), slices.Sorted(slices.Values(b.Keys))):
		return fault("an observation's keys are flattened in the order %q here, and %q there", a.Keys, b.Keys)
	case ours.Action.Columns() != theirs.Action.Columns() || !slices.Equal(ours.Action.Choices(), theirs.Action.Choices()):
		return fault("actions are %v here, and %v there", ours.Action, theirs.Action)
	case ours.Masked && !theirs.Masked:
		return fault("actions have a mask here, and none there")
	case theirs.Masked && !ours.Masked:
		return fault("actions have no mask here, and have one there")
	}
	a, b = ours.Action, theirs.Action
	for i := range a.Low {
		if !sameBound(a.Low[i], b.Low[i]) || !sameBound(a.High[i], b.High[i]) {
			return fault("action[%d] is from %v to %v here, and from %v to %v there", i, a.Low[i], a.High[i], b.Low[i], b.High[i])
		}
	}
	switch {
	case !slices.Equal(a.Starts, b.Starts):
		return check(name, envcheck.Note, "actions are %v here, and %v there; the first choice of one is taken for the first of the other", a, b)
	case a.Integer != b.Integer:
		return check(name, envcheck.Note, "only one side's Box of actions holds integers, so the other must round them itself")
	}
	return check(name, envcheck.OK, "%v", theirs)
}

func sameBound(a, b float32) bool { return math.Abs(float64(a-b)) <= 1e-6*math.Abs(float64(b)) }

func oneHotHint(s host.Space) string {
	if strings.Contains(s.String(), host.Discrete+"(") {
		return "; a Discrete is flattened as one_hot does it"
	}
	return ""
}

// compareLimits goes by what the two declare, since random play may never last until a time limit.
func compareLimits(port, original *Side) envcheck.Check {
	const name = "same limit"
	limit := func(s *Side) int { return cmp.Or(s.Recipe.MaxEpisodeSteps, s.description.MaxEpisodeSteps) }
	describe := func(limit int) string {
		if limit == 0 {
			return "no time limit"
		}
		return fmt.Sprintf("a time limit of %d steps", limit)
	}
	ours, theirs := limit(port), limit(original)
	switch {
	case ours == theirs:
		return check(name, envcheck.OK, "both declare %s", describe(ours))
	case ours == 0 && !port.Endless, theirs == 0 && !original.Endless:
		return check(name, envcheck.Note, "%s is declared here, and %s there; one that step itself keeps is compared only if random play reaches it",
			describe(ours), describe(theirs))
	}
	return check(name, envcheck.Fault, "%s here, and %s there", describe(ours), describe(theirs))
}
