package cuda

import (
	"fmt"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
)

// loss launches a loss that is not fused, with a thread for each row of a chunk.
func (c *compiler) loss(l backend.Loss, m abi.Minibatch) {
	blocks := divideUp(m.Chunks.Size, abi.Threads)
	switch l := l.(type) {
	case backend.PolicyLoss:
		c.blocks("policy_loss", blocks, abi.PolicyLossArgs{Minibatch: m, Loss: c.policyLoss(l)})
	case backend.ValueLoss:
		c.blocks("value_loss", blocks, abi.ValueLossArgs{Minibatch: m, Loss: l})
	default:
		c.err = fmt.Errorf("cuda: unknown loss %T", l)
	}
}

// weightAndReport is what all losses have.
func weightAndReport(l backend.Loss) (weight backend.Tensor, report abi.Report) {
	switch l := l.(type) {
	case backend.PolicyLoss:
		weight, report = l.Weight, abi.Report{Means: l.Stats, LogStdGradient: l.LogStdGradient}
	case backend.ValueLoss:
		weight, report = l.Weight, abi.Report{Means: l.Loss}
	}
	return weight, report
}

func (c *compiler) policyLoss(l backend.PolicyLoss) abi.PolicyLoss {
	return abi.PolicyLoss{
		Head: c.head(l.Head), Action: l.Action, OldLogProb: l.OldLogProb, Advantage: l.Advantage, Moments: l.Moments,
		ClipRange: l.ClipRange, EntropyWeight: l.EntropyWeight,
	}
}

// head adds its segments to the table.
func (c *compiler) head(h backend.Head) abi.Head {
	head := abi.Head{TableIndex: len(c.table), Count: len(h.Segments), Outputs: h.Outputs(), Actions: h.Actions(), LogStd: h.LogStd, Mask: h.Mask}
	var next abi.Segment
	for _, s := range h.Segments {
		next.Gaussian, next.Size = s.Distribution == backend.Gaussian, s.Size
		c.table = abi.Append(c.table, next)
		next.Output += s.Size
		if next.Gaussian {
			next.Action, next.LogStd = next.Action+s.Size, next.LogStd+s.Size
		} else {
			next.Action++
		}
	}
	return head
}
