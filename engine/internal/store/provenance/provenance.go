// Package provenance tells what a run's result rests on beside its config: the software, the environment's source, and the
// policy that it starts from.
package provenance

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
	"github.com/rltrain/rltrain/engine/internal/store/saved"
)

const module = "github.com/rltrain/rltrain"

// ErrEdited means that a stored result is not that of the environment as it is now.
var ErrEdited = errors.New("its environment's source has changed")

// Record is a run's provenance. A digest is empty if there is no such thing, or it is not known.
type Record struct {
	Versions   map[string]string `json:"versions,omitempty"`
	EnvDigest  string            `json:"env_digest,omitempty"`
	InitDigest string            `json:"init_digest,omitempty"`
}

// OfOrigin is the InitDigest that a run would get if it began now from the run in dir, or empty if that cannot be read.
func OfOrigin(dir string) string {
	origin, err := saved.Read(dir, rundir.PolicyFile)
	if err != nil {
		return ""
	}
	return Digest(origin.Arrays)
}

// OfSoftware is the record of a valid config but for its InitDigest. It runs a hosted environment.
func OfSoftware(cfg *config.Config, ask settings.Ask) (Record, error) {
	record := Record{Versions: map[string]string{}}
	if cfg.Env.Script != nil {
		record.EnvDigest = ofFiles(cfg.Env.Script.Digests)
	}
	if settings.IsHosted(&cfg.Env) {
		described, err := ask(settings.Recipe(&cfg.Env))
		if err != nil {
			return record, err
		}
		maps.Copy(record.Versions, described.Versions)
		record.EnvDigest = described.Digest
	}
	if settings.IsHosted(&cfg.Env) && len(cfg.Eval.Options) > 0 { // which may name other files
		described, err := ask(settings.Recipe(new(cfg.EvalEnv())))
		if err != nil {
			return record, err
		}
		record.EnvDigest = ofBoth(record.EnvDigest, described.Digest)
	}
	record.Versions["rltrain"] = Version()
	return record, nil
}

// NoteEdit is for the end of a run. An evaluation starts its environments anew, so after an edit the result rests on two
// sources, and its digest must be that of neither. It reports whether there was one.
func (r *Record) NoteEdit(cfg *config.Config, ask settings.Ask) bool {
	before := r.EnvDigest
	if before != "" {
		now, _ := OfSoftware(cfg, ask) // only an edit makes it ask again, and so only one can make it fail
		r.EnvDigest = ofBoth(before, now.EnvDigest)
	}
	return r.EnvDigest != before
}

// ofFiles is the digest of what sha256sum prints for them, in the order of their names.
func ofFiles(digests map[string]string) string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(digests)) {
		fmt.Fprintf(sum, "%s  %s\n", digests[name], name)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func ofBoth(a, b string) string {
	if a == b {
		return a
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(a+" "+b)))
}

// Digest goes by the weights alone, so a policy file that was written again from its checkpoint keeps it.
func Digest(policies []backend.Array) string {
	sum := sha256.New()
	for _, array := range policies {
		_, _ = sum.Write(array.Data) // a hash cannot fail
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// Version is rltrain's, also where it is a dependency of a user's own main.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(build.Deps, &build.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
