package envcheck

import (
	"context"
	"fmt"

	"github.com/rltrain/rltrain/engine/internal/inspect/simulate"
	"github.com/rltrain/rltrain/envs/host"
)

// place is a step of an episode, both from 1. Step 0 is the reset.
type place struct{ episode, step int }

func (p place) String() string {
	if p.step == 0 {
		return fmt.Sprintf("the start of episode %d", p.episode)
	}
	return fmt.Sprintf("step %d of episode %d", p.step, p.episode)
}

// envRow is one environment's row of a frame. After a reset it has only an observation and a mask.
type envRow struct {
	at                    place
	control, next         []float32
	reward                float32
	terminated, truncated bool
	observation, mask     []float32
}

func (m envRow) stepped() bool { return m.at.step > 0 }

func (m envRow) ended() bool { return m.terminated || m.truncated }

// seenAt is the place of the observation and the mask, which follow any reset.
func (m envRow) seenAt() place {
	if m.ended() {
		return place{m.at.episode + 1, 0}
	}
	return m.at
}

// player follows one environment of a batch. The others, if they are active, play at random from other seeds.
type player struct {
	batch   host.Batch
	spaces  host.Spaces
	frame   *host.Frame
	others  *simulate.Actions
	subject int
	at      place
}

func newPlayer(batch host.Batch, spaces host.Spaces, count int) *player {
	frame := host.NewFrame(spaces, count)
	frame.NextMask = nil // an environment need not have a mask where its episode ends
	return &player{batch: batch, spaces: spaces, frame: frame, others: simulate.NewActions(spaces.Action, firstSeed+1)}
}

func (p *player) follow(subject int, inCompany bool) {
	p.subject = subject
	for i := range p.frame.Active {
		p.frame.Active[i] = inCompany || i == subject
	}
}

func (p *player) row(rows []float32, env int) []float32 {
	width := len(rows) / len(p.frame.Active)
	return rows[env*width:][:width]
}

func (p *player) reset(ctx context.Context, seed uint32) error {
	for i := range p.frame.Seeds {
		p.frame.Seeds[i] = seed + 1
	}
	p.frame.Seeds[p.subject], p.at = seed, place{1, 0}
	if err := p.batch.Reset(ctx, p.frame); err != nil {
		return fmt.Errorf("at a reset with seed %d: %w", seed, err)
	}
	return nil
}

func (p *player) step(ctx context.Context, control []float32) error {
	for i, active := range p.frame.Active {
		if active && i != p.subject {
			p.frame.Active[i] = p.others.Draw(p.row(p.frame.Control, i), p.row(p.frame.Mask, i))
		}
	}
	copy(p.row(p.frame.Control, p.subject), control)
	p.at = p.envRow().seenAt()
	p.at.step++
	if err := p.batch.Step(ctx, p.frame); err != nil {
		return fmt.Errorf("at %v: %w", p.at, err)
	}
	return nil
}

// envRow is valid until the next reset or step.
func (p *player) envRow() envRow {
	f, i := p.frame, p.subject
	m := envRow{at: p.at, observation: p.row(f.Observation, i), mask: p.row(f.Mask, i)}
	if m.stepped() {
		m.control, m.next, m.reward = p.row(f.Control, i), p.row(f.Next, i), f.Reward[i]
		m.terminated, m.truncated = f.Terminated[i] != 0, f.Truncated[i] != 0
		if m.terminated {
			m.next = nil // no learner reads it, so it may be anything
		}
	}
	return m
}
