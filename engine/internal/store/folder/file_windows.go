package folder

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// hasOtherNames is whether a file has hard links.
func hasOtherNames(file *os.File) bool {
	var info windows.ByHandleFileInformation
	return windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info) == nil && info.NumberOfLinks > 1
}

// blockedByReader knows both answers: a rename onto an open file is denied, and any other change to one is a violation.
func blockedByReader(err error) bool {
	return errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}
