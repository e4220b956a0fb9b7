package private

import (
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
	"github.com/rltrain/rltrain/envs/builtin"
)

const configNote = "# Paths, credentials and the text of options are withheld. Fill them in to train with this config.\n"

// Run is what a run's report may show.
type Run struct {
	// Config has no comments, and a Mark for each value that is withheld.
	Config string

	builtIn bool // its options' texts are rltrain's own choices
	known   known
	secrets known // those of them that would be withheld anywhere
}

// OfRun takes a run's environment, and its config.toml, which must be valid TOML.
func OfRun(env, config string) *Run {
	r := &Run{}
	_, r.builtIn = builtin.Lookup(env)
	var p unstable.Parser
	p.Reset([]byte(config))
	var table string
	for p.NextExpression() {
		e := p.Expression()
		if e.Kind == unstable.KeyValue {
			r.Config += r.pair(&p, table, e) + "\n"
			continue
		}
		key, shown := keyOf(&p, e)
		if table = key + "."; e.Kind == unstable.ArrayTable {
			shown = "[" + shown + "]"
		}
		r.Config += "\n[" + shown + "]\n"
	}
	if strings.Contains(r.Config, Mark) {
		r.Config = configNote + r.Config
	}
	return r
}

// Message is the first line of an error. A traceback would follow it, with the user's source.
func (r *Run) Message(text string) string {
	text, _, _ = strings.Cut(r.known.replace(text, unnumbered), "\n")
	return prose(text, unnumbered)
}

// keyOf gives a key with dots, and as it is shown. A table may have paths for its keys.
func keyOf(p *unstable.Parser, node *unstable.Node) (key, shown string) {
	for parts := node.Key(); parts.Next(); {
		name, written := string(parts.Node().Data), string(p.Raw(parts.Node().Raw))
		if secretName(name) {
			written = Mark
		}
		key, shown = key+"."+name, shown+"."+written
	}
	return key[1:], shown[1:]
}

func (r *Run) pair(p *unstable.Parser, table string, node *unstable.Node) string {
	key, shown := keyOf(p, node)
	return shown + " = " + r.value(p, table+key, node.Value())
}

func (r *Run) value(p *unstable.Parser, key string, node *unstable.Node) string {
	var items []string
	for children := node.Children(); children.Next(); {
		if node.Kind == unstable.InlineTable {
			items = append(items, r.pair(p, key+".", children.Node()))
		} else {
			items = append(items, r.value(p, key, children.Node()))
		}
	}
	var value any = node.Data // a number or a date
	switch node.Kind {
	case unstable.InlineTable:
		return "{" + strings.Join(items, ", ") + "}"
	case unstable.Array:
		if r.builtIn && len(items) > 0 && node.Child().Kind == unstable.String { // a maze's picture
			return "[\n  " + strings.Join(items, ",\n  ") + ",\n]"
		}
		return "[" + strings.Join(items, ", ") + "]"
	case unstable.Bool:
		return string(node.Data)
	case unstable.String:
		value = string(node.Data)
	}
	if secret(key, value) {
		r.secrets.add(string(node.Data))
	}
	if name := string(node.Data); key == results.MetricKey && logged(name, r.secrets, unnumbered) != name {
		return Mark
	}
	if secret(key, value) || node.Kind == unstable.String && len(node.Data) > 0 && optionKey.MatchString(key) && !r.builtIn {
		r.known.add(string(node.Data))
		return Mark
	}
	return string(p.Raw(node.Raw))
}
