package sandbox

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// brood starts three descendants that each announce themselves: one plain, one
// in its own session, and one that is also an orphan with no environment.
const brood = `
sh -c 'echo plain $$; exec sleep 600' &
setsid sh -c 'echo setsid $$; exec sleep 600' &
(setsid env -i /bin/sh -c 'echo daemon $$; exec /bin/sleep 600' &)
`

// agent ignores SIGTERM, as its brood then does.
const agent = `trap '' TERM` + brood + `echo agent $$; exec sleep 600`

func startShell(t *testing.T, script string, count int, o Options) (*Tree, cast) {
	t.Helper()
	cmd := exec.Command("sh", "-c", script)
	out := must(cmd.StdoutPipe())
	t.Cleanup(func() { _ = out.Close() })
	tree := start(t, cmd, o)
	return tree, readCast(t, bufio.NewReader(out), count)
}

func TestNothingOutlivesASIGKILL(t *testing.T) {
	for _, tc := range []struct{ plugin, victims string }{
		{"parent", "host"},
		{"parent", "plugin"},
		{"parent", "agent"},
		{"parent", "host plugin"},
		{"starter", "host"},
		{"starter", "plugin"},
		{"starter", "agent"},
		{"starter", "host-keeper"},
		{"starter", "plugin-keeper"},
	} {
		t.Run(tc.plugin+"/"+tc.victims, func(t *testing.T) {
			t.Parallel()
			self := must(Self())
			host := exec.Command(self, "starter", "host", self, tc.plugin, "plugin", "sh", "-c", agent)
			out := bufio.NewReader(must(host.StdoutPipe()))
			ok(t, host.Start())
			t.Cleanup(func() { _ = host.Process.Kill(); _ = host.Wait() })
			all := readCast(t, out, map[string]int{"parent": 7, "starter": 8}[tc.plugin])
			for name := range strings.FieldsSeq(tc.victims) {
				all[name].kill()
			}
			eventually(t, "all are gone", func() bool { return len(all.living()) == 0 })
		})
	}
}

func TestAKilledKeeperTakesItsSessionAlong(t *testing.T) {
	t.Parallel()
	tree, all := startShell(t, `sh -c 'setsid sh -c "echo below \$\$; exec sleep 600" & echo plain $$; wait' & echo child $$; wait`, 3, Options{})
	ok(t, syscall.Kill(tree.Pid(), syscall.SIGKILL))
	wantError(t, tree.Wait(), "keeper died", "killed")
	all.wantGone(t)
}

func TestStopLetsTheChildFinish(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*Tree){
		"Stop":                  (*Tree).Stop,
		"SIGTERM to the keeper": func(tree *Tree) { ok(t, syscall.Kill(tree.Pid(), syscall.SIGTERM)) },
	} {
		tree, all := startShell(t, brood+`trap 'sleep 0.5; exit 7' TERM; echo agent $$; wait`, 4, Options{Grace: time.Minute})
		stop(tree)
		if exit, _ := errors.AsType[*ExitError](tree.Wait()); exit == nil || exit.Code != 7 {
			t.Errorf("%s: got %v, want status 7", name, tree.Wait())
		}
		all.wantGone(t)
	}
}

func TestStopKillsAfterTheGrace(t *testing.T) {
	t.Parallel()
	tree, all := startShell(t, agent, 4, Options{Grace: 50 * time.Millisecond})
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			tree.Stop()
			all.wantGone(t)
			wantError(t, tree.Wait(), "signal: killed")
		})
	}
	callers.Wait()
}

func TestKillEndsAFrozenTree(t *testing.T) {
	t.Parallel()
	tree, all := startShell(t, agent, 4, Options{Grace: time.Hour})
	for _, id := range all {
		ok(t, syscall.Kill(id.pid, syscall.SIGSTOP))
	}
	ok(t, syscall.Kill(tree.Pid(), syscall.SIGSTOP))
	tree.Kill()
	all.wantGone(t)
	wantError(t, tree.Wait(), "signal: killed")
}

