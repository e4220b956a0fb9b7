package gym

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestAMissingInterpreterIsNamed(t *testing.T) {
	empty := t.TempDir()
	t.Setenv("PATH", empty)
	for python, want := range map[string]string{
		"":                             "neither python3 nor python is on PATH",
		"python9":                      "cannot run the Python interpreter python9",
		filepath.Join(empty, "absent"): "cannot run the Python interpreter " + filepath.Join(empty, "absent"),
	} {
		t.Setenv(PythonVariable, python)
		_, err := Maker{}.Describe(t.Context(), recipeOf("CartPole-v1", nil))
		wantError(t, err, "gym:CartPole-v1: ", want, "--python or RLTRAIN_PYTHON")
	}
}

// describeWith has a shell command for its interpreter.
func describeWith(t *testing.T, command string) error {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("it needs a Unix shell")
	}
	python := filepath.Join(t.TempDir(), "python")
	check(t, os.WriteFile(python, []byte("#!/bin/sh\n"+command+"\n"), 0o700))
	t.Setenv(PythonVariable, python)
	_, err := Maker{}.Describe(t.Context(), recipeOf("CartPole-v1", nil))
	return err
}

func TestAProgramThatIsNotPythonIsNamed(t *testing.T) {
	wantError(t, describeWith(t, "exit 2"), "python exited with status 2 while starting; if that is not Python 3.9 or later")
}

func TestAPythonWithoutGymnasiumIsToldHowToGetIt(t *testing.T) {
	needPython(t)
	wantError(t, describeWith(t, `exec "$RLTRAIN_TEST_PYTHON" -I -S "$@"`), "has no gymnasium", "-m pip install gymnasium")
}

func TestTheCurrentFolderIsOnThePathOnlyForANamedModule(t *testing.T) {
	needPython(t)
	t.Setenv("PYTHONPATH", "")
	t.Chdir(t.TempDir())
	// Python or the worker imports each of these, before a named module can put the folder on the path.
	for _, name := range []string{"sitecustomize", "linecache", "json", "quopri", "gymnasium", "numpy"} {
		check(t, os.WriteFile(name+".py", []byte("import os; os._exit(9)"), 0o600))
	}
	check(t, os.WriteFile("shop.py", []byte("import shelf"), 0o600))
	check(t, os.WriteFile("shelf.py", []byte("import gymnasium; gymnasium.register('Shop-v0', 'gymnasium.envs.classic_control:CartPoleEnv')"), 0o600))
	describe(t, recipeOf("shop:Shop-v0", nil))
	if _, err := os.Stat("__pycache__"); err == nil {
		t.Error("__pycache__ was left in the folder")
	}

	// This one is imported as late as can be, when the environment is made.
	check(t, os.WriteFile("mujoco.py", []byte("import os; os._exit(9)"), 0o600))
	if _, err := (Maker{}).Describe(t.Context(), recipeOf("InvertedPendulum-v4", nil)); err != nil {
		wantError(t, err, "DependencyNotInstalled")
	}
}

func TestNumericalLibrariesGetOneThreadUnlessTheUserChose(t *testing.T) {
	needPython(t)
	for omp, want := range map[string]string{"": "['1', '1', '3']", "2": "['2', '', '3']"} {
		t.Setenv("OMP_NUM_THREADS", omp)
		t.Setenv("OPENBLAS_NUM_THREADS", "")
		t.Setenv("MKL_NUM_THREADS", "3")
		describe(t, script{reset: "import os; got = [os.environ[n + '_NUM_THREADS'] for n in ('OMP', 'OPENBLAS', 'MKL')]; assert got == " + want + ", got"}.recipe())
	}
}

func TestAWindowsVenvComesBeforeAnotherPython3(t *testing.T) {
	equal(t, "the first names", []string{usualPythons("windows")[0], usualPythons("linux")[0]}, []string{"python", "python3"})
}

func TestEveryWorkerOrdersASetAlike(t *testing.T) {
	needPython(t)
	t.Setenv("PYTHONHASHSEED", "")
	order := func() []int {
		return describe(t, script{actions: "MultiDiscrete([len(name) for name in {'x' * n for n in range(2, 20)}])"}.recipe()).Action.Counts
	}
	equal(t, "another process's order", order(), order())
}

func TestAnInfoThatIsNoDictIsNotTakenForTheOldAPI(t *testing.T) {
	needPython(t)
	_, err := Maker{}.Describe(t.Context(), script{reset: "info = None"}.recipe())
	if wantError(t, err, "None as info, which must be a dict"); strings.Contains(fmt.Sprint(err), "old Gym") {
		t.Error(err)
	}
}
