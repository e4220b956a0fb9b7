//go:build unix

package folder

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
	path := filepath.Join(folder, "a.json")
	defer syscall.Umask(syscall.Umask(0))
	for umask, want := range map[int]fs.FileMode{0o077: 0o600, 0o022: 0o644, 0o002: 0o664} {
		syscall.Umask(umask)
		check(t, At(folder).WriteBytes("a.json", []byte("{}")))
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

func TestAPipeInAFilesPlaceIsRefused(t *testing.T) {
	f := At(t.TempDir())
	check(t, syscall.Mkfifo(f.Path("pipe"), 0o666))
	refusals(t, f, "pipe", "pipe")
	refusals(t, f, "pipe/a", "pipe")
}
