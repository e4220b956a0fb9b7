package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/testbackends"
	"github.com/rltrain/rltrain/kernels/random"
	"github.com/rltrain/rltrain/kernels/trace"
	"github.com/rltrain/rltrain/nn"
)

var nan, inf = math.NaN(), math.Inf(1)

// sizes writes a head briefly: n is a categorical of n classes, and -n a Gaussian of n columns.
type sizes []int

// policyRows is a head's operands for some rows, and what it makes of them.
type policyRows struct {
	head                 nn.Head
	output, mask, logStd []float64 // the mask may be nil
	key                  random.Key
	drawn, mode          []float64
	logProb, again       []float64 // of the draw, as it is sampled and in a loss
	entropy              []float64
	byOutput, byLogStd   []float64 // the derivatives of logProb + entropy / 2
	modeLogProb          []float64
}

func newPolicyRows(all sizes, rows int, masked bool) *policyRows {
	p, source := &policyRows{key: random.SeedKey(7)}, rand.New(rand.NewPCG(1, 2))
	for _, size := range all {
		segment := nn.Segment{Size: size}
		if size < 0 {
			segment = nn.Segment{Distribution: nn.Gaussian, Size: -size}
		}
		for range -size {
			p.logStd = append(p.logStd, float64(1.5*source.Float32()-1))
		}
		p.head.Segments = append(p.head.Segments, segment)
	}
	for _, segment := range slices.Repeat(p.head.Segments, rows) {
		// A segment allows one class, a few, or most. Logits in halves have many ties.
		certain, others := source.IntN(segment.Size), []float64{0, 0.3, 0.9}[source.IntN(3)]
		for class := range segment.Size {
			p.output = append(p.output, math.Round(3*source.NormFloat64())/2)
			if masked {
				p.mask = append(p.mask, oneIf(class == certain || source.Float64() < others))
			}
		}
	}
	return p
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (p *policyRows) run(t *testing.T, b backend.Backend) {
	t.Helper()
	plan, head, rows := backend.NewPlan(1), p.head, len(p.output)/p.head.Outputs()
	floats := func(width int) backend.Tensor { return plan.Matrix(backend.Float32, rows, width) }
	head.LogStd = plan.Tensor(backend.Float32, len(p.logStd))
	output, mask, drawn, mode := floats(head.Outputs()), floats(len(p.mask)/rows), floats(head.Actions()), floats(head.Actions())
	logProb, modeLogProb, again, entropy, byOutput, byLogStd := floats(1), floats(1), floats(1), floats(1), floats(head.Outputs()), floats(len(p.logStd))
	act := plan.Map("act", rows, func(r *backend.Row) {
		policy := head.Policy(r, r.Own(output), r.Own(mask))
		policy.Sample(r.Own(drawn), r.Key(), r.Row())
		policy.Mode(r.Own(mode))
		r.Own(logProb).Set(0, policy.LogProb(r.Own(drawn)))
		r.Own(modeLogProb).Set(0, policy.LogProb(r.Own(mode)))
	})
	loss := plan.Map("loss", rows, func(r *backend.Row) {
		policy := head.Policy(r, r.Own(output), r.Own(mask))
		l, h := policy.LogProb(r.Own(drawn)), policy.Entropy()
		r.Own(again).Set(0, l)
		r.Own(entropy).Set(0, h)
		gradients := []trace.Gradient{{By: r.Own(output), Into: r.Own(byOutput)}}
		if head.LogStd.Present() {
			gradients = append(gradients, trace.Gradient{By: r.Shared(head.LogStd), Into: r.Own(byLogStd)})
		}
		r.Differentiate(l.Add(h.Times(0.5)), gradients...)
	})
	if size := len(loss.Function.Code); size > 10_000 {
		t.Errorf("the loss has %d instructions", size)
	}
	key := []float64{float64(int32(p.key[0])), float64(int32(p.key[1]))}
	read := testbackends.Run(t, b, plan, testbackends.Numbers{output: p.output, mask: p.mask, head.LogStd: p.logStd, plan.Key: key}, act, loss)
	p.drawn, p.mode, p.logProb, p.again, p.entropy = read(drawn), read(mode), read(logProb), read(again), read(entropy)
	p.byOutput, p.byLogStd, p.modeLogProb = read(byOutput), read(byLogStd), read(modeLogProb)
}

// reference works out the same in float64, with the textbook's derivatives.
func (p *policyRows) reference() (want policyRows) {
	at := 0
	for row := uint32(0); at < len(p.output); row++ {
		var logProb, entropy float64
		column, logStd := uint32(0), p.logStd
		for _, segment := range p.head.Segments {
			outputs := slices.Clone(p.output[at:][:segment.Size])
			if at += segment.Size; segment.Distribution == nn.Gaussian {
				for i, mean := range outputs {
					z, deviation := float64(p.key.Normal(row, column)), math.Exp(logStd[i])
					want.drawn, want.mode, column = append(want.drawn, mean+deviation*z), append(want.mode, mean), column+1
					logProb, entropy = logProb-z*z/2-logStd[i]-math.Log(2*math.Pi)/2, entropy+logStd[i]+math.Log(2*math.Pi*math.E)/2
					want.byOutput, want.byLogStd = append(want.byOutput, z/deviation), append(want.byLogStd, z*z-1+0.5)
				}
				logStd = logStd[segment.Size:]
				continue
			}
			for class := range outputs {
				if p.mask != nil && p.mask[at-segment.Size+class] == 0 {
					outputs[class] = -1e300
				}
			}
			logSum, left, taken, h := floats.LogSumExp(outputs), float64(p.key.Uniform(row, column)), -1, 0.0
			for class, logit := range outputs {
				probability := math.Exp(logit - logSum)
				if h, left = h-probability*(logit-logSum), left-probability; left < 0 && taken < 0 {
					taken = class
				}
			}
			for class, logit := range outputs {
				probability := math.Exp(logit - logSum)
				want.byOutput = append(want.byOutput, oneIf(class == taken)-probability-0.5*probability*(logit-logSum+h))
			}
			want.drawn, want.mode, column = append(want.drawn, float64(taken)), append(want.mode, float64(floats.MaxIdx(outputs))), column+1
			logProb, entropy = logProb+outputs[taken]-logSum, entropy+h
		}
		want.logProb, want.entropy = append(want.logProb, logProb), append(want.entropy, entropy)
	}
	return want
}

func TestPoliciesFollowTheirDefinitions(t *testing.T) {
	uneven := sizes{}
	for i := range 200 {
		uneven = append(uneven, 1+i*i%7+40*(i%3/2))
	}
	for name, c := range map[string]struct {
		sizes
		rows int
	}{
		"a bit": {sizes{2}, 65}, "a mean": {sizes{-1}, 17}, "mixed": {sizes{3, -2, 1, 7, -3}, 65}, "loops": {sizes{-33, 33}, 17},
		"chess moves": {sizes{4672}, 2}, "most columns": {sizes{-4096}, 2}, "most bits": {slices.Repeat(sizes{2}, 4096), 2},
		"most classes and segments": {slices.Repeat(sizes{16}, 4096), 1}, "uneven": {uneven, 3},
	} {
		t.Run(name, func(t *testing.T) {
			testbackends.Each(t, func(t *testing.T, b backend.Backend) {
				for _, masked := range []bool{false, true} {
					p := newPolicyRows(c.sizes, c.rows, masked)
					p.run(t, b)
					// A float32 sum of n columns' log-probabilities rounds n times.
					want, sums := p.reference(), 1e-5*max(1, float64(p.head.Outputs())/500)
					testbackends.Expect(t, "the draw", p.drawn, 1e-5, want.drawn...)
					testbackends.Expect(t, "the mode", p.mode, 0, want.mode...)
					testbackends.Expect(t, "the log-probability", p.logProb, sums, want.logProb...)
					testbackends.Expect(t, "the log-probability in a loss", p.again, 0, p.logProb...)
					testbackends.Expect(t, "the entropy", p.entropy, sums, want.entropy...)
					testbackends.Expect(t, "the gradient by the outputs", p.byOutput, 1e-5, want.byOutput...)
					testbackends.Expect(t, "the gradient by log_std", p.byLogStd, 1e-5, want.byLogStd...)
				}
			})
		})
	}
}

func TestAnyLogitsGiveAnAllowedClass(t *testing.T) {
	// These defeat a mask that only adds a large number to them, or multiplies them.
	wild := []float64{nan, inf, -inf, math.MaxFloat32, -math.MaxFloat32, 1e30, -1e30, 0}
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		for _, masked := range []bool{false, true} {
			p := newPolicyRows(sizes{3}, 512, masked)
			for i := range p.output {
				p.output[i] = wild[i/3>>(3*(i%3))&7]
			}
			p.run(t, b)
			for row := range p.drawn {
				logits, allowed := p.output[3*row:][:3], []float64{1, 1, 1}
				if masked {
					allowed = p.mask[3*row:][:3]
				}
				for _, action := range []float64{p.drawn[row], p.mode[row]} {
					if !slices.Contains([]float64{0, 1, 2}, action) || allowed[int(action)] == 0 {
						t.Fatalf("the logits %v under the mask %v gave the action %v", logits, allowed, action)
					}
				}
				if floats.Sum(allowed) == 1 { // no choice, and so no entropy and nothing to learn
					got := append([]float64{p.logProb[row], p.modeLogProb[row], p.entropy[row]}, p.byOutput[3*row:][:3]...)
					testbackends.Expect(t, fmt.Sprint("one class of ", logits), got, 0, 0, 0, 0, 0, 0, 0)
				}
			}
		}
	})
}

