// Command estimate predicts a workload's speed on an H100, by running sample blocks of each launch's machine code.
// `make gpu-estimate` runs it, and docs/gpu-estimates.md explains the model.
package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
)

var (
	folder = flag.String("in", "build/estimate", "the `DIR` with rltrain, kernels.cubin and the stitched kernels' PTX")
	phases = flag.String("phases", "", "also print the first block's cycles from barrier to barrier, for this `KERNEL`")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	for _, workload := range flag.Args() {
		if err := estimate(workload); err != nil {
			log.Fatalf("%s: %v", workload, err)
		}
	}
}

type launch struct {
	*kernel
	name                          string
	blocks, threads, launchShared int
	constants                     []uint32 // the first bank, which ends with the parameters
	memory                        memory
	spans                         []span // of each instruction
}

// row is the launches of an iteration that have the same kernel and grid, and cost much the same.
type row struct {
	*launch
	cost
	times float64
}

func estimate(workload string) error {
	steps, listing, err := list(workload)
	if err != nil {
		return err
	}
	var lines, staged []string
	var card memory
	for line := range strings.Lines(listing) {
		switch words := strings.Fields(line); words[0] {
		case "launch":
			lines = append(lines, line)
		case "allocation":
			card = append(card, allocation{uint64(integer(words[1])), make([]uint32, integer(words[2])/4)})
		case "staged":
			staged = append(staged, words[1])
		}
	}
	times := map[string]float64{}
	for _, line := range lastIteration(lines) {
		times[line]++
	}
	if len(times) == 0 {
		return errors.New("the last two iterations have different launches")
	}

	// Each launch runs once, in order, so that it finds what those before it have left for its sample blocks.
	var rows []row
	seen, kernels := map[string]bool{}, map[string]*kernel{}
	for _, line := range lines {
		if strings.HasPrefix(line, "launch upload ") {
			card.upload(decode(strings.Fields(line)[6]), decode(staged[0]))
			staged = staged[1:]
		}
		if seen[line] {
			continue
		}
		seen[line] = true
		words := strings.Fields(line)
		l := &launch{name: words[1], blocks: integer(words[3]), threads: integer(words[4]), launchShared: integer(words[5]), memory: card}
		r := row{launch: l, times: times[line]}
		if slices.Contains([]string{"upload", "download", "wipe"}, l.name) {
			r.seconds, r.bound = waitSeconds+float64(4*l.blocks*l.threads)/hostRate, "host"
		} else {
			if kernels[l.name+words[2]] == nil {
				if kernels[l.name+words[2]], err = disassemble(l.name, words[2]); err != nil {
					return err
				}
			}
			l.kernel = kernels[l.name+words[2]]
			l.setConstants(decode(words[6]))
			card.activate(decode(words[6]))
			if r.cost, err = l.estimate(); err != nil {
				return err
			}
		}
		rows = append(rows, r)
	}
	return report(workload, steps, rows)
}

func (l *launch) setConstants(parameters []uint32) {
	l.constants = slices.Concat(make([]uint32, 0x210/4), parameters, []uint32{0, 0})
	l.constants[0], l.constants[0xc/4], l.constants[0x28/4] = uint32(l.threads), uint32(l.blocks), uint32(l.stackBytes)
}

// list has the emulator list a short benchmark's launches. It also returns an iteration's steps.
func list(workload string) (steps float64, listing string, err error) {
	saved := filepath.Join(*folder, "modules")
	if err := errors.Join(os.RemoveAll(saved), os.Mkdir(saved, 0o777)); err != nil {
		return 0, "", err
	}
	file := filepath.Join(saved, "launches")
	bench := exec.Command(filepath.Join(*folder, "rltrain"), "bench", workload, "--backend=cuda", "--time=0", "--json")
	bench.Env = append(os.Environ(), "RLTRAIN_EMULATOR_LIST="+file, "RLTRAIN_EMULATOR_PTX="+saved, fmt.Sprint("RLTRAIN_EMULATOR_MEMORY=", int64(80<<30)))
	text, err := output(bench)
	if err != nil {
		return 0, "", err
	}
	var result struct {
		Workloads [1]struct {
			Steps float64 `json:"steps"`
		} `json:"workloads"`
	}
	lines, err := os.ReadFile(file)
	err = errors.Join(err, json.Unmarshal([]byte(text), &result))
	return result.Workloads[0].Steps, string(lines), err
}

// lastIteration is the longest run of launches with which the list ends twice.
func lastIteration(lines []string) []string {
	for n := len(lines) / 2; n > 0; n-- {
		if last := lines[len(lines)-n:]; slices.Equal(last, lines[len(lines)-2*n:len(lines)-n]) {
			return last
		}
	}
	return nil
}

