//go:build unix

package rundir

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestFilesFollowTheUmask(t *testing.T) {
	folder := t.TempDir()
	check(t, os.Chmod(folder, 0o755))
	path := filepath.Join(folder, SummaryFile)
	defer syscall.Umask(syscall.Umask(0))
	for umask, want := range map[int]fs.FileMode{0o077: 0o600, 0o022: 0o644, 0o002: 0o664} {
		syscall.Umask(umask)
		check(t, WriteBytes(path, []byte("{}")))
		info, err := os.Stat(path)
		check(t, err)
		if info.Mode() != want {
			t.Errorf("under the umask %03o the mode is %v, want %v", umask, info.Mode(), want)
		}
	}
	if entries, err := os.ReadDir(folder); len(entries) != 1 {
		t.Errorf("the folder holds %v (%v)", entries, err)
	}
}
