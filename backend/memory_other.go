//go:build !linux

package backend

import "math"

func roomUnderUlimit() (uint64, error) { return math.MaxInt64, nil }
