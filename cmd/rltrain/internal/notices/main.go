// Notices prints the licences of Go and of every module in a build, to be shipped with it. It reads the output of
// "go list -deps -json=Module", run with the build's own platform, tags and packages.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

const preface = `rltrain holds the software and the font below, under these notices. "go mod download" fetches a module's source by
its path and version.

On Linux, rltrain also needs the system's glibc, so it does not start on Alpine or in an empty image.
`

var noticeName = regexp.MustCompile(`(?i)^(.*[-_.])?((un)?licen[cs]e|copying|copyright|notice|patents)([-_]\w+)*(\.md|\.txt|\.rst)?$`)

func main() {
	log.SetFlags(0)
	text, err := notices(os.Stdin)
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	if err != nil {
		log.Fatal("notices: ", err)
	}
}

func notices(listing io.Reader) ([]byte, error) {
	folders := map[string]string{}
	for packages := json.NewDecoder(listing); packages.More(); {
		var p struct {
			Module struct{ Path, Version, Dir string }
		}
		if err := packages.Decode(&p); err != nil {
			return nil, err
		}
		if m := p.Module; m.Version != "" { // neither Go's library nor rltrain has one
			folders[m.Path+"@"+m.Version] = m.Dir
		}
	}
	if len(folders) == 0 {
		return nil, errors.New("the listing has no modules")
	}
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, err
	}
	text := bytes.NewBufferString(preface)
	// The rest of Go's tree is its tools, and what its library vendors has the same licence.
	err = gather(text, runtime.Version(), os.DirFS(strings.TrimSpace(string(root))), false)
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		err = errors.Join(err, gather(text, name, os.DirFS(folders[name]), true))
	}
	return text.Bytes(), err
}

// gather refuses a module without a licence, which could not be shipped.
func gather(text *bytes.Buffer, name string, source fs.FS, deep bool) error {
	before := text.Len()
	err := fs.WalkDir(source, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != "." && (!deep || entry.Name() == "testdata"):
			return fs.SkipDir
		case entry.IsDir() || !noticeName.MatchString(path.Base(file)):
			return nil
		}
		notice, err := fs.ReadFile(source, file)
		fmt.Fprintf(text, "\n==== %s: %s\n\n%s\n", name, file, bytes.TrimRight(notice, "\r\n"))
		return err
	})
	if err == nil && text.Len() == before {
		return fmt.Errorf("%s has no licence file", name)
	}
	return err
}
