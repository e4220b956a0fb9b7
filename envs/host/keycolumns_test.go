package host

import (
	"slices"
	"testing"
)

func TestKeysHaveTheirColumnsInEveryFrame(t *testing.T) {
	space := Space{Type: Dict, Keys: []string{"a", "b", "c"}, Parts: []Space{
		{Type: Discrete, Counts: []int{2}}, {Type: Box, Shape: []int{2}}, {Type: Box},
	}}
	if got, want := space.KeyColumns([]string{"c", "a", "c", "d"}, 2), []int{0, 1, 4, 5, 6, 9}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
