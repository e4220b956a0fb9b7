package settings

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// field reads and writes one setting. Values are as TOML decodes them, or bare.
type field struct {
	get func() any
	set func(any) error
}

// bare is text from the command line that is not TOML. It may still be a number, such as .5, or Python's True.
type bare string

func newField[T any](target *T, parse func(any) (T, error)) field {
	return field{
		get: func() any { return *target },
		set: func(value any) error {
			parsed, err := parse(value)
			if err == nil {
				*target = parsed
			}
			return err
		},
	}
}

func integer[T int | int64](target *T, low, high int64) field {
	return newField(target, func(value any) (T, error) {
		n, err := parseInteger(value, low, high)
		return T(n), err
	})
}

func number(target *float64, low, high float64) field {
	return newField(target, func(value any) (float64, error) { return parseNumber(value, low, high) })
}

func positive(target *float64) field {
	return newField(target, func(value any) (float64, error) {
		if x, ok := asFloat(value); ok && (x <= 0 || math.IsInf(x, 1)) {
			return 0, mustBe("finite and above 0 (for no limit, use a large number such as 1e9)", value)
		}
		return parseNumber(value, -unbounded, unbounded)
	})
}

// optional is a setting that may be unset, which is written as the given word.
func optional[T any](target **T, unset string, parse func(any) (T, error)) field {
	f := newField(target, func(value any) (*T, error) {
		if text, _ := asText(value); fold(text) == unset {
			return nil, nil
		}
		parsed, err := parse(value)
		if err != nil {
			if strings.Contains(err.Error(), `write "`+unset) { // it has been named
				return nil, err
			}
			return nil, fmt.Errorf("%w (%q unsets it)", err, unset)
		}
		return &parsed, nil
	})
	f.get = func() any {
		if *target == nil {
			return unset
		}
		return **target
	}
	return f
}

func boolean(target *bool) field { return newField(target, parseBool) }

func choice(target *string, choices ...string) field {
	return newField(target, func(value any) (string, error) { return parseChoice(value, choices) })
}

func duration(target *time.Duration) field {
	return newField(target, func(value any) (time.Duration, error) {
		d, ok := value.(time.Duration)
		if text, isText := asText(value); isText {
			parsed, err := time.ParseDuration(text)
			d, ok = parsed, err == nil
		}
		if !ok || d < 0 {
			return 0, mustBe(`a duration with its unit, such as "60s" or "1h30m"`, value)
		}
		return d, nil
	})
}

func widths(target *[]int) field {
	return newField(target, func(value any) ([]int, error) {
		list, ok := asList(value)
		if !ok || len(list) > maxDepth {
			return nil, mustBe(fmt.Sprintf("a list of at most %d widths, such as [64, 64]", maxDepth), value)
		}
		widths := make([]int, len(list))
		for i, item := range list {
			width, err := parseInteger(item, 1, maxWidth)
			if err != nil {
				return nil, fmt.Errorf("each width %w", err)
			}
			widths[i] = int(width)
		}
		return widths, nil
	})
}

func interval(target *[2]float64) field {
	return newField(target, func(value any) ([2]float64, error) {
		if list, _ := asList(value); len(list) == 2 {
			from, fromErr := parseNumber(list[0], 0, 1)
			to, toErr := parseNumber(list[1], 0, 1)
			if fromErr == nil && toErr == nil && from < to {
				return [2]float64{from, to}, nil
			}
		}
		return [2]float64{}, mustBe("two rising fractions of the run, such as [0.25, 0.75]", value)
	})
}

// mapped is a key of a map.
func mapped(values map[string]any, name string, parse func(any) (any, error)) field {
	return field{
		get: func() any { return values[name] },
		set: func(value any) error {
			parsed, err := parse(value)
			if err == nil {
				values[name] = parsed
			}
			return err
		},
	}
}

// parseLike takes a value of the model's type. The bounds are for a number.
func parseLike(model, value any, low, high float64) (any, error) {
	switch model.(type) {
	case bool:
		return parseBool(value)
	case int64:
		return parseInteger(value, int64(max(low, math.MinInt32)), int64(min(high, math.MaxInt32)))
	}
	return parseNumber(value, low, high)
}

