package study

import (
	"os"
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine/internal/settings"
)

// sampleAs places the sample study's file, edited, over a copy of its folder. The arm that has trained there has a gamma of
// 0.9, as if the default had changed since.
func sampleAs(t *testing.T, dir string, edits ...string) (s *Study, warnings string, err error) {
	t.Helper()
	if !Exists(dir) {
		if err := os.CopyFS(dir, os.DirFS("testdata/study-v1")); err != nil {
			t.Fatal(err)
		}
	}
	text := strings.NewReplacer(edits...).Replace(string(must(os.ReadFile("testdata/study-v1.toml"))))
	file := must(settings.ResolveStudy(&settings.File{Name: "study.toml", Data: []byte(text)}, nil, nil, nil, nil, nil))
	s, err = place(t.Context(), file, Request{Dir: dir, Warn: func(message string) { warnings += message }})
	return s, warnings, err
}

func TestNewArmsAndCellsTakeTheDefaultsOfThoseThatHaveTrained(t *testing.T) {
	s, warnings, err := sampleAs(t, t.TempDir(), "[1e-3]", "[1e-3, 1e-4]", "steps = 32", "steps = 64", "[grid]", `[[arm]]
		name = "own"
		ppo.gamma = 0.5
		[[arm]]
		name = "elsewhere"
		baseline = "elsewhere"
		env.id = "Acrobot-v1"
		[grid]`)
	if err != nil {
		t.Fatal(err)
	}
	var gammas, rewardGammas []float64
	for _, arm := range s.Arms {
		gammas, rewardGammas = append(gammas, arm.config.PPO.Gamma), append(rewardGammas, arm.config.Env.RewardGamma)
		equal(t, "the steps", arm.Steps, 64)
	}
	equal(t, "ppo.gamma", gammas, []float64{0.9, 0.9, 0.5, 0.99, 0.9, 0.9, 0.5, 0.99})
	equal(t, "a key that the sample lacks", rewardGammas[:4], []float64{0, 0, 0, 0.99})
	if !strings.Contains(warnings, "ppo.gamma = 0.9") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestAKeyThatWasRemovedIsNotTakenForAChangedDefault(t *testing.T) {
	if _, _, err := sampleAs(t, t.TempDir(), "eval.episodes = 2", "", "steps = 32", "steps = 64"); err == nil || !strings.Contains(err.Error(), "eval.episodes") {
		t.Errorf("got %v", err)
	}
}

func TestArmsThatTrainedUnderDifferentDefaultsAreRefused(t *testing.T) {
	dir := t.TempDir()
	alone, _, err := sampleAs(t, dir, "[[arm]]\nname = \"plain\"", "")
	if err != nil {
		t.Fatal(err)
	}
	trainQuietly(t, alone)
	if _, _, err := sampleAs(t, dir); err == nil || !strings.Contains(err.Error(), `"plain" and "trust" leave it to rltrain`) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAStudyThatBeganWithAnIdleValueMayKeepIt(t *testing.T) {
	dir, idle := t.TempDir(), []string{"steps = 32", "steps = 32\nq.alpha = 0.5"}
	if _, warnings, err := sampleAs(t, dir, idle...); err != nil || !strings.Contains(warnings, "q.alpha") {
		t.Errorf("got %v and %q", err, warnings)
	}
	s, _, _ := sampleAs(t, dir)
	trainQuietly(t, s)
	if _, _, err := sampleAs(t, dir, idle...); err == nil || !strings.Contains(err.Error(), "q.alpha") {
		t.Errorf("got %v", err)
	}
}

func TestAFolderWithholdsACredentialAndIsFoundWithIt(t *testing.T) {
	s := &Study{Dir: t.TempDir(), Arms: []*Arm{{}}}
	arm := s.Arms[0]
	arm.Name, arm.Cell = "plain", map[string]any{"env.options.api_key": "swordfish"}
	if err := s.nameFolders(); err != nil || strings.Contains(arm.Dir, "swordfish") {
		t.Errorf("the folder is %s: %v", arm.Dir, err)
	}
	earlier := folderOf(arm.Label, arm.Label)
	if err := s.in(earlier).Make(); err != nil {
		t.Fatal(err)
	}
	if err := s.nameFolders(); err != nil || arm.Dir != earlier {
		t.Errorf("the folder is %s: %v", arm.Dir, err)
	}
	arm.Seeds = 1
	if status := must(s.Status()); strings.Contains(status.Missing[0], "swordfish") || status.Arms[0].Cell["env.options.api_key"] == "swordfish" {
		t.Errorf("the status is %+v", status)
	}
}
