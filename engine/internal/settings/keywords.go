package settings

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/rltrain/rltrain/envs/catalog"
)

// A Gymnasium environment does not declare its options, so they are taken as they are written. So are a script's, until
// it has run.

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// setKeyword takes a key under env.options or eval.options. One with more words than a keyword's name sets a key within its table.
func (d *draft) setKeyword(e entry) error {
	words := strings.Split(strings.TrimPrefix(e.key, optionsOf(e.key)+"."), ".")
	switch {
	case !bareKey.MatchString(words[0]):
		return e.fault("a keyword's name has only the letters A to Z, digits and _")
	case words[0] == "max_episode_steps" && !catalog.IsScript(d.Env.ID):
		return e.fault("use %s", limitKey)
	}
	value, err := plain(e.value, 0)
	if err != nil {
		return e.fault("%v", err)
	}
	table := d.Env.Options
	if within(e.key, evalOptionsTable) {
		table = d.Eval.Options
	}
	for _, word := range words[:len(words)-1] {
		inner, isTable := table[word].(map[string]any)
		if !isTable {
			inner = map[string]any{}
			table[word] = inner
		}
		table = inner
	}
	table[words[len(words)-1]] = value
	return nil
}

// plain copies a value into the types that host.Recipe allows.
func plain(value any, depth int) (_ any, err error) {
	if depth > maxNesting {
		return nil, errNesting
	}
	if text, ok := value.(bare); ok {
		if value, err = unquoted(text); err != nil {
			return nil, err
		}
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Bool:
		return v.Bool(), nil
	case v.CanInt():
		return v.Int(), nil
	case v.CanFloat() && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return nil, mustBe("finite (for no limit, use a large number such as 1e30)", value)
	case v.CanFloat():
		return v.Float(), nil
	case v.Kind() == reflect.String && utf8.ValidString(v.String()):
		return v.String(), nil
	}
	if list, ok := asList(value); ok {
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = plain(list[i], depth+1)
		}
		return list, err
	}
	table, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("must be a number, true or false, UTF-8 text in quotes, a list or a table, not %s", shown(value))
	}
	table = maps.Clone(table)
	for name, item := range table {
		if table[name], err = plain(item, depth+1); err != nil {
			return nil, err
		}
	}
	return table, nil
}

// unquoted reads a flag's value that is not TOML. What is written as Python would write it must not pass for text.
func unquoted(text bare) (any, error) {
	if flag, err := parseBool(text); err == nil {
		return flag, nil
	}
	if x, ok := asFloat(text); ok && strings.ContainsAny(string(text), ".eE") {
		return x, nil
	}
	if text == "None" || strings.IndexAny(string(text), "([{") == 0 {
		return nil, errors.New("is not valid TOML" + foreignSyntax(string(text)) + "; if it is meant as text, put it in quotes")
	}
	return string(text), nil
}
