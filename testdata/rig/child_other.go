//go:build !linux

package rig

import "syscall"

func tied() *syscall.SysProcAttr { return nil }
