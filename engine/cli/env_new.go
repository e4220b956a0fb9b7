package cli

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/engine/internal/lab/report/words"
	"github.com/rltrain/rltrain/engine/internal/settings/hint"
	"github.com/rltrain/rltrain/envs/catalog"
)

//go:embed env_new.star
var newScript string

func envNewCommand() *cobra.Command {
	return &cobra.Command{
		Use: "new NAME", Short: "Write NAME.star, a short script that trains as it is, to make your own environment from",
		Example: "  rltrain env new heater", Args: takes("the script's name"),
		RunE: func(command *cobra.Command, args []string) error {
			path := strings.TrimSuffix(args[0], catalog.ScriptSuffix) + catalog.ScriptSuffix
			if filepath.Base(path) == catalog.ScriptSuffix || !catalog.IsScript(path) || words.Visible(path) != path {
				return usagef("%q cannot name a script; write a name such as heater, or a path such as envs/heater", args[0])
			}
			if err := writeNew(path, newScript); err != nil {
				return err
			}
			program, script := command.Root().Name(), hint.Path(path)
			_, err := fmt.Fprintf(command.OutOrStdout(), "wrote %s\n%s", path, table([]string{
				"see an episode:\t" + program + " env step " + script,
				"check it:\t" + program + " env check " + script,
				"train on it:\t" + program + " --env " + script,
			}))
			return err
		},
	}
}

// writeNew touches nothing that exists, and leaves no part of a file.
func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	switch {
	case errors.Is(err, fs.ErrExist):
		return usagef("%s exists already; choose another name", path)
	case errors.Is(err, fs.ErrNotExist):
		return usagef("cannot write %s, since there is no folder %s", path, filepath.Dir(path))
	case err != nil:
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