func parseInteger(value any, low, high int64) (int64, error) {
	if text, ok := value.(bare); ok {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			value = n
		}
	}
	n, ok := value.(int64)
	// From 2^53 on, a float may not be the whole number that was written.
	if x, isNumber := asFloat(value); !ok && isNumber && x == math.Trunc(x) && math.Abs(x) < 1<<53 {
		n, ok = int64(x), true
	}
	if !ok || n < low || n > high {
		return 0, mustBe(fmt.Sprintf("a whole number from %d to %d", low, high), value)
	}
	return n, nil
}

func parseNumber(value any, low, high float64) (float64, error) {
	const smallestNormal = 0x1p-126
	x, ok := asFloat(value)
	switch {
	case !ok:
		return 0, mustBe("a number", value)
	case math.IsNaN(x) || math.IsInf(x, 0):
		return 0, mustBe("a finite number", value)
	case x < low && high == unbounded && low != -unbounded:
		return 0, mustBe(fmt.Sprintf("at least %v", low), value)
	case (x < low || x > high) && high != unbounded:
		return 0, mustBe(fmt.Sprintf("from %v to %v", low, high), value)
	case math.Abs(x) > math.MaxFloat32:
		return 0, fmt.Errorf("%v is too large for the 32-bit floats that training uses", x)
	case x == 0:
		return 0, nil // never -0, which would print as another setting
	case math.Abs(x) < smallestNormal:
		return 0, fmt.Errorf("%v would vanish in the 32-bit floats that training uses", x)
	}
	return x, nil
}

func parseBool(value any) (bool, error) {
	if text, ok := value.(bare); ok && (fold(string(text)) == "true" || fold(string(text)) == "false") {
		return fold(string(text)) == "true", nil
	}
	b, ok := value.(bool)
	if !ok {
		return false, mustBe("true or false", value)
	}
	return b, nil
}

// parseString keeps the spaces around text.
func parseString(value any) (string, error) {
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.String || !utf8.ValidString(v.String()) {
		return "", mustBe(`UTF-8 text in quotes (")`, value)
	}
	return v.String(), nil
}

func parseChoice(value any, choices []string) (string, error) {
	text, _ := asText(value)
	for _, c := range choices {
		if fold(c) == fold(text) {
			return c, nil
		}
	}
	problem := fmt.Sprintf("must be one of %s, not %s", strings.Join(choices, ", "), shown(value))
	// The names of algorithms are so short that another's looks like a slip.
	if guess, near := nearest(text, choices); near && !slices.Contains(strings.Fields(knownAlgorithms), fold(text)) {
		problem += fmt.Sprintf("; did you mean %q?", guess)
	}
	return "", errors.New(problem)
}

func mustBe(wanted string, value any) error {
	problem := fmt.Sprintf("must be %s, not %s", wanted, shown(value))
	if text, ok := asText(value); ok {
		_, quoted := value.(string)
		if _, isText := decodeValue(text).(bare); quoted && !isText && !strings.Contains(wanted, `"`) {
			problem += "; leave out the quotes"
		} else {
			problem += foreignSyntax(text)
		}
	} else {
		problem += foreignSyntax(shown(value))
	}
	return errors.New(problem)
}

// fold is the form in which choices are compared.
func fold(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
}

func asText(value any) (string, bool) {
	if v := reflect.ValueOf(value); v.Kind() == reflect.String {
		return strings.TrimSpace(v.String()), true
	}
	return "", false
}

func asFloat(value any) (float64, bool) {
	if text, ok := value.(bare); ok {
		x, err := strconv.ParseFloat(string(text), 64)
		return x, err == nil || errors.Is(err, strconv.ErrRange)
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return float64(v.Int()), true
	case v.CanFloat():
		return v.Float(), true
	}
	return 0, false
}

func asList(value any) ([]any, bool) {
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.Slice && v.Kind() != reflect.Array {
		return nil, false
	}
	list := make([]any, v.Len())
	for i := range list {
		list[i] = v.Index(i).Interface()
	}
	return list, true
}
