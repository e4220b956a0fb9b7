package cli_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestATerminalGetsABarIfItHasASize(t *testing.T) {
	t.Parallel()
	for columns, want := range map[uint16]string{0: "step 5,760 of 5,760", 100: "100% [==="} {
		screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
		if err != nil {
			t.Skip(err)
		}
		fd := int(screen.Fd())
		check(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
		check(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: columns}))
		number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
		check(t, err)
		terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
		check(t, err)

		p := command(t, smallRun(newDir(t))...)
		p.Stderr, p.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
		p.start()
		check(t, terminal.Close())
		shown, _ := io.ReadAll(screen) // a terminal ends with an error
		p.expect(0)
		check(t, screen.Close())
		if !strings.Contains(string(shown), want) {
			t.Errorf("%d columns show %q, want %q in it", columns, shown, want)
		}
	}
}
