package sandbox

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const adoptsOrphans = true

func becomeKeeper() error {
	// A name without "pillion" in it, so that `pkill -9 pillion` leaves someone to clean up.
	_ = os.WriteFile("/proc/self/comm", []byte("keeper"), 0)
	// A file that the starter inherited open would get past Landlock.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	return os.NewSyscallError("become a subreaper", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

func childAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// listProcesses reads /proc itself: gopsutil gives start times by the wall
// clock, which moves, and reads several files for each process.
func listProcesses() ([]proc, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var procs []proc
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, alive := findProcess(pid); alive {
				procs = append(procs, p)
			}
		}
	}
	return procs, nil
}

func findProcess(pid int) (p proc, alive bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The fields after the name, which may itself hold brackets; see proc_pid_stat(5).
	const state, parent, session, threads, started = 0, 1, 3, 17, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= started || fields[state] == "Z" && fields[threads] == "1" {
		return proc{}, false
	}
	p.pid = pid
	p.parent, _ = strconv.Atoi(fields[parent])
	p.session, _ = strconv.Atoi(fields[session])
	p.started, _ = strconv.ParseInt(fields[started], 10, 64)
	return p, true
}
