package display

import (
	"os"

	"golang.org/x/sys/windows"
)

func enableColor(f *os.File) bool {
	var mode uint32
	console := windows.Handle(f.Fd())
	return windows.GetConsoleMode(console, &mode) == nil && windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

// prepareInput discards what has been typed and, for a secret, turns off the echo until restore.
func prepareInput(f *os.File, secret bool) (restore func(), err error) {
	var before uint32
	console := windows.Handle(f.Fd())
	if err := windows.GetConsoleMode(console, &before); err != nil {
		return nil, err
	}
	if err := windows.FlushConsoleInputBuffer(console); err != nil {
		return nil, err
	}
	mode := before
	if secret {
		mode &^= windows.ENABLE_ECHO_INPUT
	}
	return func() { _ = windows.SetConsoleMode(console, before) }, windows.SetConsoleMode(console, mode)
}
