package results

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The keys of a yardstick that a [Label] holds.
const (
	envKey = "env.id"
	// AlgorithmKey sets an algorithm that is measured over its training episodes apart from one that is evaluated.
	AlgorithmKey = "algorithm"
	MetricKey    = "eval.metric"
	MinimizeKey  = "eval.minimize"
	// EvalSeedKey gives all of an arm's seeds one set of episodes, whose luck no test over the seeds can see.
	EvalSeedKey = "eval.seed"
)

// JudgingKeys are those of a yardstick that nothing makes up for.
var JudgingKeys = []string{MetricKey, MinimizeKey, EvalSeedKey}

// World is the settings that decide what an episode of an environment is worth, by their keys: the time limit and the
// options. It is nil if they are not known, as of an arm that has not begun.
type World map[string]string

// Covers is whether a key is one of those listed, or lies in a table that is.
func Covers(listed []string, key string) bool {
	return slices.ContainsFunc(listed, func(name string) bool { return key == name || strings.HasPrefix(key, name+".") })
}

// yardstick is all that must be the same in two arms for their figures in a world to mean the same.
func (l *Label) yardstick(world World) World {
	keys := World{envKey: l.Env, AlgorithmKey: fmt.Sprint(l.JudgedInTraining()), MetricKey: l.Judged(), MinimizeKey: fmt.Sprint(l.Minimize)}
	if l.EvalSeed != nil {
		keys[EvalSeedKey] = fmt.Sprint(*l.EvalSeed)
	}
	maps.Copy(keys, world)
	maps.DeleteFunc(keys, func(key, _ string) bool { return Covers(l.Comparable, key) })
	return keys
}

// unlike lists the keys in which two arms' yardsticks differ, as far as is known.
func unlike(a, b *Sample) (keys []string) {
	ours, theirs := a.yardstick(a.Evaluated), b.yardstick(b.Evaluated)
	if a.Evaluated == nil || b.Evaluated == nil {
		ours, theirs = a.yardstick(nil), b.yardstick(nil)
	}
	both := maps.Clone(ours)
	maps.Copy(both, theirs)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(key string) bool { return ours[key] == theirs[key] })
}

// Mismatches gives each arm the rivals that another yardstick measures. It needs no seeds.
func Mismatches(samples []Sample) [][]Mismatch {
	byName := make(map[armKey]*Sample, len(samples))
	for i, sample := range samples {
		byName[armKey{CellID(sample.Cell), sample.Name}] = &samples[i]
	}
	mismatches := make([][]Mismatch, len(samples))
	for i, sample := range samples {
		for _, name := range slices.Concat([]string{sample.Baseline}, sample.AlsoAgainst) {
			if rival := byName[armKey{CellID(sample.Cell), name}]; rival != nil {
				if keys := unlike(&sample, rival); len(keys) > 0 {
					mismatches[i] = append(mismatches[i], Mismatch{Against: name, Keys: keys})
				}
			}
		}
	}
	return mismatches
}

// numberYardsticks counts from 1 in each cell. An arm whose world is not known goes by the first arm that is like it otherwise.
func numberYardsticks(arms []*scored) {
	key := func(arm *scored, world World) armKey {
		return armKey{arm.cell, fmt.Sprintf("%q", arm.yardstick(world))}
	}
	likeliest := map[armKey]World{}
	for _, arm := range slices.Backward(arms) {
		if arm.Evaluated != nil {
			likeliest[key(arm, nil)] = arm.Evaluated
		}
	}
	numbers, counts := map[armKey]int{}, map[string]int{}
	for _, arm := range arms {
		own := key(arm, arm.Evaluated)
		if arm.Evaluated == nil {
			own = key(arm, likeliest[own])
		}
		if numbers[own] == 0 {
			counts[arm.cell]++
			numbers[own] = counts[arm.cell]
		}
		arm.yardstickNumber = numbers[own]
	}
}

// commonMeasure is what arms of one yardstick are compared on. Unless a metric was chosen, those that are judged in training go by
// their successes there; but arms that trained in different worlds, or that stop when they please, have only
// their evaluation in common.
func commonMeasure(arms ...*scored) measure {
	first := arms[0].yardstick(arms[0].Trained)
	if slices.ContainsFunc(arms, func(arm *scored) bool {
		return !arm.JudgedInTraining() || arm.Metric != "" || arm.StopAt != nil || !maps.Equal(arm.yardstick(arm.Trained), first)
	}) {
		return chosen
	}
	return successRate
}
