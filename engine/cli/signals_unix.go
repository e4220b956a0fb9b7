//go:build unix

package cli

import (
	"os"
	"syscall"
)

// stopSignals stop training. Slurm is commonly told to send SIGUSR1 before a job's time is up.
var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGUSR1}
