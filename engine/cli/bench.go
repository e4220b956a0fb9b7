package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/engine/internal/hardware"
	"github.com/rltrain/rltrain/engine/internal/inspect/bench"
	"github.com/rltrain/rltrain/engine/internal/learn"
	"github.com/rltrain/rltrain/engine/internal/settings"
	"github.com/rltrain/rltrain/envs/catalog"
)

func benchCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "bench [WORKLOAD|CONFIG.toml|SCRIPT.star ...]", Short: "Time the standard workloads, against this machine's limit",
		Long: "Time training on the workloads that suit the backend, or on those named. It uses one thread unless --threads says otherwise.\n" +
			"For the CPU: " + strings.Join(bench.Standard["cpu"], ", ") + "\nFor a GPU: " + strings.Join(bench.Standard["cuda"], ", "),
	}
	flags := addSettingFlags(command, "backend", "threads", "seeds", "set")
	least := command.Flags().Duration("time", 2*time.Second, "time each workload for this `DURATION`, in whole iterations, or to its end")
	unfused := command.Flags().Bool("unfused", false, "turn the fused rollout and update off, and time the general operations")
	addJSONFlag(command)
	command.RunE = func(command *cobra.Command, names []string) error {
		if *least < 0 {
			return usagef("--time is %v, and must not be negative", *least)
		}
		configs, err := resolveWorkloads(names, *flags)
		if err != nil {
			return err
		}
		display := newDisplay(command.ErrOrStderr(), false)
		name, threads, err := benchHardware(display, names, configs, *flags)
		if err != nil {
			return err
		}
		auto, err := benchPreference(configs)
		if err != nil {
			return err
		}
		b, description, err := hardware.Open(name, threads, auto, display.info)
		if err != nil {
			return err
		}
		command.PrintErrln(description)
		if *unfused {
			b = backend.Unfused(b)
		}
		if len(names) == 0 {
			names = bench.Standard[b.Info().Name]
			configs, err = resolveWorkloads(names, *flags)
		}
		if err == nil {
			err = runBenchmarks(command, b, names, configs, *least)
		}
		return errors.Join(err, b.Close())
	}
	return command
}

// benchHardware chooses the one backend of all workloads: the flags', or else the one that the files name. Only flags set
// the threads.
func benchHardware(display *display, names []string, configs []config.Config, flags overrides) (name string, threads int, err error) {
	chosen := slices.DeleteFunc(slices.Clone(flags), func(o settings.Override) bool { return o.Key != "backend" && o.Key != "threads" })
	threadsGiven := slices.ContainsFunc(chosen, func(o settings.Override) bool { return o.Key == "threads" })
	common, err := settings.Resolve(settings.Sources{Overrides: chosen})
	if err != nil {
		return "", 0, err
	}
	if !threadsGiven {
		common.Threads = 1
	}
	var namedBy string
	for i, workload := range names {
		cfg := configs[i]
		if !threadsGiven && cfg.Threads > 1 {
			display.warn(fmt.Sprintf("%s: threads = %d is ignored; bench uses one unless --threads says otherwise", workload, cfg.Threads))
		}
		if cfg.Backend == "auto" || cfg.Backend == common.Backend {
			continue
		}
		if namedBy != "" {
			return "", 0, usagef("%s asks for the %s backend and %s for %s: choose one with --backend", namedBy, common.Backend, workload, cfg.Backend)
		}
		common.Backend, namedBy = cfg.Backend, workload
	}
	return common.Backend, common.Threads, nil
}

// benchPreference goes by the size of the named workloads together. Without names, the backend decides the workloads.
func benchPreference(configs []config.Config) (_ hardware.Preference, err error) {
	if len(configs) == 0 {
		return hardware.Preference{GPU: true, Reason: "with no workload named, bench prefers a GPU"}, nil
	}
	batches, sizes := make([][]*config.Config, len(configs)), make([]learn.Work, len(configs))
	for i := range configs {
		if sizes[i], err = learn.Of(&configs[i]).Training.Work(&configs[i]); err != nil {
			return hardware.Preference{}, err
		}
		batches[i] = []*config.Config{&configs[i]}
	}
	auto := hardware.BySize(sizes...)
	auto.Fits = learn.Fits(batches...)
	return auto, nil
}