func TestKillCatchesProcessesThatKeepStarting(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("sh", "-c", `for i in $(seq 200); do (setsid sleep 600 &); echo; done; sleep 600`)
	out := must(cmd.StdoutPipe())
	tree := start(t, cmd, Options{})
	must(io.ReadFull(out, make([]byte, 10)))
	tree.Kill()
	// Each of them holds the pipe.
	ok(t, out.(*os.File).SetReadDeadline(time.Now().Add(10*time.Second)))
	_, err := io.ReadAll(out)
	ok(t, err)
}

func TestTheChildGetsExactlyItsCommand(t *testing.T) {
	t.Parallel()
	dir := folder(t)
	for name, o := range map[string]Options{"plain": {}, "confined": {Confine: &Confinement{Mode: ReadOnly, Cwd: dir}}} {
		var out bytes.Buffer
		cmd := exec.Command("/bin/sh", "-c", `cat /proc/$$/environ -; pwd; echo "$0" >&2; ls /proc/$$/fd`, "caf\xe9 au lait")
		cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, []string{"A=\xff"}, strings.NewReader("input\n"), &out, &out
		ok(t, start(t, cmd, o).Wait())
		if want := "A=\xff\x00input\n" + dir + "\ncaf\xe9 au lait\n0\n1\n2\n"; out.String() != want {
			t.Errorf("%s: got %q, want %q", name, &out, want)
		}
	}
}

func TestPipesBelongToTheChild(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("sh", "-c", `echo early; exec >&-; cat >&2`)
	in, out, errs := must(cmd.StdinPipe()), must(cmd.StdoutPipe()), must(cmd.StderrPipe())
	tree := start(t, cmd, Options{})
	if got := string(must(io.ReadAll(out))); got != "early\n" {
		t.Errorf("before the child ended: got %q", got)
	}
	must(io.WriteString(in, "late"))
	ok(t, in.Close())
	ok(t, tree.Wait())
	if got := string(must(io.ReadAll(errs))); got != "late" {
		t.Errorf("after the child ended: got %q", got)
	}
}

func TestStartSaysWhyItFailed(t *testing.T) {
	t.Parallel()
	dir := folder(t, "text")
	elsewhere := exec.Command("true")
	elsewhere.Dir = dir + "/gone"
	confined := Options{Confine: &Confinement{Mode: ReadOnly, Cwd: dir}}
	for _, tc := range []struct {
		cmd  *exec.Cmd
		o    Options
		want string
	}{
		{exec.Command("no-such-agent"), Options{}, "not found in $PATH"},
		{exec.Command(dir + "/gone"), Options{}, "gone: no such file"},
		{exec.Command(dir + "/gone"), confined, "gone: no such file"},
		{exec.Command(dir + "/text"), Options{}, "text: permission denied"},
		{elsewhere, Options{}, "working folder"},
		{exec.CommandContext(t.Context(), "true"), Options{}, "use exec.Command"},
	} {
		out := must(tc.cmd.StdoutPipe())
		_, err := Start(tc.cmd, tc.o)
		wantError(t, err, tc.want)
		if _, err := out.Read(make([]byte, 1)); err == nil {
			t.Errorf("%s: got output", tc.want)
		}
	}
}

func TestStartNeedsMain(t *testing.T) {
	ready.Store(false)
	defer ready.Store(true)
	_, err := Start(exec.Command("true"), Options{})
	wantError(t, err, "first in main")
}

