package settings

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rltrain/rltrain/envs/task"
	"github.com/rltrain/rltrain/internal/usertext"
)

// optionField is a key of [env.options] or [eval.options], whose values it is given.
func (d *draft) optionField(values map[string]any, option task.Option) field {
	parse := func(value any) (any, error) {
		switch option.Default.(type) {
		case string:
			if option.Choices == nil {
				return parseString(value)
			}
			return parseChoice(value, option.Choices)
		case []string:
			return parseRows(value, d.folder, option.ParseRows)
		}
		return parseLike(option.Default, value, option.Min, option.Max)
	}
	return mapped(values, option.Name, parse)
}

// parseRows takes a list of rows, a text of several lines, or the name of a file. It keeps the rows themselves, so that
// a run does not depend on the file.
func parseRows(value any, folder string, parse func(text string) ([]string, error)) ([]string, error) {
	wrong := mustBe("the name of a file, or a list of rows in quotes", value)
	if list, ok := asList(value); ok {
		rows := make([]string, len(list))
		for i, item := range list {
			if rows[i], ok = item.(string); !ok {
				return nil, wrong
			}
		}
		if len(rows) == 0 {
			return rows, nil
		}
		return parse(strings.Join(rows, "\n"))
	}
	path, _ := asText(value)
	switch {
	case path == "":
		return nil, wrong
	case strings.Contains(path, "\n"):
		return parse(fmt.Sprint(value))
	case !filepath.IsAbs(path):
		path = filepath.Join(folder, path)
	}

	data, err := readLimited(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", Printable(path), errors.Unwrap(err))
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: the file may hold at most 1 MiB", Printable(path))
	}
	text, err := usertext.Decode(data)
	rows, parseErr := parse(string(text))
	if err := cmp.Or(err, parseErr); err != nil {
		return nil, fmt.Errorf("%s: %w", Printable(path), err)
	}
	return rows, nil
}

// finishOptions applies the rules that span options, and returns the task as they shape it.
func (d *draft) finishOptions(t *task.Task) (*task.Task, error) {
	t, err := t.With(d.Env.Options)
	if refused, ok := errors.AsType[*task.OptionError](err); ok {
		name := join(optionsTable, refused.Name)
		return nil, &Error{Where: d.origins[name].where, Key: name, Problem: refused.Problem}
	} else if err != nil {
		return nil, &Error{Problem: err.Error()}
	}
	if t.FewestSteps() > d.Env.MaxEpisodeSteps {
		d.warnings = append(d.warnings, &Error{Key: limitKey, Problem: fmt.Sprintf(
			"no episode can succeed in %d steps: the shortest path takes %d", d.Env.MaxEpisodeSteps, t.FewestSteps())})
	}
	return t, nil
}
