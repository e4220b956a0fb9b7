package regulate

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
)

var (
	constructors = map[string]func(*Settings) Regulator{}
	kindName     = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
	keyName      = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
)

// Register makes a kind of regulator available to configs. Call it from an init function. The constructor must read
// the same keys from its Settings every time. Register panics on what could not be saved and read back: a
// kind that is taken or is not lower-case words joined by hyphens, a key that is not lower-case words joined by
// underscores, a default that its own key would refuse, or variables that lack a value or a name of their own.
func Register(kind string, constructor func(*Settings) Regulator) {
	if !kindName.MatchString(kind) || kind == "none" || constructors[kind] != nil {
		panic(fmt.Sprintf("regulate: the kind %q is taken, or is not lower-case words joined by hyphens", kind))
	}
	if err := checkDeclarations(kind, constructor); err != nil {
		panic(fmt.Sprintf("regulate: cannot register %s: %v", kind, err))
	}
	constructors[kind] = constructor
}

func checkDeclarations(kind string, constructor func(*Settings) Regulator) error {
	defaults := defaultsOf(kind, constructor)
	for key := range defaults {
		if !keyName.MatchString(key) || key == "kind" {
			return fmt.Errorf("%q cannot be a key", key)
		}
	}
	regulator, err := build(kind, constructor, defaults)
	if err != nil {
		return err
	}
	named := map[string]bool{}
	for _, variable := range regulator.Variables() {
		if variable.Name == "" || named[variable.Name] || variable.Value == nil {
			return fmt.Errorf("the variable %q needs a value and a name of its own", variable.Name)
		}
		named[variable.Name] = true
	}
	return nil
}

// Kinds lists the registered kinds in alphabetical order.
func Kinds() []string { return slices.Sorted(maps.Keys(constructors)) }

// Defaults returns every key of a kind with its default, a float64 or an int64. It returns nil for an unknown kind.
func Defaults(kind string) map[string]any {
	constructor := constructors[kind]
	if constructor == nil {
		return nil
	}
	return defaultsOf(kind, constructor)
}

func defaultsOf(kind string, constructor func(*Settings) Regulator) map[string]any {
	s := Settings{kind: kind, defaults: map[string]any{}}
	constructor(&s)
	return s.defaults
}

// New returns a regulator in its initial state. Keys that settings leaves out take their defaults. A key or a value
// that the kind does not accept gives a [*SettingError].
func New(kind string, settings map[string]any) (Regulator, error) {
	constructor := constructors[kind]
	if constructor == nil {
		return nil, fmt.Errorf("unknown regulator %q: the kinds are %s", kind, strings.Join(Kinds(), ", "))
	}
	return build(kind, constructor, settings)
}

func build(kind string, constructor func(*Settings) Regulator, settings map[string]any) (Regulator, error) {
	s := Settings{kind: kind, given: settings, defaults: map[string]any{}}
	regulator := constructor(&s)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if _, known := s.defaults[key]; !known {
			s.Refuse(key, "unknown key")
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	return regulator, nil
}

// SettingError is a setting that a regulator refuses.
type SettingError struct {
	Kind, Key, Problem string
}

func (e *SettingError) Error() string {
	return fmt.Sprintf("regulator.%s.%s: %s", e.Kind, e.Key, e.Problem)
}

// Settings hands a constructor the keys of its [[regulator]] table. Reading a key declares it. A bad value reads as
// the default and makes [New] fail, so constructors handle no errors.
type Settings struct {
	kind            string
	given, defaults map[string]any
	err             *SettingError
}

// Number reads a key whose value is finite and lies in [low, high].
func (s *Settings) Number(key string, fallback, low, high float64) float64 {
	s.defaults[key] = fallback
	return s.read(key, fallback, low, high)
}

// Integer reads a key whose value is whole and lies in [low, high].
func (s *Settings) Integer(key string, fallback, low, high int) int {
	s.defaults[key] = int64(fallback)
	value := s.read(key, float64(fallback), float64(low), float64(high))
	if value != math.Trunc(value) {
		s.Refuse(key, fmt.Sprintf("must be a whole number, not %v", value))
		return fallback
	}
	return int(value)
}

// Refuse makes [New] fail, for a rule that spans keys. The first refusal is the one reported.
func (s *Settings) Refuse(key, problem string) {
	if s.err == nil {
		s.err = &SettingError{Kind: s.kind, Key: key, Problem: problem}
	}
}

// requireOrder refuses a min_NAME above its max_NAME.
func (s *Settings) requireOrder(name string, low, high float64) {
	if low > high {
		s.Refuse("min_"+name, fmt.Sprintf("%v is above max_%s, %v", low, name, high))
	}
}

func (s *Settings) read(key string, fallback, low, high float64) float64 {
	given, ok := s.given[key]
	if !ok {
		return fallback
	}
	value := math.NaN()
	switch given := given.(type) {
	case float64:
		value = given
	case int64:
		value = float64(given)
	case int:
		value = float64(given)
	}
	if known(value) && value >= low && value <= high {
		return value
	}
	s.Refuse(key, fmt.Sprintf("must be a number from %v to %v, not %#v", low, high, given))
	return fallback
}

// known is whether a signal can be acted on. One from a skipped update is NaN.
func known(signal float64) bool { return !math.IsNaN(signal) && !math.IsInf(signal, 0) }

func clamp(x, low, high float64) float64 { return min(max(x, low), high) }
