//go:build unix

package catalog

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestLinksAndPipes(t *testing.T) {
	top := folderOf(t, map[string]string{"real.star": reading, "outside.csv": prices(9), "in/data/p.csv": prices(2)})
	in := func(name string) string { return filepath.Join(top, "in", name) }
	for link, target := range map[string]string{
		"a.star": "../real.star", "near.csv": "data/p.csv", "far.csv": "../outside.csv", "whole.csv": filepath.Join(top, "outside.csv"), "up": "..",
	} {
		check(t, os.Symlink(target, in(link)))
	}
	s := ScriptAt(in("a.star"), nil)
	reads(t, s, file("near.csv"), 2)
	for _, name := range []string{"far.csv", "whole.csv", "up/outside.csv"} {
		refuses(t, s, file(name), "leads out of the folder")
	}
	check(t, unix.Mkfifo(in("pipe.csv"), 0o666))
	check(t, unix.Mkfifo(in("pipe.star"), 0o666))
	refuses(t, s, file("pipe.csv"), "not a plain file")
	refuses(t, ScriptAt(in("pipe.star"), nil), nil, "not a plain file")
}

func TestNoLinkLeadsOutOfACopy(t *testing.T) {
	outside := folderOf(t, map[string]string{"a.star": reading, "prices.csv": prices(2)})
	for _, name := range []string{"a.star", "prices.csv", "."} {
		kept := copyOf(t, "")
		check(t, os.RemoveAll(kept.path(name)))
		check(t, os.Symlink(filepath.Join(outside, name), kept.path(name)))
		refuses(t, KeptScript("a.star", kept), nil, "leads out of the folder")
	}
}
