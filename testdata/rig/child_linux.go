package rig

import "syscall"

// tied keeps Ctrl-C from a child, which its cleanup stops, and ends it if a test dies without one.
func tied() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
