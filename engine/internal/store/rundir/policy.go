package rundir

import (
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
	policyVersion = 1
	versionKey    = "format_version"
	checksumKey   = "checksum"
)

// keysBeforeChecksums are all that a file without a checksum can have. Any other is what damage has left of one.
var keysBeforeChecksums = []string{
	versionKey, "first_seed", "seed", "env", "spaces", "observation", "algorithm", "hidden", "activation", "normalize_obs", "clip_obs",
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
	metadata := map[string]string{versionKey: strconv.Itoa(policyVersion)}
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
	if version, _ := strconv.Atoi(policy.Metadata[versionKey]); version > policyVersion {
		return tensorfile.File{}, &NewerError{path, version, policyVersion}
	}
	return policy, nil
}

func verify(policy tensorfile.File) error {
	if _, err := strconv.Atoi(policy.Metadata[versionKey]); err != nil {
		return errors.New("it has no " + versionKey)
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
