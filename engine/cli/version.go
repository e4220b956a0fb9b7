package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine/internal/store/provenance"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), "rltrain version", version())
			return err
		},
	}
}

func version() string {
	return fmt.Sprintf("%s %s %s/%s", provenance.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
