package cuda_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The benchmarks' three turns give 90, 10 and 30 million steps a second, and locomotion's twice that. The CPU gains
// 500 steps a second from each thread. An off-policy seed takes 2,000 alone, and 1,000 among others.
const fakeRltrain = `
case "$*" in
doctor*) printf '"usable_cores": %s,\n"usable": true,\n"device": "a card"\n"capability": "%s"\n' "${CORES:-1}" "${CAPABILITY:-9.0}" ;;
bench*=cpu*)
	threads=$(echo "$*" | sed -E 's/.*--threads=([0-9]+).*/\1/')
	printf '"steps_per_second": %d,\n"share_of_peak": 0.5,\n' $((500 + 500 * threads)) ;;
bench\ sac* | bench\ dqn*) [[ $3 == --seeds=* ]] && echo "\"steps_per_second\": ${3#*=}000," || echo '"steps_per_second": 2000,' ;;
bench*)
	echo >>"../$2.turns"; speeds=(30 90 10) times=1; [[ $2 == locomotion ]] && times=2
	printf '"steps_per_second": %d000000.5,\n' $((times * speeds[$(wc -l <"../$2.turns") % 3]))
	printf '"rollout": 0.25,\n"advantages": 1e-7,\n"update": 0.7,\n"other": 0.05\n' ;;
*) echo '"eval_return": 500' ;;
esac`

// The raw page is laid out as Nsight Compute 2026.1 prints it. A report holds the arguments that made it.
const fakeNcu = `
case "$*" in
--export*) echo "$*" >"$2.ncu-rep" ;;
*raw*) cat <<END
"ID","Kernel Name","Block Size","gpu__time_duration.sum"
"","","","ns"
"0","adam","(256, 1, 1)","1,000"
"1","minibatch","(256, 1, 1)","2000"
"2","minibatch","(256, 1, 1)","4000"
"3","adam","(256, 1, 1)","1000"
END
;;
--import*) cat "$2" ;;
esac`

const passingTests = `printf '\x16=== RUN   TestOne\n\x16--- PASS: TestOne (0.00s)\n'`

// programs maps the names of stand-ins to their scripts. An empty script leaves the program out.
type programs map[string]string

var healthyCard = programs{
	"rltrain": fakeRltrain, "cuda.test": passingTests, "maze.test": passingTests,
	"nvidia-smi": "echo a card and its driver", "ncu": fakeNcu, "compute-sanitizer": passingTests,
	"python3": `echo '{"steps_per_second": 8000000.5, "device": "a card"}'`,
}

// The script gets no other programs, so that the machine's own NVIDIA tools and Python stay out of it.
const checkScriptsTools = "awk bash basename cat cut date dirname env grep gzip head mkdir mktemp mv nproc rm sed " +
	"sha256sum sleep sort tail tar tee timeout tr uname uniq wc"

func readSource(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("this test needs the source tree")
	}
	must(t, err)
	return string(text)
}

// fakeBundle returns a folder that is both the bundle and the PATH of a healthy card's machine, with some changes.
func fakeBundle(t *testing.T, script string, changes programs) string {
	t.Helper()
	bundle := filepath.Join(t.TempDir(), "a $bundle")
	must(t, os.Mkdir(bundle, 0o700))
	for tool := range strings.FieldsSeq(checkScriptsTools) {
		path, err := exec.LookPath(tool)
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(bundle, tool)))
	}
	files := programs{"check.sh": script}
	for name := range strings.FieldsSeq("peer_jax.py large-agent.toml many-agents.toml locomotion.toml many-cheetahs.toml robot-network.toml") {
		files[name] = "#"
	}
	maps.Copy(files, healthyCard)
	maps.Copy(files, changes)
	maps.DeleteFunc(files, func(_, text string) bool { return text == "" })
	var packed bytes.Buffer // tar goes by the contents, so they need no compression
	archive := tar.NewWriter(&packed)
	for name, text := range files {
		data := []byte("#!/usr/bin/env bash\n" + text + "\n")
		if name == "rltrain" || strings.HasSuffix(name, ".test") {
			must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o700, Size: int64(len(data))}))
			_, err := archive.Write(data)
			must(t, err)
		} else {
			must(t, os.WriteFile(filepath.Join(bundle, name), data, 0o700))
		}
	}
	must(t, archive.Close())
	must(t, os.WriteFile(filepath.Join(bundle, "programs.tar.xz"), packed.Bytes(), 0o600))
	return bundle
}

