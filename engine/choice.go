package engine

import (
	"cmp"
	"slices"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/store/rundir"
)

func (b *batch) openBackend() (_ backend.Backend, err error) {
	cfg := b.all[0].config
	name, note := cmp.Or(b.on, cfg.Backend), ""
	var auto hardware.Preference
	if !learn.Of(cfg).Training.UsesBackend() {
		name, note = "cpu", "; "+cfg.Algorithm+" runs on the CPU only"
	} else if name == "auto" {
		if auto, err = b.preference(); err != nil {
			return nil, err
		}
		auto.Fits = learn.Fits(configsOf(b.live))
	}
	opened, description, err := hardware.Open(name, cfg.Threads, auto, b.monitor.Info)
	if err == nil {
		b.monitor.Info(description + note)
	}
	return opened, err
}

// preference is for the backend of the first run that has been saved, with those that have work left before the others.
// Only new runs go by their size.
func (b *batch) preference() (hardware.Preference, error) {
	ended := slices.DeleteFunc(slices.Clone(b.all), func(t *trainer) bool { return t.ended == nil })
	for _, t := range slices.Concat(b.live, ended) {
		// The summary is written after the checkpoint, so it can be older. Restoring warns of any damage.
		checkpoint, err := rundir.LastCheckpoint(t.path, func(string) {})
		if err != nil {
			return hardware.Preference{}, err
		}
		if checkpoint != nil {
			return hardware.Keep("the run was", hardware.NameOf(checkpoint.Device)), nil
		}
	}
	work, err := learn.Of(b.all[0].config).Training.Work(configsOf(b.all)...)
	return hardware.BySize(work), err
}

func configsOf(trainers []*trainer) (configs []*config.Config) {
	for _, t := range trainers {
		configs = append(configs, t.config)
	}
	return configs
}
