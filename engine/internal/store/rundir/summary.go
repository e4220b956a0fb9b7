package rundir

import (
	"encoding/json"
	"fmt"
	"path/filepath"
)

// SummaryVersion is the format_version of a summary.
const SummaryVersion = 1

// WriteSummary replaces the run's summary.
func (d *Dir) WriteSummary(summary any) error {
	data, err := json.MarshalIndent(summary, "", "  ")
	if err != nil {
		return err
	}
	return d.folder.WriteBytes(SummaryFile, append(data, '\n'))
}

// ReadSummary decodes a run's summary, once its version has been checked.
func ReadSummary(path string, summary any) error {
	path = filepath.Join(path, SummaryFile)
	data, err := readLinked(path)
	if err != nil {
		return err
	}
	var header struct {
		Version int `json:"format_version"`
	}
	if json.Unmarshal(data, &header) != nil || header.Version < 1 {
		return fmt.Errorf("%s is damaged: it is not a JSON object with a format_version", path)
	}
	if header.Version > SummaryVersion {
		return &NewerError{path, header.Version, SummaryVersion}
	}
	if err := json.Unmarshal(data, summary); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// hasSummary recognises a run whose checkpoint folder has been removed.
func hasSummary(path string) bool {
	var summary struct {
		Env   string
		Seeds []struct{}
	}
	return ReadSummary(path, &summary) == nil && summary.Env != "" && len(summary.Seeds) > 0
}