func TestADeletedBinaryStillStartsKeepers(t *testing.T) {
	// Not parallel: a fork during the copy would make the file busy.
	binary := filepath.Join(t.TempDir(), "pillion")
	ok(t, os.WriteFile(binary, must(os.ReadFile(must(Self()))), 0o700))
	if out, err := exec.Command(binary, "upgraded", "echo", "ran").CombinedOutput(); err != nil || string(out) != "ran\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestSweepSparesWhatWasMarked(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("sh", "-c", `sleep 600 & echo server $!; echo agent $$; read turn`+brood+`read turn`)
	in, out := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
	tree := start(t, cmd, Options{})
	before := readCast(t, out, 2)
	mark := tree.Mark()
	must(io.WriteString(in, "go\n"))
	commands := readCast(t, out, 3)
	ok(t, tree.Sweep(mark))
	commands.wantGone(t)
	if left := before.living(); len(left) != 2 {
		t.Errorf("only %v survived", left)
	}
	ok(t, in.Close())
}

func TestAReusedIDIsNotKilled(t *testing.T) {
	t.Parallel()
	tree, all := startShell(t, `echo agent $$; exec sleep 600`, 1, Options{Grace: time.Minute})
	identity{all["agent"].pid, all["agent"].started - 1}.kill()
	tree.Stop()
	wantError(t, tree.Wait(), "signal: terminated")
}

func TestProcesses(t *testing.T) {
	t.Parallel()
	tree, all := startShell(t, agent, 4, Options{})
	var list []Process
	eventually(t, "the keeper and four sleepers are listed", func() bool {
		list = must(tree.Processes(t.Context()))
		return len(list) == 5 && !slices.ContainsFunc(list[1:], func(p Process) bool { return p.Name != "sleep" || p.MemoryBytes == 0 })
	})
	if keeper := list[0]; keeper.PID != tree.Pid() || keeper.Parent != os.Getpid() || keeper.Name != "keeper" {
		t.Errorf("got keeper %+v", keeper)
	}
	if child := list[1]; child.PID != all["agent"].pid || child.Parent != tree.Pid() {
		t.Errorf("got child %+v", child)
	}
	tree.Kill()
	if list := must(tree.Processes(t.Context())); len(list) > 0 {
		t.Errorf("after Kill: %+v", list)
	}
}

func TestAnIdleKeeperNeverWakes(t *testing.T) {
	t.Parallel()
	tree, _ := startShell(t, `echo agent $$; exec sleep 600`, 1, Options{})
	switches := func() (counts string) {
		for _, thread := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", tree.Pid()))) {
			_, count, _ := strings.Cut(string(must(os.ReadFile(thread))), "voluntary_ctxt_switches")
			counts += count
		}
		return counts
	}
	eventually(t, "the keeper sleeps through", func() bool {
		before := switches()
		time.Sleep(1200 * time.Millisecond)
		return before != "" && switches() == before
	})
}

// The macOS sweep, on a tree whose root adopts no orphans.
func TestPortableSweepRemembersOrphans(t *testing.T) {
	process.EnableBootTimeCache(true) // in a container it is derived from the clock, and wavers
	root := exec.Command("sh", "-c", `
		sh -c 'setsid sh -c "echo noted \$\$; exec sleep 600" & echo parent $$; wait' &
		(sleep 600 & echo orphan $!)
		exec sleep 600`)
	root.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	out := bufio.NewReader(must(root.StdoutPipe()))
	ok(t, root.Start())
	t.Cleanup(func() { _ = root.Process.Kill(); _ = root.Wait() })
	all := readCast(t, out, 3)
	_, bystander := startShell(t, `echo bystander $$; exec sleep 600`, 1, Options{})

	f := family{keeper: root.Process.Pid, list: func() ([]proc, error) { return listPortably(unix.Getsid) }}
	must(f.members())
	all["parent"].kill()
	eventually(t, "the parent is gone", func() bool { return len(all.living()) == 2 })
	ok(t, killAll(func() (procs []proc, err error) {
		found, err := f.members()
		for _, p := range found {
			if native, alive := findProcess(p.pid); alive { // Linux counts start times differently
				procs = append(procs, native)
			}
		}
		return procs, err
	}))
	all.wantGone(t)
	if _, alive := findProcess(root.Process.Pid); !alive || len(bystander.living()) == 0 {
		t.Error("the sweep went beyond the root's descendants")
	}
}
