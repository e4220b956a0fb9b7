package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/rltrain/rltrain/internal/usertext"

	"github.com/rltrain/rltrain/engine/config"
)

// The limits of a TOML document. A config with every key set is about 1 kB, 70 keys and 3 levels.
const (
	maxFileSize = 1 << 20
	maxKeys     = 1000
	maxNesting  = 16
)

// layer is the kind of source that an entry comes from.
type layer int

const (
	defaultLayer layer = iota + 1 // 0 is a key that nothing set
	presetLayer
	originLayer
	storedLayer
	fileLayer
	flagLayer
)

// entry is one key that a source sets. Its value is a table only if that table is empty, or an environment's option.
// It is an error if the entry could not be read, so that it is reported with the others' faults.
type entry struct {
	key   string
	value any
	layer layer
	where string
	// folder is what a relative path in the value starts from: its file's, or empty for the working directory.
	folder string
	// script goes with the ID of a resolved config, which no longer says where the script is.
	script *config.Script
}

func (e entry) fault(format string, args ...any) error {
	return &Error{Where: e.where, Key: e.key, Problem: fmt.Sprintf(format, args...)}
}

// ReadFile reads a config file. It reads no more of one than Resolve needs to refuse it as too large.
func ReadFile(path string) (*File, error) {
	data, err := readLimited(path)
	if err != nil {
		return nil, &Error{Problem: "cannot read the config: " + err.Error()}
	}
	return &File{Name: path, Data: data}, nil
}

func readLimited(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // nothing was written
	return io.ReadAll(io.LimitReader(f, maxFileSize+1))
}

