package cuda_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
	kernels "github.com/rltrain/rltrain/kernels/cuda"
)

// probe runs a kernel of emulator/probes.cpp over the words, and reports whether the launch succeeded.
func probe(t *testing.T, kernel string, threads int, words []uint32) bool {
	t.Helper()
	d, release := bareContext(t)
	defer release()
	memory, address, err := d.AllocHost(4 * len(words))
	must(t, err)
	stream, err := d.NewStream()
	must(t, err)
	event, err := d.NewEvent()
	must(t, err)
	module, err := d.LoadModule(kernels.Fatbin)
	must(t, err)
	defer func() { // they repeat a fault
		_, _, _, _ = d.UnloadModule(module), d.DestroyEvent(event), d.DestroyStream(stream), d.FreeHost(memory)
	}()
	function, err := d.Function(module, kernel)
	must(t, err)

	copy(memory, backend.Bytes(words))
	must(t, d.Launch(stream, function, driver.Grid{Blocks: 1, Threads: threads, SharedBytes: 16}, []int64{int64(address)}))
	must(t, d.Record(stream, event))
	err = d.Wait(event)
	copy(backend.Bytes(words), memory)
	return err == nil
}

// The places are those of "Matrix Fragments for mma.m16n8k16 with floating point type" in the PTX manual.
func TestTheEmulatorsTensorCoresFollowThePTXManual(t *testing.T) {
	const lanes, registers, firstB, firstC = 32, 10, 4, 6
	var a, b, c [16][16]float32
	rng := rand.New(rand.NewPCG(1, 2))
	for _, matrix := range []*[16][16]float32{&a, &b, &c} {
		for i := range 16 * 16 {
			matrix[i/16][i%16] = float32(rng.IntN(401) - 200)
		}
	}
	eightIf := func(condition bool) int { return map[bool]int{true: 8}[condition] }
	words, want := make([]uint32, lanes*registers), make([]float32, lanes*registers)
	for lane := range lanes {
		own, group, inGroup := words[lane*registers:], lane>>2, lane%4
		for i := range 8 {
			row, column := group+eightIf(i >= 2 && i < 4 || i >= 6), inGroup*2+i&1+eightIf(i >= 4)
			own[i/2] |= math.Float32bits(a[row][column]) >> 16 << (i % 2 * 16)
		}
		for i := range 4 {
			row, column := inGroup*2+i&1+eightIf(i >= 2), group
			own[firstB+i/2] |= math.Float32bits(b[row][column]) >> 16 << (i % 2 * 16)
		}
		for i := range 4 {
			row, column := group+eightIf(i >= 2), inGroup*2+i&1
			own[firstC+i] = math.Float32bits(c[row][column])
			sum := c[row][column]
			for k := range 16 {
				sum += a[row][k] * b[k][column]
			}
			want[lane*registers+firstC+i] = sum
		}
	}
	if probe(t, "probe_product", lanes-1, slices.Clone(words)) {
		t.Error("it ran for part of a warp")
	}
	if !probe(t, "probe_product", lanes, words) {
		t.Fatal("the launch failed")
	}
	for i, word := range words {
		if got := math.Float32frombits(word); i%registers >= firstC && got != want[i] {
			t.Fatalf("lane %d has %v in c%d, want %v", i/registers, got, i%registers-firstC, want[i])
		}
	}
}

func TestAnAsynchronousCopyLandsOnlyAtItsWait(t *testing.T) {
	const nan = 0xFFFFFFFF
	want := []uint32{
		1, 2, 3,
		nan, nan, nan, // after a barrier
		1, nan, nan, // a wait for all groups but the latest
		1, 2, nan, // a wait for all groups
		1, 2, 3, // the last copy's commit, and another wait
	}
	words := append([]uint32{1, 2, 3}, make([]uint32, len(want)-3)...)
	if !probe(t, "probe_copies", 1, words) || !slices.Equal(words, want) {
		t.Errorf("it saw %x, want %x", words, want)
	}
}
