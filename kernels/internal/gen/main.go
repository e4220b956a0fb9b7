// Command gen writes the assembly of package kernels. Run it with "go generate ./kernels".
//
// Each routine is described once, in terms of the vector operations of vector.go, and is emitted twice into the same
// function: for AVX2 and for AVX-512. The first argument picks between them, so Go needs no dispatch tables.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	dir := flag.String("dir", ".", "the folder of package kernels")
	flag.Parse()
	if err := generate(*dir); err != nil {
		log.Fatal(err)
	}
}

func generate(dir string) error {
	e := &emitter{Context: build.NewContext(), constants: map[uint32]int{}}
	e.declareProduct()
	e.declareDense()
	e.declareTranspose()
	e.declareOptimizer()
	e.declareActivations()
	e.declareNorm()
	e.declareBFloat16()
	e.declareData()

	file, err := e.Result()
	if err != nil {
		return err
	}
	if err := pass.Concat(pass.Compile, pass.FunctionPass(checkFeatures), pass.FunctionPass(encodeStandIns)).Execute(file); err != nil {
		return err
	}
	config := printer.Config{Name: "kernels/internal/gen", Pkg: "kernels"}
	for name, p := range map[string]printer.Printer{
		"vector_amd64.s":  printer.NewGoAsm(config),
		"vector_amd64.go": printer.NewStubs(config),
		"vector_other.go": placeholders(config),
	} {
		text, err := p.Print(file)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// checkFeatures refuses code that needs more than kernels.Supported looks for, which a newer processor would run
// without complaint. That includes AVX2 code with too many registers: the allocator would hand out Y16 and up, and
// the assembler would quietly encode those instructions as AVX-512. SSE is refused as mixing it with AVX is slow.
func checkFeatures(function *ir.Function) error {
	allowed, registers := []string{"AVX", "AVX2", "FMA3", "MMX+"}, reg.Index(16) // MMX+ is for prefetching
	paired := strings.HasPrefix(function.Name, "pair")
	if paired {
		allowed = append(allowed, "AVX512BW", "AVX512VNNI") // the second for a stand-in
	}
	for i, node := range function.Nodes {
		if node == wideLabel || paired && i == 0 {
			allowed, registers = append(allowed, "AVX512F", "AVX512DQ", "AVX512VL"), 32
		}
		instruction, ok := node.(*ir.Instruction)
		if !ok {
			continue
		}
		for _, feature := range instruction.ISA {
			if !slices.Contains(allowed, feature) {
				return fmt.Errorf("%s: %s needs %s", function.Name, instruction.Opcode, feature)
			}
		}
		for _, r := range instruction.Registers() {
			if r.Kind() == reg.KindVector && r.ID().Index() >= registers {
				return fmt.Errorf("%s needs more than %d vector registers", function.Name, registers)
			}
		}
	}
	return nil
}

// placeholders prints the routines for other architectures, where only the portable code is ever chosen.
type placeholders printer.Config

func (p placeholders) Print(file *ir.File) ([]byte, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "// %s\n\n//go:build !amd64\n\npackage %s\n\n", printer.Config(p).GeneratedWarning(), p.Pkg)
	text.WriteString("const noVectors = \"kernels: AVX needs amd64\"\n")
	for _, function := range file.Functions() {
		fmt.Fprintf(&text, "\n%s {\n\tpanic(noVectors)\n}\n", function.Stub())
	}
	return []byte(text.String()), nil
}
