package gym

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// PythonVariable names the interpreter. Without it, that is python3 or python, on PATH.
const PythonVariable = "RLTRAIN_PYTHON"

const choosePython = "name one that has gymnasium with --python or " + PythonVariable

func findPython() (string, error) {
	if name := os.Getenv(PythonVariable); name != "" {
		python, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("cannot run the Python interpreter %s (%w); %s", name, errors.Unwrap(err), choosePython)
		}
		return python, nil
	}
	for _, name := range usualPythons(runtime.GOOS) {
		if python, err := exec.LookPath(name); err == nil {
			return python, nil
		}
	}
	return "", errors.New("it needs Python, and neither python3 nor python is on PATH; " + choosePython)
}

// usualPythons is in the order to try them. A venv on Windows has no python3, so that name would find another interpreter.
func usualPythons(system string) []string {
	if system == "windows" {
		return []string{"python", "python3"}
	}
	return []string{"python3", "python"}
}

//go:embed worker/*.py
var workerFiles embed.FS

//go:embed worker/boot.py
var bootSource string

// ownFrames begins the file names of the worker's code in tracebacks.
const ownFrames = "<rltrain>"

// sources is the payload of kindStart: the text of each of the worker's modules, by name.
var sources = sync.OnceValue(func() []byte {
	// Embedded files can always be read, and strings always be marshalled.
	entries, _ := workerFiles.ReadDir("worker")
	texts := map[string]string{}
	for _, entry := range entries {
		text, _ := workerFiles.ReadFile("worker/" + entry.Name())
		texts[strings.TrimSuffix(entry.Name(), ".py")] = string(text)
	}
	payload, _ := json.Marshal(texts)
	return payload
})

// threadVariables size the thread pools of numerical libraries, each of which would otherwise take every core in every
// worker. Most of them fall back on the first.
var threadVariables = []string{
	"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS",
}

// pythonCommand runs worker/boot.py, which takes the numbers of its pipes as further arguments.
func pythonCommand(python string) *exec.Cmd {
	// The script travels in a variable to keep it out of process listings. -B leaves no __pycache__, and -u loses nothing
	// that was printed before a crash.
	command := exec.Command(python, "-B", "-u", "-c",
		`import os; exec(compile(os.environ.pop("RLTRAIN_WORKER"), "`+ownFrames+`/boot.py", "exec"))`)
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	command.Env = append(os.Environ(), "RLTRAIN_WORKER="+bootSource)
	if os.Getenv("PYTHONSAFEPATH") == "" {
		// Python 3.13 imports linecache, from the current folder if it may, before it runs a command.
		command.Env = append(command.Env, "PYTHONSAFEPATH=rltrain")
	}
	if os.Getenv("PYTHONHASHSEED") == "" {
		// The order of a set of strings follows from it, and an environment may number its actions by one.
		command.Env = append(command.Env, "PYTHONHASHSEED=0")
	}
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	if !isSet(threadVariables[0]) {
		for _, name := range slices.DeleteFunc(slices.Clone(threadVariables), isSet) {
			command.Env = append(command.Env, name+"=1")
		}
	}
	return command
}
