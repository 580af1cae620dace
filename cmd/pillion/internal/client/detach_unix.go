//go:build unix

package client

import "syscall"

// Detached keeps a terminal's Ctrl-C and hang-up from reaching the process.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
