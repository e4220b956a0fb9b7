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
	"strings"
)

// hot lists the kernels in which the GPU workloads spend their time, by fatbin.
var hot = []struct{ fatbin, kernels string }{
	{"kernels/cuda/kernels.fatbin", "minibatch,minibatch_merge,adam,chain,moments,forward," +
		"layer_tiled,input_gradient_tiled,weight_gradient_tiled,layer_thin,input_gradient_thin,weight_gradient_thin"},
	{"envs/classic/classic.fatbin", "cartpole_play"},
	{"envs/planar/planar.fatbin", "halfcheetah_play"},
}

func main() {
	log.SetFlags(0)
	record := flag.String("record", "", "the `FILE` of the last accepted report, which is rewritten if nothing is worse")
	check := flag.Bool("check", false, "fail where the record would be rewritten")
	flag.Parse()
	if err := run(*record, *check); err != nil {
		log.Fatal(err)
	}
}

func run(record string, check bool) error {
	rows, err := measureHotKernels()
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

func measureHotKernels() (rows []row, err error) {
	for _, h := range hot {
		dump := exec.Command("cuobjdump", "--dump-resource-usage", "--dump-sass", "--function", h.kernels, h.fatbin)
		dump.Stderr = os.Stderr
		text, err := dump.Output()
		if err != nil {
			return nil, fmt.Errorf("cuobjdump %s: %w", h.fatbin, err)
		}
		functions := readDump(string(text))
		for kernel := range strings.SplitSeq(h.kernels, ",") {
			before := len(rows)
			for _, f := range functions {
				if f.name == kernel {
					rows = append(rows, f.measure())
				}
			}
			if len(rows) == before {
				return nil, fmt.Errorf("%s has no machine code for %s", h.fatbin, kernel)
			}
		}
	}
	return rows, nil
}
