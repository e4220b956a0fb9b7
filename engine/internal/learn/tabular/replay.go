package tabular

import (
	"math"
	"math/rand/v2"
	"slices"
)

// memory is the latest transitions, to be drawn with probability softmax(reward). A maze has at most four rewards, so a
// draw picks a bucket of equal rewards and then one of its transitions, and never scans them.
type memory struct {
	capacity int
	all      queue
	buckets  []bucket // none is empty; the highest reward is first
	marks    []int64  // where each bucket's share of 32 bits ends
}

type bucket struct {
	queue
	reward float32
	weight float64 // exp(reward - the highest), which cannot overflow
}

// queue is oldest first.
type queue []transition

func (m *memory) add(t transition) {
	if m.capacity == 0 {
		return
	}
	i, exists := m.find(t.reward)
	if !exists {
		m.buckets = slices.Insert(m.buckets, i, bucket{reward: t.reward})
		m.weigh()
	}
	m.all, m.buckets[i].queue = append(m.all, t), append(m.buckets[i].queue, t)

	if len(m.all) > m.capacity {
		i, _ := m.find(m.all[0].reward)
		if m.all, m.buckets[i].queue = m.all[1:], m.buckets[i].queue[1:]; len(m.buckets[i].queue) == 0 {
			m.buckets = slices.Delete(m.buckets, i, i+1)
			m.weigh()
		}
	}
}

// find returns where a reward's bucket is, or belongs.
func (m *memory) find(reward float32) (i int, exists bool) {
	for i < len(m.buckets) && m.buckets[i].reward > reward {
		i++
	}
	return i, i < len(m.buckets) && m.buckets[i].reward == reward
}

func (m *memory) weigh() {
	for i := range m.buckets {
		m.buckets[i].weight = math.Exp(float64(m.buckets[i].reward) - float64(m.buckets[0].reward))
	}
}

// sample fills a batch. A draw takes its bucket from the upper half of 64 random bits, and its transition from the lower.
func (m *memory) sample(batch []transition, source *rand.PCG) {
	total := 0.0
	for i := range m.buckets {
		total += float64(m.buckets[i].weight * float64(len(m.buckets[i].queue)))
	}
	marks, before := m.marks[:0], 0.0
	for i := range len(m.buckets) - 1 {
		before += float64(m.buckets[i].weight * float64(len(m.buckets[i].queue)))
		marks = append(marks, int64(before/total*(1<<32)))
	}
	m.marks = marks

	for i := range batch {
		bits, chosen := source.Uint64(), len(marks)
		for _, mark := range marks {
			chosen += int((int64(bits>>32) - mark) >> 63) // one less if under the mark, without a branch that would be mispredicted
		}
		from := m.buckets[chosen].queue
		batch[i] = from[below(len(from), uint32(bits))]
	}
}
