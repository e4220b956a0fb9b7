//go:build unix

package cli_test

import (
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFullDiskOrALinkLosesNoBuffer(t *testing.T) {
	t.Parallel()
	// The segment is the first file to outgrow the limit, since an iteration is long and has one line.
	flags := append([]string{"--set", "sac.iteration_steps=640", "--set", "sac.buffer_size=1000", "--set", "eval.every=640"}, lengthenableReplay...)
	dir := replayed(t, append(flags, "--steps", "640")...)
	refusedThroughALink(t, dir, "checkpoint/*.segment", "resume", dir, "--steps=1920")

	before := files(t, filepath.Join(dir, "checkpoint"))
	run(t, fileLimit+"=50000", "resume", dir, "--steps=1920").expect(1, ".segment", syscall.EFBIG.Error(), "rltrain resume")
	equal(t, "the checkpoint folder", files(t, filepath.Join(dir, "checkpoint")), before)
	run(t, "resume", dir).expect(0, "from step 1920")
	sameResults(t, dir, replayed(t, flags...))
}
