// Command machinecode reports what the compiler made of the hot kernels, and fails if that is worse than the record.
// `make machine-code` runs it, and docs/cuda.md explains the columns.
package main

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/kernels/cuda"
)

// The kernels in which the GPU workloads spend their time: those of the fatbin, and those that are stitched for each task.
var (
	hot = []string{
		"adam", "reduce", "forward",
		"layer_large", "input_gradient_large", "weight_gradient_large", "layer_small", "input_gradient_small", "weight_gradient_small",
		"layer_large_bf16", "input_gradient_large_bf16", "weight_gradient_large_bf16",
		"layer_small_bf16", "input_gradient_small_bf16", "weight_gradient_small_bf16",
	}
	hotStitched = []string{
		"cartpole_update", "halfcheetah_update", "wide_minibatch", "locomotion_minibatch", "cartpole_play", "halfcheetah_play", "wide_chain",
		"cluster_play", "cluster_minibatch", "battery_play",
	}
)

const fatbin = "kernels/cuda/kernels.fatbin"

func main() {
	log.SetFlags(0)
	record := flag.String("record", "", "the `FILE` of the last accepted report, which is rewritten if nothing is worse")
	stitched := flag.String("stitched", "", "the `DIR` with the PTX of each task's run, as TASK.TARGET/KERNEL-N.ptx")
	check := flag.Bool("check", false, "leave the record as it is, and measure only what has changed since")
	flag.Parse()
	if err := run(*record, *stitched, *check); err != nil {
		log.Fatal(err)
	}
}

func run(record, stitched string, check bool) error {
	text, err := os.ReadFile(record)
	if err != nil {
		return err
	}
	recorded, m := parse(string(text)), measurer{}
	if m.compiler, err = output("ptxas", "--version"); err != nil {
		return err
	}
	if check {
		m.known = recorded
	}
	if err := m.hotKernels(stitched); err != nil {
		return err
	}
	fmt.Print(format(m.rows))
	if err := compare(recorded, m.rows); err != nil {
		return fmt.Errorf("%w\nto accept a figure, write it into %s and run make machine-code", err, record)
	}
	if check {
		return nil
	}
	return os.WriteFile(record, []byte(format(m.rows)), 0o666)
}

type measurer struct {
	compiler    string // its version
	known, rows []row
}

func (m *measurer) hotKernels(stitched string) error {
	for _, name := range hotStitched {
		task, kernel, _ := strings.Cut(name, "_")
		for _, architecture := range cuda.Architectures {
			pattern := fmt.Sprintf("%s/%s.sm_%d/%s-*.ptx", stitched, task, cuda.Target(architecture), kernel)
			texts, _ := filepath.Glob(pattern) // a bad pattern matches nothing
			if len(texts) == 0 {
				return errors.New("there is no " + pattern)
			}
			err := m.add(texts[0], fmt.Sprint(name, architecture), func() ([]row, error) { return measureStitched(texts[0], task, kernel, architecture) })
			if err != nil {
				return err
			}
		}
	}
	return m.add(fatbin, strings.Join(hot, " "), measureFatbin)
}

// add measures the named part of a file, unless its rows are known from the same bytes and the same compiler.
func (m *measurer) add(file, part string, measure func() ([]row, error)) error {
	code, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	digest := sha256.Sum256(append(code, m.compiler+part...))
	source := hex.EncodeToString(digest[:4])
	rows := slices.DeleteFunc(slices.Clone(m.known), func(r row) bool { return r.source != source })
	if len(rows) == 0 {
		rows, err = measure()
	}
	for _, r := range rows {
		r.source = source
		m.rows = append(m.rows, r)
	}
	return err
}

func measureFatbin() (rows []row, err error) {
	functions, err := disassemble(fatbin, hot...)
	for _, f := range functions {
		rows = append(rows, f.measure())
	}
	return rows, err
}

// measureStitched compiles a module as a driver would.
func measureStitched(file, task, kernel string, architecture int) ([]row, error) {
	cubin := file + ".cubin"
	if _, err := output("ptxas", fmt.Sprint("-arch=sm_", architecture), "-o", cubin, file); err != nil {
		return nil, err
	}
	functions, err := disassemble(cubin, kernel)
	if err != nil {
		return nil, err
	}
	functions[0].architecture = architecture // which only a fatbin's dump names
	r := functions[0].measure()
	r.name, r.stitched = task+"_"+r.name, true
	return []row{r}, nil
}

// disassemble lists the kernels in the order given, each for every architecture.
func disassemble(file string, kernels ...string) (listed []*function, err error) {
	text, err := output("cuobjdump", "--dump-resource-usage", "--dump-sass", "--function", strings.Join(kernels, ","), file)
	if err != nil {
		return nil, err
	}
	functions := readDump(text)
	for _, kernel := range kernels {
		before := len(listed)
		for _, f := range functions {
			if f.name == kernel {
				listed = append(listed, f)
			}
		}
		if len(listed) == before {
			return nil, fmt.Errorf("%s has no machine code for %s", file, kernel)
		}
	}
	return listed, nil
}

func output(program string, arguments ...string) (string, error) {
	command := exec.Command(program, arguments...)
	command.Stderr = os.Stderr
	text, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", command, err)
	}
	return string(text), nil
}
