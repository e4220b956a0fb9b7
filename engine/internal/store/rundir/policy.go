package rundir

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rltrain/rltrain/backend"
	"github.com/rltrain/rltrain/engine/internal/store/tensorfile"
)

const (
	// A file is of the first version unless its metadata says otherwise, so that earlier readers keep all that they can play.
	firstPolicyVersion, policyVersion = 1, 2
	// VersionKey is where a policy file's metadata has its version.
	VersionKey  = "format_version"
	checksumKey = "checksum"
)

// unsaid is what a file means by leaving out a key.
var unsaid = map[string]string{"layer_norm": "false", "frame_stack": "1", "critic_only": "[]", "critic_hidden": "the actor's", "squash": "none"}

// Disagreement finds a key in which a file's metadata is not what a config gives, and returns both values. It tries first
// those that decide the version, since the rest follow from them.
func Disagreement(file, config map[string]string) (key, inFile, inConfig string) {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(unsaid)), []string{"activation"}, slices.Sorted(maps.Keys(config))) {
		if inFile, inConfig = cmp.Or(file[key], unsaid[key]), cmp.Or(config[key], unsaid[key]); inFile != inConfig {
			return key, inFile, inConfig
		}
	}
	return "", "", ""
}

// keysBeforeChecksums are all that a file without a checksum can have. Any other is what damage has left of one.
var keysBeforeChecksums = []string{
	VersionKey, "first_seed", "seed", "env", "spaces", "observation", "algorithm", "hidden", "activation", "normalize_obs", "clip_obs",
}

// ErrDamaged matches a policy file whose bytes are not those that were written.
var ErrDamaged = errors.New("is damaged")

// WritePolicies replaces PolicyFile or BestFile.
func (d *Dir) WritePolicies(name string, policies tensorfile.File) error {
	return d.folder.Write(name, withChecksum(policies).Encode)
}

// WritePolicy exports a policy where the user says. It follows CheckExport.
func WritePolicy(file string, policy tensorfile.File) error {
	return export(file, withChecksum(policy).Encode)
}

// withChecksum adds the format's version and the checksum.
func withChecksum(policy tensorfile.File) tensorfile.File {
	metadata := map[string]string{VersionKey: strconv.Itoa(firstPolicyVersion)}
	maps.Copy(metadata, policy.Metadata)
	policy.Metadata = metadata
	metadata[checksumKey] = checksum(policy)
	return policy
}

// checksum covers all that a file says, whatever its layout. No version may change it, so that a newer file is never taken
// for a damaged one.
func checksum(policy tensorfile.File) string {
	sum := sha256.New()
	text := func(s string) { fmt.Fprintf(sum, "%d:%s", len(s), s) }
	for _, key := range slices.Sorted(maps.Keys(policy.Metadata)) {
		if key != checksumKey {
			text(key)
			text(policy.Metadata[key])
		}
	}
	for _, array := range slices.SortedFunc(slices.Values(policy.Arrays), func(a, b backend.Array) int { return strings.Compare(a.Name, b.Name) }) {
		text(array.Name)
		text(tensorfile.TypeName(array.Type))
		text(fmt.Sprint(array.Shape))
		_, _ = sum.Write(array.Data) // a hash cannot fail
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

// HasChecksum is false of a file from a release that wrote none.
func HasChecksum(policy tensorfile.File) bool {
	_, has := policy.Metadata[checksumKey]
	return has
}

// ReadPolicy reads a policy file, and checks it.
func ReadPolicy(path string) (tensorfile.File, error) {
	data, err := readLinked(path)
	if err != nil {
		return tensorfile.File{}, err
	}
	policy, err := tensorfile.Decode(data)
	if err == nil {
		err = verify(policy)
	}
	if err != nil {
		return tensorfile.File{}, fmt.Errorf("%s %w (%w)", path, ErrDamaged, err)
	}
	if version, _ := strconv.Atoi(policy.Metadata[VersionKey]); version > policyVersion {
		return tensorfile.File{}, &NewerError{path, version, policyVersion}
	}
	return policy, nil
}

func verify(policy tensorfile.File) error {
	if _, err := strconv.Atoi(policy.Metadata[VersionKey]); err != nil {
		return errors.New("it has no " + VersionKey)
	}
	if HasChecksum(policy) {
		if policy.Metadata[checksumKey] != checksum(policy) {
			return errors.New("its checksum is wrong")
		}
		return nil
	}
	for key := range policy.Metadata {
		if !slices.Contains(keysBeforeChecksums, key) {
			return errors.New("it has lost its checksum")
		}
	}
	return nil
}