// runCheckScript holds the script to its exit code and its two files. It returns the table and the archive's texts.
func runCheckScript(t *testing.T, bundle string, code int) (table, logs string) {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "the user's: folder")
	own := filepath.Join(folder, "table.txt")
	must(t, errors.Join(os.Mkdir(folder, 0o700), os.WriteFile(own, []byte("mine"), 0o600)))
	command := exec.CommandContext(t.Context(), "bash", "-c", `SCRIPT=$$ exec bash "$@"`, "-", filepath.Join(bundle, "check.sh"), folder)
	command.Env = []string{"PATH=" + bundle, "CUDA_HOME=" + bundle}
	var progress strings.Builder
	command.Stderr = &progress
	printed, err := command.Output()
	if command.ProcessState.ExitCode() != code {
		t.Errorf("the script ended with %v, want exit status %d:\n%s%s", err, code, &progress, printed)
	}

	left, err := filepath.Glob(filepath.Join(folder, "*"))
	must(t, err)
	if len(left) != 3 || !strings.HasSuffix(left[0], ".tar.gz") || readSource(t, left[1]) != string(printed) || readSource(t, own) != "mine" {
		t.Fatalf("the folder has %q, want the archive, the printed table and the user's file", left)
	}
	archive := readSource(t, left[0])
	if len(archive) >= 16<<20 {
		t.Errorf("the archive has %d bytes", len(archive))
	}
	unpack := exec.CommandContext(t.Context(), "tar", "-xzO")
	unpack.Stdin = strings.NewReader(archive)
	texts, err := unpack.Output()
	must(t, err)
	return string(printed), string(texts)
}

func TestCheckScript(t *testing.T) {
	script := readSource(t, "check.sh")
	oneTurn := strings.Replace(script, "most_turns=3", "most_turns=1", 1)
	before := func(first string) string { return first + "\n" + fakeRltrain }
	for name, c := range map[string]struct {
		script     string
		changes    programs
		code       int
		rows, logs []string // patterns in the table, and texts in the archive
		absent     string   // a pattern not in the table
	}{
		"a healthy card": {
			script: script, changes: programs{"rltrain": before("CORES=16")},
			rows: []string{
				`large-agent +passed .* 110M steps/s: missed +30.00M steps/s, the median of 3; rollout 25%, advantages 0%, update 70%, other 5%`,
				`many-agents +passed .* 45M steps/s: missed`, `locomotion +passed .* 50M steps/s: met +60.00M`, `many-cheetahs run +passed .* 15 s: met`,
				`large-agent, JAX +passed .* 3 times JAX: met +3.75 times JAX at 8.00M`, `large-agent kernels +passed .* minibatch 75%, adam 25%`,
				`training, bf16 +passed`, `robot-network +passed .* 10M steps/s: met`, `robot-network, JAX +passed .* 3.75 times JAX`,
				`wide, 1-core .* 1000 steps/s`, `wide, 4-core .* 2.50 times one`, `narrow x64, 16-core .* 8.50 times one`,
				`sac-small +passed .* 2000 steps/s\n`, `sac x16 +passed .* 16000 steps/s, 8.0 times one seed`, `dqn x128 +passed .* 64.0 times one`,
				`maze memcheck +passed`, `cuda racecheck +passed`, `result: passed`,
			},
			logs: []string{"a card and its driver", `"usable": true`, "--clock-control none", "--kernel-name minibatch --launch-skip 1 ", "result: passed"},
		},
		"a card with no bf16": {
			changes: programs{"rltrain": before(`CAPABILITY=7.5; [[ $* == *bf16* || $* == *robot-network* ]] && exit 1`)}, code: 77,
			rows: []string{`training +passed`, `training, bf16 +incomplete .* 7.5 has no bf16`, `robot-network +incomplete`, `robot-network, JAX +incomplete`},
		},
		"no tools": {
			changes: programs{"nvidia-smi": "", "ncu": "", "compute-sanitizer": "", "python3": "", "rltrain": before("CORES=2")}, code: 77,
			rows: []string{
				`machine +incomplete`, `kernels +incomplete .* ncu is not on PATH`, `cuda memcheck +incomplete .* not on PATH`,
				`JAX +incomplete .* no JAX`, `wide, 1-core .*\nwide, 2-core .*\nnarrow`, `result: incomplete`,
			},
		},
		"tools that refuse": {
			changes: programs{
				"compute-sanitizer": `echo '========= Error: Device not supported. Please refer to'; echo '--- FAIL: TestOne'; exit 1`,
				"ncu":               `echo '==ERROR== ERR_NVGPUCTRPERM - The user does not have permission'; exit 1`,
				"python3":           `[[ $1 == -* ]] && exit; echo 'the JAX peer did not learn' >&2; exit 1`,
			},
			code: 77, absent: `times JAX: m`,
			rows: []string{`cuda memcheck +incomplete .* Device not supported`, `kernels +incomplete .* ERR_NVGPUCTRPERM`, `JAX +incomplete .* did not learn`},
		},
		"tools that give out": {
			changes: programs{
				"compute-sanitizer": `[[ $2 == memcheck ]] && exit; ` + passingTests + `; exit 124`, "python3": `[[ $1 == -* ]] || exit 139`,
				"ncu":     fakeNcu + "\n[[ $1 == --import ]] || exit 124",
				"rltrain": before(`[[ $2 == locomotion ]] && exit 124`), "cuda.test": passingTests + "; exit 124",
			},
			code: 77,
			rows: []string{
				`cuda suite +incomplete .* out of time; 1 tests passed`, `locomotion +incomplete`, `locomotion kernels +incomplete .* first 4 launches only`,
				`cuda memcheck +incomplete .* did not start`, `cuda racecheck +incomplete .* out of time`, `JAX +incomplete .* exit status 139`,
			},
		},
		"failures before time-outs": {
			changes: programs{
				"cuda.test": `[[ $1 == -test.v=test2json ]] && printf '\x16--- FAIL: TestOne/part (0.00s)\n'; exit 124`,
				"compute-sanitizer": passingTests + `
					case "$*" in
					*racecheck*) echo '========= Error: Race reported between Write access at chain+0x90' ;;
					*maze*) echo '--- FAIL: TestTwo' ;;
					*) echo '========= Invalid __global__ write of size 4 bytes' ;;
					esac; exit 124`,
			},
			code: 1,
			rows: []string{`cuda suite +FAILED .* TestOne/part`, `cuda memcheck +FAILED .* Invalid`, `racecheck +FAILED .* Race`, `maze memcheck +FAILED .* TestTwo`},
		},
		"a faulty card": {
			changes: programs{
				"rltrain":           before(`case $1 in --backend*) echo '"eval_return": 474.9'; exit ;; doctor | bench) exit 1 ;; esac`),
				"compute-sanitizer": passingTests + "; exit 1", "maze.test": "exit 2",
			},
			code: 1, absent: `JAX +incomplete`,
			rows: []string{`doctor +FAILED`, `cuda suite +passed`, `training +FAILED`, `locomotion +FAILED`, `dqn +FAILED`, `maze suite +FAILED`, `memcheck +FAILED`, `result: FAILED`},
		},
		"no card": {
			changes: programs{"rltrain": before(`[[ $1 == doctor ]] && printf '"usable_cores": 1\n"usable": false,\n"error": "no driver"\n' && exit 1`)},
			code:    1, rows: []string{`doctor +FAILED .* no driver`, `cuda suite +incomplete .* no usable card`, `wide, 1-core +passed .*\nnarrow`},
		},
		"a hang": {
			script:  regexp.MustCompile(`allowed_seconds=\d+`).ReplaceAllString(script, "allowed_seconds=2"),
			changes: programs{"rltrain": "sleep 600"}, code: 77,
			rows: []string{`machine +incomplete`, `doctor +incomplete .* no time was left`, `maze memcheck +incomplete`},
		},
		"SIGTERM": {
			changes: programs{"cuda.test": `echo so far; trap '' TERM; kill -TERM "$SCRIPT"; sleep 600`}, code: 77,
			rows: []string{`doctor +passed`, `cuda suite +incomplete .* stopped by SIGTERM`, `training +incomplete .* not run`}, logs: []string{"so far"},
		},
		"SIGTERM after a failure with a huge log": {
			changes: programs{"cuda.test": `echo '--- FAIL: TestOne'; head -c 17000000 /dev/urandom; echo the end; kill -TERM "$SCRIPT"; sleep 600`},
			code:    1, rows: []string{`cuda suite +FAILED`, `not run: stopped by SIGTERM`}, logs: []string{"TestOne\n", "\n[cut]\n", "the end"},
		},
	} {
		// The bundles are written before any script starts, since a child that inherits an open one keeps it from running.
		bundle := fakeBundle(t, cmp.Or(c.script, oneTurn), c.changes)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			table, logs := runCheckScript(t, bundle, c.code)
			for _, want := range c.rows {
				if !regexp.MustCompile(want).MatchString(table) {
					t.Errorf("nothing matches %q in:\n%s", want, table)
				}
			}
			if c.absent != "" && regexp.MustCompile(c.absent).MatchString(table) {
				t.Errorf("something matches %q in:\n%s", c.absent, table)
			}
			for _, want := range c.logs {
				if !strings.Contains(logs, want) {
					t.Errorf("the archive lacks %q", want)
				}
			}
		})
	}
}

