package private

import (
	"reflect"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/rltrain/rltrain/engine/internal/lab/results"
)

func TestWhatIsSecret(t *testing.T) {
	check := func(want bool, key string, values ...any) {
		t.Helper()
		for _, value := range values {
			if secret("env.options."+key, value) != want {
				t.Errorf("%s = %#v: secret is not %v", key, value, want)
			}
		}
	}
	for key := range strings.FieldsSeq(`api_key apiKey APIKEY X-Api-Key key keys token hf_token accesstoken password db.passwd PWD client_secret
		aws_secret_access_key aws_access_key_id pin pin_code auth.user credentials.name headers.Authorization session_id wandb_key otp token2`) {
		check(true, key, "red", int64(1234), 0.5)
		check(false, key, true, "")
	}
	for key := range strings.FieldsSeq("max_tokens n_keys key_reward obs_key monkey tokenizer author pin_mass pass_reward compass mode") {
		check(false, key, "red", int64(1234))
	}
	check(true, "token_for_prod", "red")
	check(false, "token_budget", int64(512))
	check(true, "source",
		"https://ann:pw@example.org/x", "ssh://ann@example.org", "ann:pw@tcp(db)/x", "https://example.org/?a=1&access_token=x", "Server=db;Pwd=x",
		`{"api_key": "x"}`, "sim --password x", "X-Api-Key: x", "Bearer abc123", "sk-live-abcdefgh", "ghp_abcdefghijkl", "AKIAABCDEFGHIJKLMNOP",
		"eyJhbGciOiJIUzI1NiJ9.e30.x", "-----BEGIN KEY-----\nx", "9f86d081884c7d65", "123e4567-e89b-12d3-a456-426614174000",
		"https://example.org/hooks/Zk3Qx9LmT2vB7nWq4RsY8uAe",
		"/srv/x", "/srv", "~/x", "~ann/x", `C:\x`, "d:/x", `\\server\share`, "../x", "./x", "$HOME/x", `%APPDATA%\x`, "file:///srv/x", "sqlite:///x.db",
		"sim --map /srv/x", "host:/srv/x", "maps/a.txt", `maps\a.txt`, "a/b/c")
	check(true, "data_dir", "maps/easy")
	check(false, "source", "easy", "ALE/Pong-v5", "BTC/USD", "1/2", "a.csv", "https://example.org/a/b.csv?page=2", "HalfCheetahBulletEnv-v0",
		"MiniGrid-SimpleCrossingS9N1-v0", "basic training", "12:30", "a / b", int64(1234567890123456789))
}

func TestARunsConfig(t *testing.T) {
	shown := OfRun("gym:secret:E-v0", `init_from = "base" # from ann
[env]
id = "gym:secret:E-v0"
[env.options]
mode = """
easy"""
db = {hosts = ["acme", ""], pin = 98_765, tries = 3, "/srv/a b" = 0.5}
has_key = true
[eval.options]
mode = 'hard'
[[regulator]]
kind = "guard"
`)
	if want := configNote + `init_from = <withheld>

[env]
id = "gym:secret:E-v0"

[env.options]
mode = <withheld>
db = {hosts = [<withheld>, ""], pin = <withheld>, tries = 3, <withheld> = 0.5}
has_key = true

[eval.options]
mode = <withheld>

[[regulator]]
kind = "guard"
`; shown.Config != want {
		t.Error(shown.Config)
	}
	if toml.Unmarshal([]byte(shown.Config), new(map[string]any)) == nil {
		t.Error("the config could be trained with as it is")
	}
	for message, want := range map[string]string{
		"no acme in step 7\nTraceback: source":             "no <withheld> in step 7",
		"open /home/Ann Lee/my data/a.b.csv: no such file": "open <withheld>: no such file",
		`File "C:\Users\Ann O'Lee\e.py", line 3`:           `File "<withheld>", line 3`,
		"{'token': 'a b', 'n': 3}":                         "{'token': <withheld>, 'n': 3}",
		"not finite at step 3001, in gym:secret:E-v0":      "not finite at step 3001, in gym:secret:E-v0",
	} {
		if got := shown.Message(message); got != want {
			t.Errorf("%q became %q", message, got)
		}
	}
	const maze = "\n[env.options]\nlayout = [\n  \"S.\",\n  \".G\",\n]\nobservation = \"local\"\n"
	if got := OfRun("Maze-Static-v0", maze).Config; got != maze {
		t.Error(got)
	}
}

func TestAStudysArmsStayApart(t *testing.T) {
	arms := func() (labels []results.Label) {
		for i, mode := range []string{"easy", "hard"} {
			labels = append(labels, results.Label{
				Name: "with hunter2", Baseline: "../x", AlsoAgainst: []string{"/home/ann/x"}, Env: "gym:E-v0", Dir: "runs/" + mode,
				Cell: map[string]any{"env.options.db": map[string]any{"host": "acme", "mode": mode, "pin": []any{int64(i)}}},
			})
		}
		return labels
	}
	given := arms()
	got := Shown(OfStudy(given, map[string]any{"env.options.password": "hunter2"}), given)
	want := results.Label{
		Name: "with <withheld-6>", Baseline: "../x", AlsoAgainst: []string{"<withheld-7>"}, Env: "gym:E-v0", Dir: "runs/<withheld-5>",
		Cell: map[string]any{"env.options.db": map[string]any{"host": "<withheld-1>", "mode": "hard", "pin": []any{"<withheld-3>"}}},
	}
	if !reflect.DeepEqual(got[1], want) || reflect.DeepEqual(got[0].Cell, got[1].Cell) {
		t.Errorf("%+v", got)
	}
	if !reflect.DeepEqual(given, arms()) {
		t.Errorf("the study's own labels were changed: %+v", given)
	}
	maze := []results.Label{{Name: "a", Env: "Maze-Static-v0", Dir: "runs/a", Cell: map[string]any{"env.options.observation": "local"}}}
	if got := Shown(OfStudy(maze), maze); !reflect.DeepEqual(got, maze) {
		t.Errorf("%+v", got)
	}
}

func TestAPathThatIsAKeyIsWithheldFromAListOfKeys(t *testing.T) {
	s := OfStudy(nil, map[string]any{"env.options": map[string]any{"weights": map[string]any{"/mnt/share/a.csv": 2}}})
	if got := Shown(s, "env.options.weights./mnt/share/a.csv"); got != "env.options.weights.<withheld-1>" {
		t.Error(got)
	}
}
