//go:build !linux

package driver

import (
	"errors"
	"fmt"
)

// Load fails: the driver is bound on Linux alone.
func Load() (Driver, error) {
	return nil, fmt.Errorf("the CUDA backend needs Linux: %w", errors.ErrUnsupported)
}
