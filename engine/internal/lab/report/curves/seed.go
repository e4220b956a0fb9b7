package curves

// mean is a running mean. Unlike a sum it cannot overflow, and it returns a constant exactly.
type mean struct {
	value, count float64
}

func (m *mean) add(value float64) {
	m.count++
	m.value += value/m.count - m.value/m.count
}

func (m *mean) merge(other mean) {
	if other.count > 0 {
		m.count += other.count
		parts := m.count / other.count
		m.value += other.value/parts - m.value/parts
	}
}

// seed is one seed's lines so far.
type seed struct {
	shift  int // a bin holds 2^shift iterations
	series []series
	held   bool // see Log
}

// series is a seed's values of one key.
type series struct {
	*column // nil until there is a value
	whole   mean
	last    float64
	bins    []mean
}

// bin is where an iteration belongs, once the bins are wide enough for it.
func (s *seed) bin(iteration int64) int {
	for iteration>>s.shift >= MaxPoints {
		s.widen()
	}
	return int(iteration >> s.shift)
}

// widen joins the bins in pairs.
func (s *seed) widen() {
	s.shift++
	for i := range s.series {
		bins := s.series[i].bins
		for j, bin := range bins {
			if j%2 == 0 {
				bins[j/2] = bin
			} else {
				bins[j/2].merge(bin)
			}
		}
		s.series[i].bins = bins[:(len(bins)+1)/2]
	}
}

func (s *seed) add(c *column, bin int, value float64) {
	s.series = reach(s.series, c.slot)
	series := &s.series[c.slot]
	series.column, series.last = c, value
	if c.traced {
		series.whole.add(value)
	}
	if c.drawn {
		if series.bins == nil {
			series.bins = make([]mean, 0, MaxPoints)
		}
		series.bins = reach(series.bins, bin)
		series.bins[bin].add(value)
	}
}

// reach appends zeros until index is in the slice.
func reach[T any](slice []T, index int) []T {
	for len(slice) <= index {
		slice = append(slice, *new(T))
	}
	return slice
}
