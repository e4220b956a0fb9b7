// Package script turns a user's environment, one file of Starlark, into a task that runs on the device.
//
// Starlark's own package parses the file. This one evaluates it with symbolic numbers, and so records what reset, step, observe
// and mask do as traced functions. Starlark's evaluator could not: it takes one side of an if. branch.go says how both are
// followed, and docs/scripts.md describes the language.
//
// It is exported only because its neighbours import it, and may change in any release.
package script

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"math"
	"slices"
	"sync"

	"go.starlark.net/resolve"
	"go.starlark.net/syntax"

	"github.com/rltrain/rltrain/envs/host"
	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/internal/usertext"
	"github.com/rltrain/rltrain/kernels/trace"
)

// Files is a script's folder, which is all that it can read.
type Files interface {
	// ReadFile gives the script itself.
	ReadFile(name string) ([]byte, error)
	// Column is that of a table.Table, in a file as the script named it. The numbers are never changed, so loads can share them.
	Column(file, header string, offset float64) ([]float64, error)
}

// program is a script under its options.
type program struct {
	mutex   sync.Mutex // traces share the values that the top of the script made
	name    string
	options map[string]any
	limits  limits
	loaded  bool

	// What the top of the script leaves. Nothing that was born by the time sealed can change.
	globals      []variable
	shared       map[value]*container
	sealed       int
	entries      map[string]*function
	printedAtTop []string

	// What loading needs.
	files     Files
	digest    hash.Hash
	unsettled bool // whether a trace of step has corrected the layout that it began with

	// What the first traces find out.
	shape       task.Shape
	spaces      host.Spaces
	declared    []task.Option
	layout      []*form
	stateSize   int
	stateParts  []task.Part
	curriculum  bool
	infos       []string
	columns     map[columnKey]*array
	data        []float32
	tables      map[[sha256.Size]byte]int // where the data has each run of constants
	sites       []site
	codes       map[site]int
	printouts   []printout
	printStarts map[string]int
}

// Load runs and checks the script of this name. An option is a bool, an int64, a float64, a string, or a []any of numbers, and
// is a constant in the simulator. A mistake in the script is an *Error, and one in the options a *task.OptionError.
func Load(files Files, name string, options map[string]any) (*task.Task, error) {
	return load(files, name, options, usualLimits)
}

func load(files Files, name string, options map[string]any, within limits) (loaded *task.Task, err error) {
	data, err := files.ReadFile(name)
	if err != nil {
		return nil, err
	}
	source, err := usertext.Decode(data)
	if err != nil {
		return nil, err
	}
	file, err := parse(name, string(source))
	if err != nil {
		return nil, err
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			err = r.error
		default:
			panic(r)
		}
	}()
	p := &program{
		name: name, options: options, limits: within, files: files, digest: sha256.New(),
		columns: map[columnKey]*array{}, tables: map[[sha256.Size]byte]int{}, codes: map[site]int{}, printStarts: map[string]int{},
	}
	fmt.Fprintf(p.digest, "%q %q", name, source)
	limit := p.runTop(file)
	operations := p.survey()
	if err := p.checkOptions(); err != nil {
		return nil, err
	}
	for _, option := range p.declared {
		fmt.Fprintf(p.digest, " %#v", option.In(options))
	}
	p.shape.Variant = int(binary.LittleEndian.Uint64(p.digest.Sum(nil)))
	constants := p.data // which the caller may swap for equal ones
	p.loaded, p.files, p.data = true, nil, nil
	return &task.Task{ID: name, Simulator: p, MaxEpisodeSteps: limit, Options: p.declared, Script: &task.Script{
		Spaces: p.spaces, State: p.stateParts, Infos: p.infos, Curriculum: p.curriculum, Operations: operations, Data: constants,
		Explain: p.explain, Printed: p.printedAtTop, Print: p.printedLines,
	}}, nil
}