func TestTheDocsHaveTheCheckScriptsTargets(t *testing.T) {
	script, page := readSource(t, "check.sh"), readSource(t, "../../docs/checking-a-card.md")
	number := func(name string) string {
		return regexp.MustCompile(`\b` + name + `\]?=(\d+)`).FindStringSubmatch(script)[1]
	}
	want := []string{
		fmt.Sprintf("`large-agent` | %sM steps/s, and %s times JAX", number("large-agent"), number("times_jax")),
		fmt.Sprintf("`many-agents` | %sM steps/s, and %s times JAX", number("many-agents"), number("times_jax")),
		fmt.Sprintf("`locomotion` | %sM steps/s", number("locomotion")),
		fmt.Sprintf("`robot-network` | %sM steps/s", number("robot-network")),
		fmt.Sprintf("`many-cheetahs` | %s s", number("cheetahs_seconds")),
	}
	_, targets, _ := strings.Cut(page, "## Targets")
	targets, _, _ = strings.Cut(targets, "\n## ")
	var got []string
	for _, row := range regexp.MustCompile("(?m)^\\| (`.*?` \\| .*?) \\|").FindAllStringSubmatch(targets, -1) {
		got = append(got, row[1])
	}
	if !slices.Equal(got, want) {
		t.Errorf("the docs have %q, and the script %q", got, want)
	}
}
