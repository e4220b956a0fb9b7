package catalog

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// reading observes the first price in the file of its option, and under "more" also reads a file that no option names.
const reading = `
file = option("file", "prices.csv")
spare = option("spare", "secret.csv")
prices = column(file, "price")
more = option("more", 0)
if more == 1:
    column("sec" + "ret.csv", "price")
if more == 2:
    column(spare, "price")
max_episode_steps = len(prices)
action_space = Discrete(2)
def reset(s):
    s.hour = 0
def step(s, action):
    return prices[0], False
def observe(s):
    return [s.hour]
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func prices(rows int) string { return "price\n" + strings.Repeat("1\n", rows) }

// folderOf makes a folder with files, by their names.
func folderOf(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	return dir
}

// reads checks how many rows a script finds under some options.
func reads(t *testing.T, s *Script, options map[string]any, rows int) {
	t.Helper()
	if got, err := s.Task(options); err != nil || got.MaxEpisodeSteps != rows {
		t.Errorf("%v: got %+v and %v, want %d rows", options, got, err, rows)
	}
}

func refuses(t *testing.T, s *Script, options map[string]any, mention string) {
	t.Helper()
	if _, err := s.Task(options); err == nil || !strings.Contains(err.Error(), mention) {
		t.Errorf("%v: got %v, want an error that mentions %q", options, err, mention)
	}
}

func file(name string) map[string]any { return map[string]any{"file": name} }

func TestAScriptReadsOnlyUnderItsFolder(t *testing.T) {
	top := folderOf(t, map[string]string{"outside.csv": prices(9), "in/a.star": reading, "in/data/p.csv": prices(2), "in/files.json": prices(1)})
	s := ScriptAt(filepath.Join(top, "in", "a.star"), nil)
	reads(t, s, file("./data//p.csv"), 2)
	digests, _ := s.Digests(file("./data//p.csv"))
	if want := fmt.Sprintf("%x", sha256.Sum256([]byte(prices(2)))); len(digests) != 2 || digests["data/p.csv"] != want {
		t.Errorf("the digests are %v, and that of data/p.csv should be %s", digests, want)
	}
	for name, mention := range map[string]string{
		"../outside.csv": "only under its own folder", "data/../data/p.csv": "only under its own folder",
		filepath.Join(top, "outside.csv"): "only under its own folder", `data\p.csv`: "write / between folders",
		"": "not the name of a file", "a\x1b.csv": "not the name of a file", "data": "it is a folder",
		"lost.csv": "lost.csv", "files.json": "rename it",
	} {
		refuses(t, s, file(name), mention)
	}
}

func TestFilesPastTheLimitsAreRefused(t *testing.T) {
	many := map[string]string{"many.star": fmt.Sprintf("[column('%%d.csv' %% i, 'price') for i in range(%d)]\n", maxDataFiles+1)}
	for i := range maxDataFiles + 1 {
		many[fmt.Sprint(i, ".csv")] = prices(1)
	}
	refuses(t, ScriptAt(filepath.Join(folderOf(t, many), "many.star"), nil), nil, "1000.csv: a script may read at most 1000 files")

	dir := folderOf(t, map[string]string{"a.star": reading, "long.star": strings.Repeat("\n", maxScriptBytes+1), "prices.csv": prices(1), "secret.csv": ""})
	refuses(t, ScriptAt(filepath.Join(dir, "long.star"), nil), nil, "1,048,577 bytes, and a script may hold at most 1.0 MiB")
	// It would fit by itself.
	check(t, os.Truncate(filepath.Join(dir, "secret.csv"), maxDataBytes-1))
	refuses(t, ScriptAt(filepath.Join(dir, "a.star"), nil), map[string]any{"more": int64(1)}, "1.0 GiB in all")
}

func TestAScriptKeepsTheBytesThatItHasRead(t *testing.T) {
	dir := folderOf(t, map[string]string{"a.star": reading, "prices.csv": prices(2)})
	s := ScriptAt(filepath.Join(dir, "a.star"), nil)
	first, err := s.Task(nil)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "prices.csv"), []byte(prices(3)), 0o666))
	reads(t, s, map[string]any{"spare": "other"}, 2)
	reads(t, ScriptAt(filepath.Join(dir, "a.star"), nil), nil, 3)
	if again, _ := s.Task(map[string]any{"file": "prices.csv", "spare": "secret.csv", "more": int64(0)}); again != first {
		t.Error("to spell out the defaults loads the script again")
	}
}

// copyOf makes a run's folder with a copy of reading and its prices.
func copyOf(t *testing.T, origin string) *Copy {
	kept := &Copy{Within: "script", Origin: origin, Digests: map[string]string{}}
	files := map[string]string{}
	for name, content := range map[string]string{"a.star": reading, "prices.csv": prices(2)} {
		files["script/"+name], kept.Digests[name] = content, fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	}
	kept.Top = folderOf(t, files)
	return kept
}

func TestACopyReadsOutsideOnlyWhatTheUserNames(t *testing.T) {
	origin := folderOf(t, map[string]string{"a.star": "edited", "prices.csv": prices(3), "test.csv": prices(4), "secret.csv": prices(5)})
	t.Chdir(folderOf(t, map[string]string{"test.csv": prices(6), "here.csv": prices(7), "secret.csv": prices(8)}))
	s := KeptScript("a.star", copyOf(t, origin))
	reads(t, s, nil, 2)
	reads(t, s, file("test.csv"), 4)
	reads(t, s, file("here.csv"), 7)
	refuses(t, s, file("lost.csv"), "not in the run's copy, beside the original a.star, or in the working folder")

	// The script's text, its default and the run's config are not the user's words.
	refuses(t, s, map[string]any{"more": int64(1)}, "has no secret.csv")
	refuses(t, s, map[string]any{"more": int64(2), "spare": "secret.csv"}, "has no secret.csv")
	refuses(t, KeptScript("a.star", copyOf(t, origin), file("secret.csv")), file("secret.csv"), "has no secret.csv")

	check(t, os.Remove(filepath.Join(origin, "a.star")))
	reads(t, KeptScript("a.star", copyOf(t, origin)), file("test.csv"), 6)
}

func TestLoadsShareTheirData(t *testing.T) {
	source := "prices = column('p.csv', 'price')\nprices[0] += option('raise', 0)\noption('other', 0)\n" +
		"max_episode_steps = int(prices[0])\naction_space = Discrete(2)\ndef reset(s):\n    s.hour = integers(0, 40)\n" +
		"def step(s, action):\n    return prices[s.hour], False\ndef observe(s):\n    return [s.hour]\n"
	s := ScriptAt(filepath.Join(folderOf(t, map[string]string{"a.star": source, "p.csv": prices(40)}), "a.star"), nil)
	reads(t, s, map[string]any{"raise": int64(5)}, 6)
	clear(s.files["p.csv"].Data)                      // to parse it again would now fail
	reads(t, s, map[string]any{"raise": int64(2)}, 3) // and what the first load wrote was its own
	first, _ := s.Task(nil)
	second, err := s.Task(map[string]any{"other": int64(1)})
	if check(t, err); &first.Script.Data[0] != &second.Script.Data[0] {
		t.Error("two tasks each hold the same data")
	}
}
