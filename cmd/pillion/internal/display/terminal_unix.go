//go:build linux || darwin

package display

import (
	"os"

	"golang.org/x/sys/unix"
)

func enableColor(*os.File) bool { return true }

// prepareInput discards what has been typed and, for a secret, turns off the echo until restore.
func prepareInput(f *os.File, secret bool) (restore func(), err error) {
	fd := int(f.Fd())
	before, err := unix.IoctlGetTermios(fd, getMode)
	if err != nil {
		return nil, err
	}
	mode := *before
	if secret {
		mode.Lflag &^= unix.ECHO
	}
	return func() { _ = unix.IoctlSetTermios(fd, flushAndSetMode, before) }, unix.IoctlSetTermios(fd, flushAndSetMode, &mode)
}
