package gym

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// Prefix begins the ID of each of Gymnasium's environments, as in gym:Ant-v5 or gym:my_pkg.envs:Warehouse-v0.
const Prefix = "gym:"

var (
	modulePattern = regexp.MustCompile(`^[\pL\pN_-]+(\.[\pL\pN_-]+)*$`)
	namePattern   = regexp.MustCompile(`^([\pL\pN_-]+/)?[\pL\pN_.-]+$`) // Gymnasium's own, less the colon
)

func split(id string) (module, name string) {
	name = strings.TrimPrefix(id, Prefix)
	if colon := strings.LastIndex(name, ":"); colon >= 0 {
		return name[:colon], name[colon+1:]
	}
	return "", name
}

// Module is the Python module that an ID imports, or "" if it names none.
func Module(id string) string {
	if !strings.HasPrefix(id, Prefix) {
		return ""
	}
	module, _ := split(id)
	return module
}

// CheckID checks the syntax of an ID. It does not start Python.
func CheckID(id string) error {
	module, name := split(id)
	if module == "" && strings.HasSuffix(name, ".py") {
		module, name = name, "NAME-v0"
	}
	if strings.HasSuffix(module, ".py") || strings.ContainsAny(module, `/\`) {
		file := path.Clean(strings.ReplaceAll(strings.TrimSuffix(module, ".py"), `\`, "/"))
		if dotted := strings.ReplaceAll(file, "/", "."); modulePattern.MatchString(dotted) {
			return fmt.Errorf("%q names a file, and needs a module: write %s%s:%s", id, Prefix, dotted, name)
		}
		return fmt.Errorf("%q names a file, and needs a module: run rltrain in the file's folder, or put that on PYTHONPATH, and write %s%s:%s",
			id, Prefix, path.Base(file), name)
	}
	if !namePattern.MatchString(name) || id != Prefix+name && (id != Prefix+module+":"+name || !modulePattern.MatchString(module)) {
		return fmt.Errorf("%q is not the ID of a Gymnasium environment: write gym:NAME or gym:MODULE:NAME, as in gym:Ant-v5 or gym:my_pkg.envs:Warehouse-v0", id)
	}
	return nil
}
