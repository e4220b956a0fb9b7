package rundir

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"

	"github.com/rltrain/rltrain/engine/internal/tensorfile"
)

const policyVersion = 1

// WritePolicies replaces PolicyFile or BestFile.
func (d *Dir) WritePolicies(name string, policies tensorfile.File) error {
	return WritePolicy(filepath.Join(d.path, name), policies)
}

// WritePolicy writes a policy file anywhere, and adds the format's version to it.
func WritePolicy(path string, policy tensorfile.File) error {
	metadata := map[string]string{"format_version": strconv.Itoa(policyVersion)}
	maps.Copy(metadata, policy.Metadata)
	policy.Metadata = metadata
	return WriteFile(path, policy.Encode)
}

// ReadPolicy reads a policy file.
func ReadPolicy(path string) (tensorfile.File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return tensorfile.File{}, err
	}
	policy, err := tensorfile.Decode(data)
	if err != nil {
		return policy, fmt.Errorf("%s is damaged (%w); remove it, and resume the run to write it again", path, err)
	}
	version, err := strconv.Atoi(policy.Metadata["format_version"])
	if err != nil {
		return policy, fmt.Errorf("%s was not written by rltrain: it has no format_version", path)
	}
	if version > policyVersion {
		return policy, &NewerError{path, version, policyVersion}
	}
	return policy, nil
}

// HasPolicies is whether the run at path has its policy file, and its best one if it keeps one.
func HasPolicies(path string, best bool) bool {
	return present(path, PolicyFile) && (!best || present(path, BestFile))
}
