package cli

import (
	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine"
	"github.com/rltrain/rltrain/engine/internal/cheader"
)

func exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export DIR --onnx FILE | --safetensors FILE | --c FILE",
		Short: "Write one seed's policy to a file",
		Long:  "Write one seed's policy in one format, or in several. On a live run it is the policy of the last save.",
		Args:  takes("the run directory"),
	}
	openPolicy := addPolicyFlags(command)
	var to engine.Exports
	flags := command.Flags()
	flags.StringVar(&to.ONNX, "onnx", "", "write a model from raw observations to actions to `FILE`")
	flags.StringVar(&to.Safetensors, "safetensors", "", "write the weights and observation statistics to `FILE`")
	flags.StringVar(&to.C, "c", "", "write a C header with a function from raw observations to actions to `FILE`")
	flags.StringVar(&to.CPrefix, "c-prefix", cheader.DefaultPrefix, "start the names in the C header with `NAME`")
	command.RunE = func(_ *cobra.Command, args []string) error {
		switch {
		case flags.Changed("c") && to.C == "":
			return usagef("--c needs a file's name")
		case flags.Changed("c-prefix") && to.C == "":
			return usagef("--c-prefix has no effect without --c FILE")
		case to.CPrefix == "":
			return usagef("--c-prefix needs a name")
		case to.ONNX == "" && to.Safetensors == "" && to.C == "":
			return usagef("export needs --onnx FILE, --safetensors FILE or --c FILE")
		}
		_, policy, err := openPolicy(args[0])
		if err != nil {
			return err
		}
		return policy.Export(to)
	}
	return command
}
