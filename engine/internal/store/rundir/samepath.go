package rundir

import (
	"os"
	"path/filepath"
	"strings"
)

// SamePath is whether two paths have one name in one folder, on a file system that ignores case. The file need not exist.
func SamePath(a, b string) bool {
	folderA, nameA := filepath.Split(a)
	folderB, nameB := filepath.Split(b)
	infoA, errA := os.Stat(folderA + ".")
	infoB, errB := os.Stat(folderB + ".")
	return strings.EqualFold(nameA, nameB) && errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
