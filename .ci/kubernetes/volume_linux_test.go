package kubernetes

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"testing"

	batch "k8s.io/api/batch/v1"
)

// runAs runs a command in a folder with that user and group, and no capability.
func runAs(user, group int64, folder string, command ...string) error {
	process := exec.Command("setpriv", append([]string{
		fmt.Sprint("--reuid=", user), fmt.Sprint("--regid=", group), "--clear-groups", "--bounding-set=-all", "--inh-caps=-all",
	}, command...)...)
	process.Dir = folder
	if output, err := process.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func TestTheVolumesJobLetsShardsWrite(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can take other users' places")
	}
	job, study := load[*batch.Job](t, "volume.yaml"), load[*batch.Job](t, "study.yaml")
	want(t, "the Job's folder", container(job).WorkingDir, path.Dir(flag(study, "out")))
	preparer, shard := job.Spec.Template.Spec.SecurityContext, study.Spec.Template.Spec.SecurityContext
	// An NFS server that squashes root takes it for nobody, who then owns the export.
	const nobody = 65534
	for owner, user := range map[int]int64{0: *preparer.RunAsUser, nobody: nobody} {
		folder := t.TempDir()
		if err := os.Chown(folder, owner, owner); err != nil {
			t.Fatal(err)
		}
		write := func() error { return runAs(*shard.RunAsUser, *shard.RunAsGroup, folder, "mkdir", "study") }
		want(t, "a shard can write before the Job", write() == nil, false)
		want(t, "the Job's error", runAs(user, *preparer.RunAsGroup, folder, container(job).Command...), nil)
		want(t, "a shard's error after it", write(), nil)
	}
}
