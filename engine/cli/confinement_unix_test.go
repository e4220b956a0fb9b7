//go:build unix

package cli_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// lengthenable is a short run that "resume --steps" trains on.
func lengthenable(t *testing.T) string {
	t.Helper()
	dir := newDir(t)
	succeed(t, "--preset=sb3", "--backend=cpu", "--steps=32", "--set=ppo.n_steps=32", "--set=ppo.batch_size=32", "--set=network.hidden=[4]", "--set=eval.episodes=1", "--out", dir)
	return dir
}

const tinyStudy = `seeds = 2
base = {preset = "sb3", backend = "cpu", steps = 32, ppo = {n_steps = 32, batch_size = 32}, network.hidden = [4], eval.episodes = 1}
arm = [{name = "a"}]
`

func first(t *testing.T, dir, pattern string) string {
	t.Helper()
	names, err := fs.Glob(os.DirFS(dir), pattern)
	if check(t, err); len(names) == 0 {
		t.Fatalf("%s has no %s", dir, pattern)
	}
	return filepath.Join(dir, names[0])
}

// refusedThroughALink moves a part of dir away and links to it. The command must name the link, and change nothing.
func refusedThroughALink(t *testing.T, dir, pattern string, args ...string) {
	t.Helper()
	before, link, moved := files(t, dir), first(t, dir, pattern), filepath.Join(t.TempDir(), "moved")
	check(t, errors.Join(os.Rename(link, moved), os.Symlink(moved, link)))
	run(t, args...).expect(2, link+" is a symbolic link")
	check(t, errors.Join(os.Remove(link), os.Rename(moved, link)))
	equal(t, "files after a link at "+pattern, files(t, dir), before)
}

func TestNoLinkLeadsOutOfARun(t *testing.T) {
	t.Parallel()
	dir := lengthenable(t)
	succeed(t, "report", dir)
	for _, pattern := range strings.Fields(`metrics.jsonl config.toml policy.safetensors report.html checkpoint checkpoint/birth
		checkpoint/rltrain.lock checkpoint/*.ckpt tensorboard tensorboard/mean tensorboard/seed-*/*`) {
		refusedThroughALink(t, dir, pattern, "resume", dir, "--steps=64")
	}
	for _, pattern := range strings.Fields("config.toml summary.json metrics.jsonl report.md figures") {
		refusedThroughALink(t, dir, pattern, "report", dir)
	}

	log := filepath.Join(dir, "metrics.jsonl")
	check(t, errors.Join(os.Rename(log, log+".kept"), syscall.Mkfifo(log, 0o666)))
	run(t, "resume", dir, "--steps=64").expect(2, log+" is not a plain file")
	run(t, "report", dir).expect(2, log+" is not a plain file")
	check(t, os.Rename(log+".kept", log))

	// The folder itself may be a link, and so may anything that is not the run's.
	link := filepath.Join(t.TempDir(), "latest")
	check(t, errors.Join(os.Symlink(dir, link), os.Symlink(t.TempDir(), filepath.Join(dir, "tensorboard", "baseline"))))
	succeed(t, "resume", link, "--steps=64")
	succeed(t, "report", link)
}

func TestNoLinkLeadsOutOfAStudy(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	succeed(t, studyOf(t, tinyStudy, dir)...)
	for _, pattern := range strings.Fields("study.json results.json figures runs runs/rltrain.lock runs/a-* runs/a-*/chosen.txt runs/a-*/seeds-* runs/a-*/seeds-*/checkpoint") {
		refusedThroughALink(t, dir, pattern, studyOf(t, tinyStudy, dir, "--steps=64")...)
	}
	for _, pattern := range strings.Fields("study.json runs runs/a-*/seeds-* runs/a-*/seeds-*/summary.json") {
		refusedThroughALink(t, dir, pattern, "report", dir)
	}
}

