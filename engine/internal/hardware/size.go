package hardware

import (
	"fmt"
	"math"

	"github.com/rltrain/rltrain/engine/internal/learn"
)

// A typical machine, by estimate. Nothing here is read from the one at hand, so that a command makes the same choice,
// and gets the same bytes, however many threads it has and however busy they are.
const (
	cores    = 8
	coreRate = 80e9 // operations a second

	gpuRate       = 5e12
	gpuThreadRate = 4e9 // one thread takes the whole of an environment's step

	// In seconds, however small the piece of work.
	gpuStart  = 1
	gpuUpdate = 50e-6
	gpuWait   = 10e-6

	// hostedWaits are for sending the observations, for the policy, and for fetching the actions.
	hostedWaits = 3
)

// BySize prefers the backend that is estimated to finish sooner, with learners that run one after another.
func BySize(learners ...learn.Work) Preference {
	var onCPU, onGPU float64
	for _, w := range learners {
		step := gpuWait + w.StepOperations/gpuThreadRate
		if w.Hosted {
			step = hostedWaits * gpuWait
		}
		onCPU += w.Operations / (coreRate * min(w.Cores, cores))
		onGPU += gpuStart + w.Updates*gpuUpdate + w.Steps*step + w.Operations/gpuRate
	}
	ratio, direction := onGPU/onCPU, "slower"
	if onGPU < onCPU {
		ratio, direction = 1/ratio, "faster"
	}
	margin := roughly(ratio) + " times"
	if ratio < 1.05 {
		margin = fmt.Sprintf("%.0f%%", math.Ceil(100*(ratio-1)))
	}
	return Preference{GPU: onGPU < onCPU, Reason: "for work of this size a GPU is an estimated " + margin + " " + direction}
}

func roughly(ratio float64) string {
	switch {
	case ratio < 10:
		return fmt.Sprintf("%.1f", ratio)
	case ratio < 100:
		return fmt.Sprintf("%.0f", ratio)
	}
	return "100 or more"
}
