package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// owner holds the only handle of a Job Object, so the tree dies with this process.
type owner struct {
	process *os.Process

	mu  sync.Mutex
	job windows.Handle // zero once closed
}

func runHelper() {}

func landlockWorks() bool { return false }

func findProcess(pid int) (p proc, alive bool) { return findPortably(pid) }

func launch(cmd *exec.Cmd, _ Options) (*owner, error) {
	// Suspended, so that it starts nothing before it is in the job.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP,
	}
	if isBatch(cmd.Path) {
		line, err := batchCommandLine(cmd.Path, cmd.Args[min(1, len(cmd.Args)):])
		if err != nil {
			return nil, err
		}
		system, err := windows.GetSystemDirectory()
		if err != nil {
			return nil, err
		}
		cmd.Path, cmd.SysProcAttr.CmdLine = filepath.Join(system, "cmd.exe"), line
		// Or a shim's bare "node" would be looked for in the workspace first.
		cmd.Env = append(cmd.Environ(), "NoDefaultCurrentDirectoryInExePath=1")
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create a Job Object: %w", err)
	}
	if err := cmd.Start(); err != nil {
		_ = windows.CloseHandle(job)
		return nil, err
	}
	own := &owner{process: cmd.Process, job: job}
	if err := own.adopt(); err != nil {
		_ = own.process.Kill()
		_ = own.wait()
		return nil, fmt.Errorf("put it in a Job Object: %w", err)
	}
	return own, nil
}

// adopt puts the suspended child in the job and lets it run.
func (o *owner) adopt() error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	// Called directly, because only a Call keeps the pointer valid as a uintptr.
	setInformation := windows.NewLazySystemDLL("kernel32.dll").NewProc("SetInformationJobObject")
	if ok, _, err := setInformation.Call(uintptr(o.job), windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits)); ok == 0 {
		return err
	}
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME
	child, err := windows.OpenProcess(access, false, uint32(o.process.Pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(child) }()
	if err := windows.AssignProcessToJobObject(o.job, child); err != nil {
		return err
	}
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(child)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (o *owner) terminate() {}

func (o *owner) kill() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.job != 0 {
		_ = windows.TerminateJobObject(o.job, 1)
	}
}

func (o *owner) members() ([]proc, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.job == 0 {
		return nil, nil
	}
	var list struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST
		assigned, listed uint32
		pids             [4096]uintptr
	}
	query := windows.NewLazySystemDLL("kernel32.dll").NewProc("QueryInformationJobObject")
	if ok, _, err := query.Call(uintptr(o.job), windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(&list)), unsafe.Sizeof(list), 0); ok == 0 && !errors.Is(err, windows.ERROR_MORE_DATA) {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var procs []proc
	for _, pid := range list.pids[:list.listed] {
		if p, alive := findProcess(int(pid)); alive {
			procs = append(procs, p)
		}
	}
	slices.SortFunc(procs, olderFirst)
	return procs, nil
}

// wait returns the child's fate once the tree is gone.
func (o *owner) wait() error {
	state, err := o.process.Wait()
	if err == nil && !state.Success() {
		err = &ExitError{Code: state.ExitCode()}
	}
	o.kill()
	left := killAll(o.members)
	o.mu.Lock()
	defer o.mu.Unlock()
	_ = windows.CloseHandle(o.job)
	o.job = 0
	return cmp.Or(left, err)
}