// entries lists what the user set, in the order in which it applies.
func (s Sources) entries() (entries []entry, err error) {
	if s.File != nil {
		if entries, err = s.File.entries(fileLayer); err != nil {
			return nil, err
		}
	}
	for _, o := range s.Overrides {
		name := strings.TrimSpace(o.Key)
		if name == "" {
			return nil, &Error{Where: o.Flag, Problem: "needs a key, as in ppo.gamma=0.99"}
		}
		more, err := flatten(entry{key: name, value: decodeValue(o.Value), layer: flagLayer, where: o.Flag}, name, func(string) string { return o.Flag })
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

func (f *File) entries(from layer) ([]entry, error) {
	document, where, err := f.document()
	if err != nil {
		return nil, err
	}
	return f.flatten(document, "", from, where)
}

// document also returns a function that gives the place of a path in it, as FILE:LINE.
func (f *File) document() (map[string]any, func(path string) string, error) {
	if len(f.Data) > maxFileSize {
		return nil, nil, &Error{Where: f.Name, Problem: "a config file may hold at most 1 MiB"}
	}
	text, err := usertext.Decode(f.Data)
	if err != nil {
		return nil, nil, &Error{Where: f.Name, Problem: err.Error()}
	}
	document, lines, err := decode(f.Name, text)
	return document, func(path string) string {
		for path != "" && lines[path] == 0 { // an item of an inline list has no line of its own
			path, _ = split(path)
		}
		return fmt.Sprintf("%s:%d", f.Name, lines[path])
	}, err
}

// flatten lists the config keys of the table at a path.
func (f *File) flatten(table map[string]any, path string, from layer, where func(string) string) ([]entry, error) {
	if len(table) == 0 {
		return nil, nil
	}
	entries, err := flatten(entry{value: table, layer: from, folder: filepath.Dir(f.Name)}, path, where)
	if err != nil {
		return nil, err
	}
	seen := map[string]string{}
	for _, e := range entries {
		if _, faulty := e.value.(error); faulty {
			continue
		}
		// TOML itself tells "ppo.gamma" in quotes from ppo.gamma.
		if other, twice := seen[e.key]; twice {
			return nil, e.fault("is also set at %s", other)
		}
		seen[e.key] = e.where
	}
	return entries, nil
}

// flatten turns tables into dotted keys. The path is the key as written, with the indices of lists.
func flatten(e entry, path string, where func(path string) string) ([]entry, error) {
	table, _ := e.value.(map[string]any)
	if _, hasKind := table["kind"]; e.key == regulatorKey && (len(table) == 0 || hasKind) {
		return flattenRegulators(e, path, where), nil
	}
	if owner, _ := split(e.key); len(table) == 0 || owner == optionsTable || owner == evalOptionsTable {
		return []entry{e}, nil
	}
	var entries []entry
	for _, name := range slices.Sorted(maps.Keys(table)) {
		inner := join(path, name)
		more, err := flatten(entry{key: join(e.key, name), value: table[name], layer: e.layer, where: where(inner), folder: e.folder}, inner, where)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

func join(path, name string) string {
	if name == "" {
		name = `""`
	}
	if path == "" {
		return name
	}
	return path + "." + name
}

// decodeValue reads the value of an override.
func decodeValue(text string) any {
	text = strings.TrimSpace(text)
	if document, _, err := decode("", []byte("value = "+text)); err == nil && len(document) == 1 {
		return document["value"]
	}
	return bare(text)
}

// decode parses a document, and finds the line of every path in it.
func decode(name string, text []byte) (document map[string]any, lines map[string]int, err error) {
	scan := scanner{text: text, line: 1, lines: map[string]int{}}
	if err := scan.document(); err != nil {
		return nil, nil, &Error{Where: fmt.Sprintf("%s:%d", name, scan.line), Problem: err.Error()}
	}
	err = toml.Unmarshal(text, &document)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		row, column := syntax.Position()
		all := strings.SplitN(string(text), "\n", row+1)
		raw := all[min(row, len(all))-1]
		line := strings.TrimSpace(raw)
		problem := Printable(strings.TrimPrefix(syntax.Error(), "toml: "))
		// The decoder describes the first byte of such a character as if it were one.
		if r, _ := utf8.DecodeRuneInString(raw[min(column-1, len(raw)):]); r > utf8.RuneSelf && r != utf8.RuneError {
			problem = fmt.Sprintf("%U is not ASCII; retype it", r)
		}
		return nil, nil, &Error{
			Where:   fmt.Sprintf("%s:%d", name, row),
			Problem: fmt.Sprintf("not valid TOML (%s): %s%s", problem, Printable(line), foreignLine(line)),
		}
	}
	if err != nil {
		return nil, nil, &Error{Where: name, Problem: "not valid TOML: " + Printable(err.Error())}
	}
	return document, scan.lines, nil
}

// scanner finds the lines of a document's keys, which the decoder does not report, and enforces the limits before the
// decoder builds anything. It leaves errors of syntax to the decoder.
type scanner struct {
	text               []byte
	offset, line, keys int
	lines              map[string]int
}

func (s *scanner) document() (err error) {
	var parser unstable.Parser
	parser.Reset(s.text)
	var table string
	var depth int
	lengths := map[string]int{}
	for err == nil && parser.NextExpression() {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			err = s.value(node, table, depth)
			continue
		}
		table, depth, err = s.key(node, "", 0)
		if node.Kind == unstable.ArrayTable {
			lengths[table]++
			table = join(table, strconv.Itoa(lengths[table]-1))
			s.lines[table] = s.line
		}
	}
	return err
}

var errNesting = fmt.Errorf("tables and lists may nest at most %d deep", maxNesting)

func (s *scanner) key(node *unstable.Node, path string, depth int) (string, int, error) {
	for words := node.Key(); words.Next(); {
		offset := int(words.Node().Raw.Offset)
		s.line += bytes.Count(s.text[s.offset:offset], []byte("\n"))
		s.offset = offset
		if depth++; depth > maxNesting {
			return "", 0, errNesting
		}
		if len(path)+len(words.Node().Data) > 1000 {
			return "", 0, errors.New("a key may be at most 1000 bytes long")
		}
		path = join(path, string(words.Node().Data))
		if s.lines[path] == 0 {
			s.lines[path] = s.line
		}
	}
	if s.keys++; s.keys > maxKeys {
		return "", 0, fmt.Errorf("a config may hold at most %d keys", maxKeys)
	}
	return path, depth, nil
}

func (s *scanner) value(node *unstable.Node, path string, depth int) (err error) {
	switch {
	case depth > maxNesting:
		return errNesting
	case node.Kind == unstable.KeyValue:
		if path, depth, err = s.key(node, path, depth); err != nil {
			return err
		}
		return s.value(node.Value(), path, depth)
	case node.Kind == unstable.InlineTable:
		for items := node.Children(); err == nil && items.Next(); {
			err = s.value(items.Node(), path, depth)
		}
	case node.Kind == unstable.Array:
		for items, i := node.Children(), 0; err == nil && items.Next(); i++ {
			if i == maxKeys {
				return fmt.Errorf("a list may hold at most %d items", maxKeys)
			}
			err = s.value(items.Node(), join(path, strconv.Itoa(i)), depth+1)
		}
	}
	return err
}
