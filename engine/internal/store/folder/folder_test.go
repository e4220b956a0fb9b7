package folder

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func wantNames(t *testing.T, f Folder, want ...string) {
	t.Helper()
	entries, err := f.List()
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the folder holds %q (%v), want %q", got, err, want)
	}
}

// refusals tries every way to touch a file, and wants each to name the obstacle.
func refusals(t *testing.T, f Folder, name, obstacle string) {
	t.Helper()
	_, read := f.Read(name)
	_, cut := f.OpenCut(name, 0)
	_, lock := f.Lock(t.Context(), name)
	_, share := f.Share(t.Context(), name)
	for i, err := range []error{read, cut, lock, share, f.Check(name), f.WriteBytes(name, nil), f.Update(name, nil), f.Remove(name)} {
		if !errors.Is(err, ErrForeign) || !strings.Contains(err.Error(), f.Path(obstacle)+" is") {
			t.Errorf("operation %d on %s gave %v", i, name, err)
		}
	}
}

func TestNoLinkInsideIsFollowed(t *testing.T) {
	f, outside := At(t.TempDir()), At(t.TempDir())
	check(t, errors.Join(outside.WriteBytes("a", []byte("outer")), f.In("sub").Make(), f.WriteBytes("sub/a", []byte("inner"))))
	for link, target := range map[string]string{
		"out": outside.Path("a"), "in": "sub/a", "dangling": outside.Path("b"), "outdir": outside.Path(""), "indir": "sub",
	} {
		check(t, os.Symlink(target, f.Path(link)))
		refusals(t, f, link, link)
		refusals(t, f, link+"/a", link)
		if err := f.In(link + "/new").Make(); !errors.Is(err, ErrForeign) {
			t.Errorf("making a folder in %s gave %v", link, err)
		}
	}
	if err := f.WriteBytes("../"+filepath.Base(outside.Path(""))+"/a", nil); err == nil {
		t.Error("a name led out of the folder")
	}
	wantContent(t, outside.Path("a"), "outer")
	wantContent(t, f.Path("sub/a"), "inner")
	wantNames(t, outside, "a")
}

func TestAHeldFolderMayBeALinkThatChanges(t *testing.T) {
	first, second, link := At(t.TempDir()), At(t.TempDir()), filepath.Join(t.TempDir(), "latest")
	check(t, os.Symlink(first.Path(""), link))
	f, err := At(link).Hold()
	check(t, err)
	check(t, errors.Join(os.Remove(link), os.Symlink(second.Path(""), link), f.WriteBytes("a", nil), f.Close()))
	wantNames(t, first, "a")
	wantNames(t, second)
}

func TestHardLinksAreLeftAsTheyAre(t *testing.T) {
	f, other := At(t.TempDir()), At(t.TempDir())
	check(t, errors.Join(other.WriteBytes("log", []byte("abcd")), os.Link(other.Path("log"), f.Path("log"))))
	log, err := f.OpenCut("log", 2)
	check(t, err)
	_, err = log.WriteAt([]byte("x"), 2)
	check(t, errors.Join(err, log.Close()))
	wantContent(t, f.Path("log"), "abx")
	wantContent(t, other.Path("log"), "abcd")

	check(t, errors.Join(other.WriteBytes("lock", nil), os.Link(other.Path("lock"), f.Path("lock"))))
	lock, err := f.Lock(t.Context(), "lock")
	check(t, err)
	if !f.Locked("lock") || other.Locked("lock") {
		t.Errorf("locked here: %v, and in the copy: %v", f.Locked("lock"), other.Locked("lock"))
	}
	check(t, lock.Close())
}

func TestAFailedEncodingLeavesOnlyTheOldFile(t *testing.T) {
	f, name := At(t.TempDir()), strings.Repeat("n", 255)
	check(t, f.WriteBytes(name, []byte("old")))
	err := f.Write(name, func(w io.Writer) error {
		_, err := w.Write(make([]byte, 1<<16))
		return errors.Join(err, io.ErrUnexpectedEOF)
	})
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
	wantContent(t, f.Path(name), "old")
	wantNames(t, f, name)
}

func TestASweepTakesOnlyDeadWritersDrafts(t *testing.T) {
	f := At(t.TempDir())
	kept := []string{".tmp-a.md", ".tmp-a.md.bak", ".tmp-a.md2024", ".tmp-rltrain-notes", ".tmp-b.md123456789"}
	for _, name := range append([]string{draftPrefix + strings.Repeat("A", 26), ".tmp-a.md123456789", ".tmp-a.mdQWERTY23"}, kept...) {
		check(t, os.WriteFile(f.Path(name), nil, 0o666))
	}
	check(t, f.Write("live", func(io.Writer) error {
		f.Sweep(Named("a.md"))
		if entries, _ := f.List(); len(entries) != len(kept)+1 {
			t.Errorf("during a write the folder holds %v", entries)
		}
		return nil
	}))
	wantNames(t, f, append(kept, "live")...)
}

func TestAWriteOutlivesTheLossOfItsDraft(t *testing.T) {
	f, drafts := At(t.TempDir()), 0
	check(t, f.Write("a", func(w io.Writer) error {
		if drafts++; drafts == 1 {
			entries, _ := f.List()
			check(t, f.Remove(entries[0].Name()))
		}
		_, err := io.WriteString(w, "whole")
		return err
	}))
	wantContent(t, f.Path("a"), "whole")
}

func TestAChangeOutwaitsAReader(t *testing.T) {
	open := errors.New("open")
	for _, c := range []struct {
		failure, want error
		lasts, waits  time.Duration
	}{
		{open, nil, time.Second, 1023 * time.Millisecond},
		{open, ErrHeld, time.Hour, 4095 * time.Millisecond},
		{io.ErrShortWrite, io.ErrShortWrite, time.Hour, 0},
	} {
		var waited time.Duration
		p := retryPolicy{func(err error) bool { return errors.Is(err, open) }, func(pause time.Duration) { waited += pause }}
		err := p.outwait(func() error {
			if waited < c.lasts {
				return c.failure
			}
			return nil
		})
		if !errors.Is(err, c.want) || waited != c.waits {
			t.Errorf("%v for %v gave %v after %v", c.failure, c.lasts, err, waited)
		}
	}
}
