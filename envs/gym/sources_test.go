package gym

import (
	"os"
	"path/filepath"
	"testing"
)

const storeSource = `import gymnasium, json, pathlib
class Store(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def __init__(self, rules):
        for name in rules, 'levels/one.yaml', 'prices.json', 'best.txt', '.cache/fonts.json', 'visits.ini':
            pathlib.Path(name).read_text()
        open('visits.ini', 'a').close()
        self.fullpath = str(pathlib.Path('robot.xml').resolve())
    def reset(self, **_): return 0, {}
gymnasium.register('Store-v0', entry_point=Store)
`

func TestTheDigestFollowsFilesOfSettingsAndAnInstalledEnvironment(t *testing.T) {
	needPython(t)
	packages, rules := filepath.Join(t.TempDir(), "site-packages"), filepath.Join(t.TempDir(), "rules.toml")
	source := filepath.Join(packages, "store.py")
	t.Chdir(t.TempDir())
	t.Setenv("PYTHONPATH", packages)
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	counted := map[string]bool{
		source: true, rules: true, "levels/one.yaml": true, "prices.json": true, "robot.xml": true,
		"best.txt": false, ".cache/fonts.json": false, "visits.ini": false, "unread.yaml": false,
	}
	for name := range counted {
		check(t, os.MkdirAll(filepath.Dir(name), 0o700))
		check(t, os.WriteFile(name, []byte(storeSource), 0o600))
	}
	restsOn := func() map[string]string {
		description, err := Maker{}.Describe(t.Context(), recipeOf("store:Store-v0", map[string]any{"rules": rules}))
		check(t, err)
		names := map[string]string{"": description.Digest}
		for path, sum := range description.Files {
			names[filepath.Base(path)] = sum
		}
		return names
	}
	first := restsOn()
	for name, want := range counted {
		equal(t, "whether it rests on "+name, first[filepath.Base(name)] != "", want)
	}
	check(t, os.WriteFile(rules, nil, 0o600))
	equal(t, "whether an edit changes the digest", restsOn()[""] != first[""], true)

	check(t, os.WriteFile(source, []byte(storeSource+"save = json.dump\n"), 0o600))
	equal(t, "JSON that may be its own state", restsOn()["prices.json"], "")
}
