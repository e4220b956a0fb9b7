package gym

import "testing"

func TestIDsNameTheirModule(t *testing.T) {
	for id, module := range map[string]string{
		"gym:Ant-v5":                   "",
		"gym:Ant":                      "",
		"gym:phys2d/CartPole-v1":       "",
		"gym:my_pkg.envs:Warehouse-v0": "my_pkg.envs",
		"gym:ale_py:ALE/Pong-v5":       "ale_py",
		"gym:entrepôt:Allée-v0":        "entrepôt",
	} {
		check(t, CheckID(id))
		equal(t, id, Module(id), module)
	}
	equal(t, "the module of another kind of ID", Module("pkg:Dice-v0"), "")
}

func TestBadIDsAreToldWhatToWrite(t *testing.T) {
	const general = "write gym:NAME or gym:MODULE:NAME"
	for id, advice := range map[string]string{
		"Ant-v5":                    general,
		"gym:":                      general,
		"gym::Ant-v5":               general,
		"gym:pkg:":                  general,
		"gym:a:b:Ant-v5":            general,
		"gym:.pkg:Ant-v5":           general,
		"gym:Ant v5":                general,
		"gym:Ant-v5\n":              general,
		"gym:shop.py":               "write gym:shop:NAME-v0",
		"gym:./envs/shop.py:A-v0":   "write gym:envs.shop:A-v0",
		`gym:envs\shop.py:A-v0`:     "write gym:envs.shop:A-v0",
		"gym:../envs/shop.py:A-v0":  "PYTHONPATH, and write gym:shop:A-v0",
		"gym:/home/me/shop.py:A-v0": "PYTHONPATH, and write gym:shop:A-v0",
	} {
		t.Run(id, func(t *testing.T) { wantError(t, CheckID(id), advice) })
	}
}
