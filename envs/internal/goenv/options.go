package goenv

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"unicode/utf8"
)

var keyPattern = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// Options converts between the keys of [env.options] and the fields of a user's struct.
type Options[O any] struct {
	defaults O
	fields   map[string]int // by key
}

// NewOptions refuses a struct that a config could not hold.
func NewOptions[O any](defaults O) (*Options[O], error) {
	kind := reflect.TypeFor[O]()
	if kind.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the options must be a struct, not %v", kind)
	}
	o := &Options[O]{defaults: defaults, fields: map[string]int{}}
	for i := range kind.NumField() {
		field := kind.Field(i)
		key := field.Tag.Get("toml")
		if !field.IsExported() {
			if key != "" {
				return nil, fmt.Errorf("the option %s must be exported", field.Name)
			}
			continue
		}
		if _, taken := o.fields[key]; taken || !keyPattern.MatchString(key) {
			return nil, fmt.Errorf("the option %s needs a toml tag of its own, of lower-case words joined by underscores", field.Name)
		}
		switch value := plain(reflect.ValueOf(defaults).Field(i)).(type) {
		case nil:
			return nil, fmt.Errorf("the option %s is a %v; use bool, int, int64, float64 or string", field.Name, field.Type)
		case float64:
			if math.IsNaN(value) || math.IsInf(value, 0) {
				return nil, fmt.Errorf("the default of the option %s is not finite", field.Name)
			}
		case string:
			if !utf8.ValidString(value) {
				return nil, fmt.Errorf("the default of the option %s is not UTF-8", field.Name)
			}
		}
		o.fields[key] = i
	}
	return o, nil
}

// plain is a field's value as a config holds it, or nil if none can.
func plain(field reflect.Value) any {
	switch field.Kind() {
	case reflect.Bool:
		return field.Bool()
	case reflect.Int, reflect.Int64:
		return field.Int()
	case reflect.Float64:
		return field.Float()
	case reflect.String:
		return field.String()
	}
	return nil
}

// Defaults lists every key with its default.
func (o *Options[O]) Defaults() map[string]any {
	all := map[string]any{}
	for key, i := range o.fields {
		all[key] = plain(reflect.ValueOf(o.defaults).Field(i))
	}
	return all
}

// With lays the given keys over the defaults.
func (o *Options[O]) With(given map[string]any) (O, error) {
	options := o.defaults
	for _, key := range slices.Sorted(maps.Keys(given)) {
		i, known := o.fields[key]
		if !known {
			return options, fmt.Errorf("env.options.%s: unknown key", key)
		}
		field, value := reflect.ValueOf(&options).Elem().Field(i), given[key]
		if whole, ok := value.(int64); ok && field.CanFloat() {
			value = float64(whole)
		}
		if reflect.TypeOf(value) != reflect.TypeOf(plain(field)) {
			return options, fmt.Errorf("env.options.%s: must be of the type %v, not %#v", key, field.Kind(), value)
		}
		field.Set(reflect.ValueOf(value).Convert(field.Type()))
	}
	return options, nil
}
