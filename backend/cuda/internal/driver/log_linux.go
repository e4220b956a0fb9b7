package driver

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// logBytes is room for the compiler's first few complaints.
const logBytes = 1024

// withLog adds what the driver's compiler wrote to an error, since the code alone names no line.
func withLog(err error, log []byte) error {
	if text := strings.TrimSpace(unix.ByteSliceToString(log)); err != nil && text != "" {
		return fmt.Errorf("%w: %s", err, strings.ReplaceAll(text, "\n", "; "))
	}
	return err
}
