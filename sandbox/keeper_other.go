//go:build unix && !linux

package sandbox

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const adoptsOrphans = false

func becomeKeeper() error { return nil }

func childAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func listProcesses() ([]proc, error) { return listPortably(unix.Getsid) }

func findProcess(pid int) (p proc, alive bool) { return findPortably(pid) }

func landlockWorks() bool { return false }

func (*Confinement) ruleset() (*os.File, error) { return nil, errors.ErrUnsupported }

func execConfined(string, []string) error { return errors.ErrUnsupported }
