package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine/internal/rundir"
)

func exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export DIR --onnx FILE | --safetensors FILE",
		Short: "Write one seed's policy to a file",
		Long:  "Write one seed's policy in either format, or in both. On a live run it is the policy of the last save.",
		Args:  takes("the run directory"),
	}
	openPolicy := addPolicyFlags(command)
	onnx := command.Flags().String("onnx", "", "write a model from raw observations to actions to `FILE`")
	safetensors := command.Flags().String("safetensors", "", "write the weights and observation statistics to `FILE`")
	command.RunE = func(_ *cobra.Command, args []string) error {
		if *onnx == "" && *safetensors == "" {
			return usagef("export needs --onnx FILE or --safetensors FILE")
		}
		if *onnx != "" && *safetensors != "" {
			if samePath(*onnx, *safetensors) {
				return usagef("--onnx and --safetensors name the same file")
			}
			// A refusal must come before the first file is written.
			if err := rundir.CheckExport(args[0], *safetensors); err != nil {
				return usagef("%v", err)
			}
		}
		_, policy, err := openPolicy(args[0])
		if err == nil && *onnx != "" {
			err = policy.WriteONNX(*onnx)
		}
		if err == nil && *safetensors != "" {
			err = policy.WriteSafetensors(*safetensors)
		}
		return err
	}
	return command
}

// samePath is whether two paths have one name in one folder, on a file system that ignores case. The file need not exist.
func samePath(a, b string) bool {
	folderA, nameA := filepath.Split(a)
	folderB, nameB := filepath.Split(b)
	infoA, errA := os.Stat(folderA + ".")
	infoB, errB := os.Stat(folderB + ".")
	return strings.EqualFold(nameA, nameB) && errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
