package folder

import (
	"crypto/rand"
	"errors"
	"os"
)

// Scratch opens a file without a name on the folder's disk. Its space is freed when it is closed, or its process is killed.
func (f Folder) Scratch() (*os.File, error) {
	name := draftPrefix + rand.Text()
	file, err := f.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	if err := f.Remove(name); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