func TestACopyOfHardLinksIsARunOfItsOwn(t *testing.T) {
	t.Parallel()
	dir, copied := lengthenable(t), t.TempDir()
	before := files(t, dir)
	for name := range before {
		check(t, errors.Join(os.MkdirAll(filepath.Join(copied, filepath.Dir(name)), 0o777), os.Link(filepath.Join(dir, name), filepath.Join(copied, name))))
	}
	succeed(t, "resume", copied, "--steps=64")
	equal(t, "the original", files(t, dir), before)
	equal(t, "the copy's lines", logged(copied), 2)
}

func TestAUsersFilesAreNeverReplaced(t *testing.T) {
	t.Parallel()
	dir, study := lengthenable(t), newDir(t)
	succeed(t, "report", dir)
	succeed(t, studyOf(t, tinyStudy, study)...)
	refused := func(dir, name, content string, args ...string) {
		t.Helper()
		ours := read(t, dir, name)
		path := write(t, filepath.Join(dir, name), content)
		before := files(t, dir)
		run(t, args...).expect(2, path)
		equal(t, "files beside a user's "+name, files(t, dir), before)
		write(t, path, string(ours))
	}
	for _, name := range []string{"report.md", "report.html", "results.csv", "curves.csv"} {
		refused(dir, name, "seed,mine\n", "report", dir)
	}
	refused(dir, "report.md", strings.Replace(string(read(t, dir, "report.md")), "\n", "\nMy notes.\n", 1), "report", dir)
	refused(dir, "report.html", "<html>mine</html>", "resume", dir, "--steps=64")
	refused(study, "results.json", `{"format_version": 1, "name": "mine"}`, studyOf(t, tinyStudy, study, "--steps=64")...)

	figure, notes := write(t, first(t, dir, "figures/*.pdf"), "mine"), write(t, filepath.Join(dir, ".tmp-report.md.bak"), "mine")
	dead := []string{".tmp-report.md1234567890", "figures/.tmp-rltrain-" + strings.Repeat("A", 26)}
	for _, name := range dead {
		write(t, filepath.Join(dir, name), "half")
	}
	succeed(t, "report", dir)
	equal(t, "the user's files", string(read(t, figure))+string(read(t, notes)), "minemine")
	if after := files(t, dir); slices.ContainsFunc(dead, func(name string) bool { return after[name] != "" }) {
		t.Error("a killed report's files are left")
	}
	if other := strings.TrimSuffix(filepath.Base(figure), ".pdf") + "-2.pdf"; !strings.Contains(string(read(t, dir, "report.md")), other) || len(read(t, dir, "figures", other)) == 0 {
		t.Errorf("the report lacks %s", other)
	}
}

func TestAnExportReplacesNoFileOfAnyRunOrStudy(t *testing.T) {
	t.Parallel()
	dir, other, study, links := lengthenable(t), lengthenable(t), newDir(t), t.TempDir()
	succeed(t, studyOf(t, tinyStudy, study)...)
	check(t, errors.Join(os.Symlink(filepath.Join(other, "checkpoint"), filepath.Join(links, "folder")),
		os.Symlink(filepath.Join(other, "policy.safetensors"), filepath.Join(links, "file"))))
	kept := write(t, filepath.Join(links, "kept"), string(read(t, other, "policy.safetensors")))
	before := []map[string]string{files(t, other), files(t, study)}
	for _, path := range []string{
		other + "/policy.safetensors", other + "/Best.Safetensors", other + "/report.md", first(t, other, "tensorboard/mean/*"),
		links + "/folder/birth", links + "/folder/../config.toml", links + "/file", kept,
		study + "/study.json", study + "/runs/rltrain.lock", first(t, study, "figures/*"), first(t, study, "runs/*/chosen.txt"), first(t, study, "runs/*/*/summary.json"),
	} {
		run(t, "export", dir, "--safetensors", path).expect(2, path)
	}
	run(t, "export", dir, "--onnx", links+"/file").expect(2, "choose another name")
	run(t, "eval", dir, "--gif", other+"/metrics.jsonl").expect(2, other+"/metrics.jsonl")
	equal(t, "files", []map[string]string{files(t, other), files(t, study)}, before)

	for _, path := range []string{other + "/mine.safetensors", links + "/policy.safetensors"} {
		succeed(t, "export", other, "--safetensors", path)
		succeed(t, "export", dir, "--safetensors", path)
	}
}
