package main

import (
	"bytes"
	"testing"
	"testing/fstest"
)

func TestGatherTakesEveryNoticeAndRefusesAModuleWithout(t *testing.T) {
	module := fstest.MapFS{"license.go": {}, "testdata/LICENSE": {}}
	var text bytes.Buffer
	if gather(&text, "m@v1", module, true) == nil {
		t.Errorf("a module without a licence gave %q", &text)
	}
	module["License.txt"], module["LICENSE-SIL"] = &fstest.MapFile{Data: []byte("code\n")}, &fstest.MapFile{Data: []byte("font")}
	module["others/Sun-LICENSE"] = &fstest.MapFile{Data: []byte("sine")}
	const want = "\n==== m@v1: LICENSE-SIL\n\nfont\n\n==== m@v1: License.txt\n\ncode\n\n==== m@v1: others/Sun-LICENSE\n\nsine\n"
	if err := gather(&text, "m@v1", module, true); err != nil || text.String() != want {
		t.Errorf("%q, %v", &text, err)
	}
}
