package cuda_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Each benchmark's three turns give 90, 10 and 30 million steps a second.
const fakeRltrain = `#!/bin/sh
case $1 in
doctor) echo '"device": "a card"' ;;
config) ;;
bench) echo >>"$2.turns"; echo "\"steps_per_second\": $(echo 9 1 3 | cut -d' ' -f"$(wc -l <"$2.turns")")0000000.5," ;;
*) echo '"eval_return": 500' ;;
esac
`

// The peer learns the first workload only.
const fakePython = `#!/bin/sh
[ "$1" = -c ] && exit
echo '{"steps_per_second": 8000000.5}'
[ ! -e many-agents.turns ]
`

func TestCheckScriptOnAFakeCard(t *testing.T) {
	script, err := os.ReadFile("check.sh")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("this test needs the source tree")
	}
	must(t, err)
	bundle := t.TempDir()
	must(t, os.Mkdir(filepath.Join(bundle, "suites"), 0o700))
	for name, text := range map[string]string{
		"check.sh": strings.Replace(string(script), " suite_seconds=90", " suite_seconds=1", 1),
		"rltrain":  fakeRltrain, "python3": fakePython, "compute-sanitizer": "#!/bin/sh\n", "suites/slow.test": "#!/bin/sh\nexec sleep 600\n",
	} {
		must(t, os.WriteFile(filepath.Join(bundle, name), []byte(text), 0o700))
	}
	t.Setenv("PATH", bundle+":"+os.Getenv("PATH"))
	command := exec.CommandContext(t.Context(), "bash", "-c", "gzip rltrain suites/* && bash check.sh logs")
	command.Dir = bundle
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != 1 {
		t.Errorf("the script ended with %v, want exit status 1", err)
	}
	for _, want := range []string{
		`slow suite +FAILED .* out of time`, `training +passed`, `many-agents +FAILED`,
		`large-agent +missed +30.00M steps/s; the target is 60M`, `large-agent / JAX +met +3.75 times`,
		`many-agents / JAX +- +not measured`, `locomotion +met +30.00M`, `many-cheetahs +met +\d+\.\d\d s; the target is 30 s`,
	} {
		if !regexp.MustCompile(want).Match(output) {
			t.Errorf("nothing matches %q in:\n%s", want, output)
		}
	}
}
