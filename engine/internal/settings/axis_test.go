package settings

import (
	"slices"
	"testing"
)

func TestAnAxisIsSplitAtItsOwnCommas(t *testing.T) {
	for text, want := range map[string][]string{
		" g = 1, 2.5 ,3":            {"1", "2.5", "3"},
		"g=[1, [2, 3]],[]":          {"[1, [2, 3]]", "[]"},
		`g={a = 1, b = "},"},{a=2}`: {`{a = 1, b = "},"}`, "{a=2}"},
		`g="a,\",b", 'c,\',d=e`:     {`"a,\",b"`, `'c,\'`, "d=e"},
		"g=it's,b),(1, 2)":          {"it's", "b)", "(1, 2)"},
		"g=1,":                      {"1", ""},
		"g":                         nil,
		"=1":                        nil,
		"g=[1,2":                    nil,
		`g="a\`:                     nil,
	} {
		axis, err := ParseAxis(text)
		if (err != nil) != (want == nil) || err == nil && (axis.Key != "g" || !slices.Equal(axis.Values, want)) {
			t.Errorf("%s gives %q, %v", text, axis, err)
		}
	}
}