// runTop runs what lies outside the functions, and returns the time limit that it sets, or 0.
func (p *program) runTop(file *syntax.File) (maxEpisodeSteps int) {
	module := file.Module.(*resolve.Module)
	p.globals, p.entries = make([]variable, len(module.Globals)), map[string]*function{}
	t := p.newTracer(nil, task.Env{}, "")
	t.push(nil, module.Locals, 0)
	t.block(file.Stmts)
	global := func(name string) value {
		t.line = 0
		i := slices.IndexFunc(module.Globals, func(b *resolve.Binding) bool { return b.First.Name == name })
		if i < 0 {
			return nil
		}
		t.line = module.Globals[i].First.NamePos.Line
		return p.globals[i].value
	}
	actions, ok := global("action_space").(*space)
	if !ok {
		panic(t.errorf("a script must set action_space to Discrete(n), Box(low, high, n), MultiDiscrete([3, 4]) or MultiBinary(n)"))
	}
	p.spaces.Action = actions.of
	if limit := global("max_episode_steps"); given(limit) {
		if maxEpisodeSteps = t.whole(limit, "max_episode_steps"); maxEpisodeSteps < 1 {
			panic(t.errorf("max_episode_steps must be at least 1; leave it out for no limit"))
		}
	}
	for _, entry := range []*function{native("reset(s)", nil), native("step(s, action)", nil), native("observe(s)", nil), native("mask(s)", nil)} {
		f, _ := global(entry.name).(*function)
		switch {
		case f == nil && entry.name == "mask":
			continue
		case f == nil || f.code == nil || f.positional < len(entry.parameters) || slices.Contains(f.defaults[len(entry.parameters):], nil):
			panic(t.errorf("a script must define the function %s", entry.signature()))
		case entry.name == "mask" && actions.of.Type == host.Box:
			panic(t.errorf("a mask needs discrete actions, and action_space is a Box"))
		}
		p.entries[entry.name] = f
	}
	if f, ok := global("action_masks").(*function); ok && p.entries["mask"] == nil {
		panic(t.errorf("%s would never be called; name it mask", f.name))
	}
	p.spaces.Masked, p.shared, p.sealed = p.entries["mask"] != nil, t.containers, t.now()
	return maxEpisodeSteps
}

// survey traces each function for the first time, which finds its mistakes and its shapes. It returns a step's operations.
func (p *program) survey() (operations int) {
	const mostRounds = 32
	var b *trace.Builder
	var env task.Env
	unbounded := func(t trace.Type) trace.Array { return b.Argument(t, math.MaxInt32, trace.Layout{Element: 1}) }
	start := func() (state trace.Array) {
		b = trace.New(p.name)
		numbers, flags := unbounded(trace.Float32), unbounded(trace.Int32)
		env = task.Env{
			Data: unbounded(trace.Float32), Mask: unbounded(trace.Float32), Key: trace.Key{flags.At(0), flags.At(1)}, Progress: numbers.At(0),
			Ended: flags.At(2).To(trace.Bool), Terminated: flags.At(3).To(trace.Bool),
			Truncate: func(trace.Value) { p.shape.Truncates = true },
			Fail:     func(trace.Value, trace.Value) { p.shape.Fails = true },
		}
		return unbounded(trace.Float32)
	}
	state := start()
	p.Reset(b, state, env)

	afterReset := len(p.printouts)
	p.printStarts["step"] = p.shape.Printed
	for round := 0; round == 0 || p.unsettled; round++ {
		if round == mostRounds {
			panic(refusal{&Error{p.name, 0, "step keeps turning the state's booleans into numbers; begin with numbers in reset"}})
		}
		state, p.unsettled, p.printouts, p.shape.Printed = start(), false, p.printouts[:afterReset], p.printStarts["step"]
		reward, terminated := p.Step(b, state, unbounded(trace.Float32), env)
		unbounded(trace.Float32).SetValues(reward, numeric(terminated))
	}
	p.printStarts["observe"] = p.shape.Printed
	// With the state that step stored, this trace would know numbers to be equal that a later one does not.
	p.Observe(b, unbounded(trace.Float32), unbounded(trace.Float32), env)
	if err := p.spaces.Validate(); err != nil {
		panic(refusal{&Error{p.name, int(p.entries["observe"].code.Pos.Line), err.Error()}})
	}
	p.shape.State, p.shape.Observation, p.shape.Control = max(p.stateSize, 1), p.spaces.Observation.Width(), p.spaces.Action.Columns()
	p.shape.Mask, p.shape.Infos, p.shape.Data = p.spaces.MaskWidth(), len(p.infos), len(p.data)
	return b.Finish().Cost()
}
