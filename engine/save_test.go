package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/store/folder"
)

func TestOnlyTheLastSaveFailsForAFileThatIsHeldOpen(t *testing.T) {
	held := fmt.Errorf("writing summary.json: %w", folder.ErrHeld)
	for _, c := range []struct {
		err, want error
		status    Status
	}{{held, nil, StatusRunning}, {held, held, StatusFinished}, {held, held, StatusInterrupted}, {fs.ErrPermission, fs.ErrPermission, StatusRunning}} {
		if got := despiteReaders(c.err, c.status); !errors.Is(got, c.want) {
			t.Errorf("%v in a run that is %s gave %v", c.err, c.status, got)
		}
	}
}
