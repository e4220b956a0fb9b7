// Command machinecode reports what the compiler made of the hot kernels, and fails if that is worse than the record.
// `make machine-code` runs it, and docs/cuda.md explains the columns.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rltrain/rltrain/kernels/cuda"
)

// The kernels in which the GPU workloads spend their time: those of the fatbin, and those that are stitched for each task.
var (
	hot = []string{
		"minibatch_merge", "adam", "reduce", "forward",
		"layer_tiled", "input_gradient_tiled", "weight_gradient_tiled", "layer_thin", "input_gradient_thin", "weight_gradient_thin",
	}
	hotStitched, tasks = []string{"minibatch", "play", "chain"}, []string{"cartpole", "halfcheetah"}
)

func main() {
	log.SetFlags(0)
	record := flag.String("record", "", "the `FILE` of the last accepted report, which is rewritten if nothing is worse")
	stitched := flag.String("stitched", "", "the `DIR` with the PTX of each task's run, as TASK.TARGET/KERNEL-N.ptx")
	check := flag.Bool("check", false, "fail where the record would be rewritten")
	flag.Parse()
	if err := run(*record, *stitched, *check); err != nil {
		log.Fatal(err)
	}
}

func run(record, stitched string, check bool) error {
	rows, err := measureHotKernels(stitched)
	if err != nil {
		return err
	}
	text := format(rows)
	fmt.Print(text)
	recorded, err := os.ReadFile(record)
	if err != nil {
		return err
	}
	if err := compare(parse(string(recorded)), rows); err != nil {
		return fmt.Errorf("%w\nto accept a figure, write it into %s", err, record)
	}
	switch {
	case string(recorded) == text:
		return nil
	case check:
		return errors.New(record + " is stale: run make machine-code")
	}
	return os.WriteFile(record, []byte(text), 0o666)
}

func measureHotKernels(stitched string) (rows []row, err error) {
	for _, kernel := range hotStitched {
		for _, task := range tasks {
			for _, architecture := range cuda.Architectures {
				r, err := measureStitched(fmt.Sprintf("%s/%s.sm_%d", stitched, task, cuda.Target(architecture)), kernel, architecture)
				if err != nil {
					return nil, err
				}
				r.name = task + "_" + r.name
				rows = append(rows, r)
			}
		}
	}
	built, err := disassemble("kernels/cuda/kernels.fatbin", hot...)
	for _, f := range built {
		rows = append(rows, f.measure())
	}
	return rows, err
}

// measureStitched compiles the first such kernel of a run, as a driver would.
func measureStitched(folder, kernel string, architecture int) (row, error) {
	texts, err := filepath.Glob(filepath.Join(folder, kernel+"-*.ptx"))
	if err != nil || len(texts) == 0 {
		return row{}, fmt.Errorf("%s has no PTX of %s", folder, kernel)
	}
	cubin := filepath.Join(folder, kernel+".cubin")
	if _, err := output("ptxas", fmt.Sprint("-arch=sm_", architecture), "-o", cubin, texts[0]); err != nil {
		return row{}, err
	}
	functions, err := disassemble(cubin, kernel)
	if err != nil {
		return row{}, err
	}
	functions[0].architecture = architecture // which only a fatbin's dump names
	return functions[0].measure(), nil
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