func TestWorkedPolicies(t *testing.T) {
	testbackends.Each(t, func(t *testing.T, b backend.Backend) {
		// Under this key the first normal number is 1.5, to six places.
		p := newPolicyRows(sizes{-1}, 1, false)
		p.output[0], p.logStd[0], p.key = 0, 0, random.Key{26226925}.Stream(random.Actions, 0)
		p.run(t, b)
		testbackends.Expect(t, "a draw and its log-probability", slices.Concat(p.drawn, p.logProb), 1e-5, 1.5, -2.04394)

		// Under this one the first uniform number is 1 - 2^-24, and 31 equal probabilities add up to less.
		p = newPolicyRows(sizes{33}, 1, true)
		p.output, p.mask, p.key = make([]float64, 33), append(slices.Repeat([]float64{1}, 31), 0, 0), random.Key{5124679}.Stream(random.Actions, 0)
		p.run(t, b)
		testbackends.Expect(t, "the class after rounding", p.drawn, 0, 30)

		// A class far under the likeliest has a probability of exactly 0, and so no denormal gradient.
		p = newPolicyRows(sizes{4}, 1, false)
		p.output = []float64{-inf, 200, 110, -200}
		p.run(t, b)
		testbackends.Expect(t, "extreme logits", slices.Concat(p.drawn, p.logProb, p.entropy, p.byOutput), 0, 1, 0, 0, 0, 0, 0, 0)

		// With a table of weights too, masked logits count for nothing, and nor does the logit of the only choice.
		p = newPolicyRows(sizes{33}, 1, true)
		p.output, p.mask = slices.Repeat([]float64{nan, inf, -inf}, 11), append(make([]float64, 32), 1)
		p.run(t, b)
		testbackends.Expect(t, "one class of many", slices.Concat(p.logProb, p.entropy, p.byOutput, p.drawn), 0, append(make([]float64, 35), 32)...)
	})
}
