package hardware

import (
	"errors"
	"os"
)

var errNotGranted = errors.New("this Slurm job was granted no GPU")

// CheckGranted refuses the GPU in a Slurm job that was granted none, where any card in sight is another job's.
//
// Slurm sets SLURM_GPUS_ON_NODE for each step that has a card, a shard of one or a share through MPS, whatever the Flags
// of gres.conf, and clears it for the others. Its other variables do not tell: CUDA_VISIBLE_DEVICES may be the
// submitter's, SLURM_JOB_GPUS reaches a step with --gres=none, and SLURM_GPUS the shell of salloc on a login node.
func CheckGranted() error {
	if os.Getenv("SLURM_JOB_ID") != "" && os.Getenv("SLURM_GPUS_ON_NODE") == "" {
		return errNotGranted
	}
	return nil
}
