package client

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// Detached keeps a console's Ctrl-C and closing from reaching the process.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP, HideWindow: true}
}
