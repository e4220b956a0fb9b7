package rundir

import (
	"errors"
	"io"
)

// WriteStream is WriteBytes for an export that may not fit in memory. It may call encode more than once.
func WriteStream(file string, encode func(io.Writer) error) error { return export(file, encode) }

// CheckWritable fails as writing an export would, such as for want of its folder, and changes no file.
func CheckWritable(file string) error {
	abandoned := errors.New("abandoned")
	if err := export(file, func(io.Writer) error { return abandoned }); !errors.Is(err, abandoned) {
		return err
	}
	return nil
}
