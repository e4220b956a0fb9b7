package stats

import "math/rand/v2"

// resamples is one short of a round number so that the 50th from each end cuts off exactly 2.5%.
const resamples = 1999

// resampler draws indices with replacement. Each starts from the same state, so that a result depends on its own data
// and on nothing else in the study.
type resampler struct{ source rand.PCG }

func newResampler() *resampler { return &resampler{source: *rand.NewPCG(1, 2)} }

// draw fills indices with numbers below n. It takes two from each word, because the generator is most of a bootstrap's
// time. That favours no index by more than n/2^32.
func (r *resampler) draw(indices []uint32, n int) {
	for i := 0; i < len(indices); i += 2 {
		word := r.source.Uint64()
		indices[i] = uint32((word >> 32) * uint64(n) >> 32)
		if i+1 < len(indices) {
			indices[i+1] = uint32(uint64(uint32(word)) * uint64(n) >> 32)
		}
	}
}