func decode(digits string) []uint32 {
	bytes, _ := hex.DecodeString(digits)
	words := make([]uint32, len(bytes)/4)
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(bytes[4*i:])
	}
	return words
}

// disassemble stitches a module's traced functions to the PTX of today's sources, so that no fatbin need be rebuilt.
func disassemble(name, module string) (*kernel, error) {
	const marker = "// traced functions\n"
	cubin := filepath.Join(*folder, "kernels.cubin")
	if module != "fatbin" {
		saved, err := os.ReadFile(module)
		fresh, freshErr := os.ReadFile(filepath.Join(*folder, name+".ptx"))
		if err := errors.Join(err, freshErr); err != nil {
			return nil, err
		}
		_, traced, _ := strings.Cut(string(saved), marker)
		text := []byte(string(fresh) + marker + traced)
		cubin = filepath.Join(*folder, fmt.Sprintf("%s-%.4x.cubin", name, sha256.Sum256(text)))
		if _, err := os.Stat(cubin); err != nil {
			if err := os.WriteFile(module, text, 0o666); err != nil {
				return nil, err
			}
			if _, err := output(exec.Command("ptxas", "-arch=sm_90", "-o", cubin, module)); err != nil {
				return nil, err
			}
		}
	}
	dump, err := output(exec.Command("cuobjdump", "--dump-resource-usage", "--dump-sass", "--function", name, cubin))
	if err != nil {
		return nil, err
	}
	_, dump, _ = strings.Cut(dump, "Function "+name+":")
	return readKernel(dump)
}

func output(command *exec.Cmd) (string, error) {
	var complaints strings.Builder
	command.Stderr = &complaints
	text, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, &complaints)
	}
	return string(text), nil
}

func report(workload string, steps float64, all []row) error {
	var rows []row
	var total row
	for _, r := range all {
		total.times, total.seconds = total.times+r.times, total.seconds+r.times*r.seconds
		total.l2Bytes, total.hbmBytes = total.l2Bytes+r.times*r.l2Bytes, total.hbmBytes+r.times*r.hbmBytes
		total.ffma += r.times * (2*lanes*r.ffma + 2*16*8*16*r.hmma)
		if i := slices.IndexFunc(rows, func(like row) bool {
			return like.name == r.name && like.blocks == r.blocks && max(like.seconds/r.seconds, r.seconds/like.seconds) < 1.02
		}); i >= 0 {
			rows[i].times += r.times
		} else {
			rows = append(rows, r)
		}
	}
	fmt.Printf("%s: an estimated %.1fM steps/s. An iteration has %.0f launches, takes %.2f ms, and moves %.2f GB through L2 and %.2f GB through HBM.\n",
		workload, steps/total.seconds/1e6, total.times, 1e3*total.seconds, total.l2Bytes/1e9, total.hbmBytes/1e9)
	fmt.Printf("Its FFMA and HMMA come to %.0f kFLOP a step.\n\n", total.ffma/steps/1e3)

	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.times*b.seconds, a.times*a.seconds) })
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	var text, detail strings.Builder
	text.WriteString("kernel\ttime%\tlaunches\tµs\tbound\tblocks\tthreads\tregisters\tresident\tL2 MB\tHBM MB\tFFMA%\tHMMA%\tissue%\tshared%\t\n")
	for _, r := range rows {
		share, cycles := 100*r.times*r.seconds/total.seconds, r.seconds*hertz*multiprocessors
		if share < 0.5 {
			break
		}
		fmt.Fprintf(&text, "%s\t%.1f\t%.0f\t%.1f\t%s\t%d\t%d\t", r.name, share, r.times, 1e6*r.seconds, r.bound, r.blocks, r.threads)
		if r.kernel == nil {
			text.WriteString(strings.Repeat("-\t", 8) + "\n")
			continue
		}
		fmt.Fprintf(&text, "%d\t%d\t%.1f\t%.1f\t%.0f\t%.0f\t%.0f\t%.0f\t\n", r.registers, r.resident(), r.l2Bytes/1e6, r.hbmBytes/1e6,
			100*r.ffma/r.instructions, 100*r.hmma/r.instructions, 100*r.instructions/schedulers/cycles, 100*r.near/cycles)
		for _, at := range slices.Sorted(maps.Keys(pick(r.name == *phases, r.phases, nil))) {
			fmt.Fprintf(&detail, "%s of %.1f µs, to %#x: %d cycles\n", r.name, 1e6*r.seconds, instructionBytes*at, r.phases[at])
		}
	}
	_, err := fmt.Fprintln(table, text.String()+detail.String())
	return errors.Join(err, table.Flush())
}