// scriptWorkload is a config beside the script that names only that.
func scriptWorkload(path string) (*settings.File, error) {
	text, err := toml.Marshal(map[string]string{"env.id": filepath.Base(path)})
	return &settings.File{Name: path, Data: text}, err
}

func resolveWorkloads(names []string, flags overrides) ([]config.Config, error) {
	each := make([]settings.Sources, len(names))
	for i, name := range names {
		open := bench.Workload
		if strings.HasSuffix(name, ".toml") {
			open = settings.ReadFile
		} else if catalog.IsScript(name) {
			open = scriptWorkload
		}
		file, err := open(name)
		if err != nil {
			return nil, err
		}
		each[i] = settings.Sources{File: file, Overrides: flags, Ask: catalog.Asker(context.Background())}
	}
	configs, err := settings.ResolveEach(each...)
	// It neither evaluates nor saves, and starts from no run.
	var timed []string
	read := []string{"preset", "seed", "seeds", "steps", "backend", "threads", "algorithm", "env", "network", "regulator"}
	for _, a := range learn.Algorithms() {
		if a.Training.UsesBackend() {
			timed, read = append(timed, a.Title), slices.Concat(read, a.Settings.Bare, []string{a.Settings.Table})
		}
	}
	if i := slices.IndexFunc(configs, func(cfg config.Config) bool { return !learn.Of(&cfg).Training.UsesBackend() }); i >= 0 {
		return nil, usagef("%s: bench times %s, not %s", names[i], english.WordSeries(timed, "and"), configs[i].Algorithm)
	}
	if err != nil || len(names) == 0 {
		return nil, err
	}
	return configs, settings.CheckRead(flags, read...)
}

func runBenchmarks(command *cobra.Command, b backend.Backend, names []string, configs []config.Config, least time.Duration) error {
	isa, err := hardware.ISA()
	if err != nil {
		return err
	}

	info, results := b.Info(), make([]bench.Result, len(names))
	rows := []string{"workload\tseeds\tsteps/s\twhole run\tkFLOP/step\tpeak GFLOP/s\tof peak\trollout\tadvantages\tupdate\tother\tpaths"}
	for i, name := range names {
		var meter *bench.PeakMeter
		if info.Name == "cpu" {
			meter = &bench.PeakMeter{ISA: isa, Threads: info.Threads}
		}
		r, err := bench.Run(command.Context(), b, configs[i], least, meter)
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
			if asJSON, _ := command.Flags().GetBool("json"); asJSON || i == 0 {
				return err
			}
			return errors.Join(err, printResult(command, nil, table(rows)))
		}
		peak := "-"
		if meter != nil {
			peak = fmt.Sprintf("%.0f", *r.PeakFLOPS/1e9)
		}
		r.Name = name
		results[i], rows = r, append(rows, fmt.Sprintf("%s\t%d\t%s\t%.1f s\t%.0f\t%s\t%s\t%s", name, r.Seeds,
			humanize.Comma(int64(r.StepsPerSecond)), r.RunSeconds, r.FLOPPerStep/1e3, peak,
			shareCells(r.ShareOfPeak, r.Time.Rollout, r.Time.Advantages, &r.Time.Update, &r.Time.Other), describePaths(r.Paths)))
	}
	return printResult(command, map[string]any{"backend": info.Name, "device": info.Device, "threads": info.Threads, "workloads": results}, table(rows))
}

// shareCells has a dash for what was not measured.
func shareCells(shares ...*float64) string {
	cells := slices.Repeat([]string{"-"}, len(shares))
	for i, share := range shares {
		if share != nil {
			cells[i] = fmt.Sprintf("%.0f%%", 100**share)
		}
	}
	return strings.Join(cells, "\t")
}

func describePaths(p backend.Paths) string {
	text := "unfused"
	switch {
	case p.FusedRollout && p.FusedUpdate:
		text = "fused"
	case p.FusedRollout:
		text = "unfused update"
	case p.FusedUpdate:
		text = "unfused rollout"
	}
	if p.WholeUpdate {
		text += ", whole update"
	}
	if p.Interpreted {
		text += ", interpreted"
	}
	return text
}
