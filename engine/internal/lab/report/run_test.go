package report

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestALiveRunsReport(t *testing.T) {
	dir := makeRun(t, ppoArm("", "", trustKeys[1:]...), "running")
	write(t, filepath.Join(dir, "metrics.jsonl"), read(t, dir, "metrics.jsonl")+`{"seed":1,"iterat`)
	if err := WriteRun(t.Context(), dir, false); err != nil {
		t.Fatal(err)
	}
	if got := list(t, dir); !slices.Equal(got, []string{"config.toml", "metrics.jsonl", "report.html", "summary.json"}) {
		t.Error(got)
	}
	page := read(t, dir, htmlFile)
	mustHaveInOrder(t, page, "PPO on CartPole-v1", "nobody-registered", "has not finished", "-2.00", "Learning curves", ">VPES<", ">Approximate KL<", "config.toml")
	if strings.Contains(page, ".pdf") || strings.Contains(page, "seconds") {
		t.Error("the page has a link to no file, or a time")
	}

	if err := WriteRun(t.Context(), dir, true); err != nil {
		t.Fatal(err)
	}
	if rows := readCSV(t, dir, resultsCSV); len(rows) != 3 || rows[2]["seed"] != "3" || rows[2]["eval_return"] != "-3" || rows[2]["train_return"] != "" {
		t.Error(rows)
	}
	mustHaveInOrder(t, read(t, dir, markdownFile), "(figures/trust.pdf)")
	mustHaveInOrder(t, read(t, dir, figuresFolder, "trust.pdf"), "%PDF")
}

func TestAReportReadsAConfigThatAnEditorSavedAgain(t *testing.T) {
	for _, saved := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		dir := makeRun(t, ppoArm("", ""), "finished")
		text, _ := saved.NewEncoder().String("init_from = 'earlier'\r\n" + read(t, dir, "config.toml"))
		write(t, filepath.Join(dir, "config.toml"), text)
		r, err := readRecord(dir)
		if err != nil || r.config.Algorithm != "ppo" || ownSettings(dir)["init_from"] != "earlier" {
			t.Errorf("%v: %+v, %v, %v", saved, r, ownSettings(dir), err)
		}
	}
}

func TestOnlyTheFullReportReadsEverySeed(t *testing.T) {
	a := ppoArm("", "")
	a.seeds, a.iterations = seedsPerPass+1, 1
	dir := makeRun(t, a, "finished")
	for _, everything := range []bool{false, true} {
		if err := WriteRun(t.Context(), dir, everything); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(read(t, dir, htmlFile), "of the first 128 seeds") == everything {
			t.Errorf("with everything %v, the page is wrong about its seeds", everything)
		}
	}
	if row := readCSV(t, dir, curvesCSV)[0]; row["n"] != strconv.Itoa(a.seeds) {
		t.Error(row)
	}
}

func TestARunsReportWithholdsWhatItsMessagesGiveAway(t *testing.T) {
	a := ppoArm("", "")
	a.Env = "gym:own:E-v0"
	dir := makeRun(t, a, "finished")
	write(t, filepath.Join(dir, "config.toml"), "[env.options]\nhost = \"MARK-host\"\n")
	write(t, filepath.Join(dir, "summary.json"), `{"format_version":1,"status":"failed","env":"gym:own:E-v0","seeds":[
		{"seed":1,"status":"failed","error":"MARK-host lacks C:\\MARK\\a b.csv\n  connect(MARK)"},
		{"seed":2,"status":"finished","eval_note":"an episode did not end; see ~/MARK"}]}`)
	write(t, filepath.Join(dir, "metrics.jsonl"), "damaged\n")
	if err := WriteRun(t.Context(), dir, true); err != nil {
		t.Fatal(err)
	}
	mustHaveInOrder(t, read(t, dir, htmlFile), "seed 1: &lt;withheld&gt; lacks", "seed 2: an episode did not end", "metrics.jsonl, line 1", "host = &lt;withheld&gt;")
	for _, file := range []string{htmlFile, markdownFile, resultsCSV} {
		if text := read(t, dir, file); strings.Contains(text, "MARK") || strings.Contains(text, filepath.Base(filepath.Dir(dir))) {
			t.Errorf("%s gives something away:\n%s", file, text)
		}
	}
}
