package main

import (
	"net"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pillion-dev/pillion/testdata/rig"
)

const isolatedVariable = "BENCH_ISOLATED"

// loopbackOnly reports whether no interface but loopback is up. Only then may the peer run:
// it listens on every interface, and asks for no token.
func loopbackOnly(t rig.T) bool {
	if os.Getenv(isolatedVariable) == "" {
		return false
	}
	interfaces, err := net.Interfaces()
	rig.Check(t, err)
	for _, i := range interfaces {
		switch up := i.Flags&net.FlagUp != 0; {
		case i.Flags&net.FlagLoopback == 0 && up:
			t.Fatalf("%s is set, yet %s is up", isolatedVariable, i.Name)
		case i.Flags&net.FlagLoopback != 0 && !up:
			bringUp(t, i.Name)
		}
	}
	return true
}

func bringUp(t rig.T, name string) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	rig.Check(t, err)
	defer unix.Close(socket)
	request, err := unix.NewIfreq(name)
	rig.Check(t, err)
	request.SetUint16(unix.IFF_UP)
	rig.Check(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

// rerunIsolated runs this program again in a network namespace of its own, if the system allows one.
func rerunIsolated(t rig.T) bool {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolatedVariable+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGTERM}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	if err := cmd.Start(); err != nil {
		t.Logf("The peer is left out, for want of a network namespace to confine it to: %v", err)
		return false
	}
	rig.Check(t, cmd.Wait())
	return true
}
