// Command gen writes package abi's constants and structs as C++, to the file that it is given.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/rltrain/rltrain/backend/cuda/internal/abi"
	"github.com/rltrain/rltrain/backend/cuda/internal/driver"
)

func main() {
	if err := os.WriteFile(os.Args[1], []byte(header()), 0o666); err != nil {
		log.Fatal(err)
	}
}

func header() string {
	w := &writer{declared: map[reflect.Type]bool{}}
	w.WriteString("// Code generated from backend/cuda/internal/abi, which explains each struct. DO NOT EDIT.\n" +
		"#pragma once\n\n#include <stdint.h>\n\nnamespace rl {\n\nusing Pointer = char*;\n\n")
	for _, name := range slices.Sorted(maps.Keys(abi.Constants)) {
		fmt.Fprintf(w, "constexpr int k%s = %d;\n", name, abi.Constants[name])
	}
	for _, value := range abi.Structs {
		w.declare(reflect.TypeOf(value))
	}
	return w.String() + "\n}  // namespace rl\n"
}

type writer struct {
	strings.Builder
	declared map[reflect.Type]bool
}

// declare writes a struct after those that it holds, and returns the type's name in C++.
func (w *writer) declare(t reflect.Type) string {
	if t == reflect.TypeFor[driver.Pointer]() {
		return "Pointer"
	}
	if t.Kind() != reflect.Struct {
		return "int64_t"
	}
	if w.declared[t] {
		return t.Name()
	}
	w.declared[t] = true
	var base, members, previous string
	for field := range t.Fields() {
		element, name := field.Type, memberName(field.Name)
		if element.Kind() == reflect.Array {
			element, name = element.Elem(), fmt.Sprintf("%s[%d]", name, element.Len())
		}
		if !abi.Passed(element) {
			continue
		}
		switch kind := w.declare(element); {
		case field.Anonymous && field.Index[0] == 0: // a base class comes first in memory
			base = " : " + kind
		case kind == previous:
			members = strings.TrimSuffix(members, ";\n") + ", " + name + ";\n"
		default:
			members, previous = members+"  "+kind+" "+name+";\n", kind
		}
	}
	fmt.Fprintf(w, "\nstruct %s%s {\n%s};\nstatic_assert(sizeof(%[1]s) == 8 * %[4]d);\n",
		t.Name(), base, members, len(abi.Append(nil, reflect.New(t).Interface())))
	return t.Name()
}

var capital = regexp.MustCompile(`\B[A-Z]`)

func memberName(field string) string {
	return strings.ToLower(capital.ReplaceAllString(field, "_$0"))
}
