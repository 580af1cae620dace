package sandbox

import (
	"fmt"
	"os"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	readFile  = ll.AccessFSReadFile | ll.AccessFSExecute
	writeFile = readFile | ll.AccessFSWriteFile | ll.AccessFSTruncate
	writeDir  = writeFile | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSRefer |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
)

// landlockWorks wants ABI 3: before it, any file could be truncated.
func landlockWorks() bool {
	abi, err := ll.LandlockGetABIVersion()
	return err == nil && abi >= 3
}

// ruleset builds the rules in the starter, where an error has someone to go to.
func (c *Confinement) ruleset() (*os.File, error) {
	writable, hidden, err := c.paths()
	if err != nil {
		return nil, err
	}
	allow := func(access landlock.AccessFSSet, paths ...string) landlock.Rule {
		return landlock.PathAccess(access, paths...).IgnoreIfMissing()
	}
	rules := []landlock.Rule{
		// A right holds for all below, and agents list the folders above their own.
		allow(ll.AccessFSReadDir, "/"),
		// A disk's device would show what is hidden.
		allow(readFile, allExcept("/", append(hidden, "/dev"))...),
		allow(writeFile|ll.AccessFSIoctlDev,
			"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"),
		allow(ll.AccessFSResolveUnix,
			"/run/systemd/resolve", "/run/systemd/userdb", "/run/nscd", "/run/avahi-daemon", "/var/lib/sss/pipes"),
	}
	for _, path := range writable {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, allow(writeDir, path))
		} else {
			rules = append(rules, allow(writeFile, path))
		}
	}
	config := landlock.Config{HandledAccessFS: landlock.V9.HandledAccessFS, Scoped: landlock.V9.Scoped}
	fd, _, err := config.BestEffort().NewRulesetFD(rules...)
	if err != nil {
		return nil, fmt.Errorf("sandbox %s: %w", c.Mode, err)
	}
	if fd < 0 {
		return nil, fmt.Errorf("sandbox %s: this kernel's Landlock would enforce nothing", c.Mode)
	}
	return os.NewFile(uintptr(fd), "ruleset"), nil
}

// execConfined confines the calling thread, which must be locked, and replaces
// the process with the program. It returns only on failure.
func execConfined(path string, args []string) error {
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	for _, option := range [][2]int{{unix.PR_SET_NO_NEW_PRIVS, 1}, {unix.PR_SET_PDEATHSIG, int(unix.SIGKILL)}} {
		if err := unix.Prctl(option[0], uintptr(option[1]), 0, 0, 0); err != nil {
			return fmt.Errorf("prctl: %w", err)
		}
	}
	if err := ll.LandlockRestrictSelf(rulesetFD, 0); err != nil {
		return fmt.Errorf("enter the Landlock domain: %w", err)
	}
	return syscall.Exec(path, args, os.Environ())
}

// dropCapabilities leaves root its rights over files, which Landlock bounds, and
// none of those that get around it, such as reading another process's environment.
func dropCapabilities() error {
	const keep = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets = [2]unix.CapUserData{{Effective: sets[0].Effective & keep, Permitted: sets[0].Permitted & keep}}
	return unix.Capset(&header, &sets[0])
}
