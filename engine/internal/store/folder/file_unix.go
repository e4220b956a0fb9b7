//go:build unix

package folder

import (
	"os"

	"golang.org/x/sys/unix"
)

// hasOtherNames is whether a file has hard links.
func hasOtherNames(file *os.File) bool {
	var info unix.Stat_t
	return unix.Fstat(int(file.Fd()), &info) == nil && info.Nlink > 1
}

func blockedByReader(error) bool { return false }
