package study

import (
	"path"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/envs/catalog"
)

// A study keeps one copy of each script, with the files that any arm reads. Each unit is a run with a copy of its own, in
// which the large files are hard links to the study's.

func copyFolder(script string) string { return path.Join(rundir.StudyScripts, script) }

// scriptsIn lets the study in a folder go on once the originals are gone.
func scriptsIn(dir string) *settings.Scripts {
	return &settings.Scripts{Kept: func(name string) *catalog.Copy { return rundir.ReadCopy(dir, copyFolder(name)) }}
}

func (s *Study) keepScripts() error {
	byName := map[string][]*config.Env{}
	for _, arm := range s.Arms {
		if env := &arm.config.Env; env.Script != nil {
			byName[env.ID] = append(byName[env.ID], env)
		}
	}
	for name, envs := range byName {
		if err := rundir.KeepScript(s.in(copyFolder(name)), envs...); err != nil {
			return err
		}
		for _, env := range envs {
			env.Script.Shared = s.path(copyFolder(name))
		}
	}
	return nil
}

// howToUndo says how to go on with the source that the stale units were trained on.
func (s *Study) howToUndo() string {
	name := s.Arms[0].Env
	alone := !slices.ContainsFunc(s.Arms, func(arm *Arm) bool { return arm.Env != name || arm.Cell["env.id"] != nil })
	switch kept := s.path(copyFolder(name), name); {
	case alone && present(kept):
		return "go on with the study's copy, by adding --set " + shellescape.Quote("env.id="+kept)
	case present(s.path(rundir.StudyScripts)):
		return "undo the change (" + s.path(rundir.StudyScripts) + " has the scripts as they were)"
	}
	return "undo the change"
}
