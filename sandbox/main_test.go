package sandbox

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestMain lets the test binary play the programs that the tests need.
func TestMain(m *testing.M) {
	Main()
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	// Or each role would linger for a second under the race detector.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	os.Exit(m.Run())
}

var roles = map[string]func(args []string) error{
	// starter NAME COMMAND... runs a tree, as a host or an ACP plugin does.
	"starter": func(args []string) error {
		tree, err := Start(inheriting(args[1:]), Options{Grace: time.Hour})
		if err != nil {
			return err
		}
		fmt.Printf("%s %d\n%s-keeper %d\n", args[0], os.Getpid(), args[0], tree.Pid())
		return tree.Wait()
	},
	// parent NAME COMMAND... runs a plain child and ends with it, as the Codex plugin does.
	"parent": func(args []string) error {
		fmt.Println(args[0], os.Getpid())
		return inheriting(args[1:]).Run()
	},
	// upgraded COMMAND... deletes its own binary, then runs a tree.
	"upgraded": func(args []string) error {
		if err := os.Remove(os.Args[0]); err != nil {
			return err
		}
		tree, err := Start(inheriting(args), Options{})
		if err != nil {
			return err
		}
		return tree.Wait()
	},
	"dial": func(args []string) error {
		_, err := net.Dial(args[0], args[1])
		return err
	},
}

func inheriting(args []string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

// folder returns a new real folder that holds the given files, and folders for
// names that end in a slash.
func folder(t *testing.T, names ...string) string {
	t.Helper()
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	for _, name := range names {
		ok(t, os.MkdirAll(filepath.Dir(dir+"/"+name), 0o700))
		if !strings.HasSuffix(name, "/") {
			ok(t, os.WriteFile(filepath.Join(dir, name), []byte("original"), 0o600))
		}
	}
	return dir
}

func start(t *testing.T, cmd *exec.Cmd, o Options) *Tree {
	t.Helper()
	tree, err := Start(cmd, o)
	ok(t, err)
	t.Cleanup(tree.Kill)
	return tree
}

// cast is the processes that have announced themselves with a line "NAME PID".
type cast map[string]identity

func readCast(t *testing.T, lines *bufio.Reader, count int) cast {
	t.Helper()
	c := cast{}
	for range count {
		var name string
		var pid int
		_, err := fmt.Fscanln(lines, &name, &pid)
		ok(t, err)
		p, alive := findProcess(pid)
		if !alive {
			t.Fatalf("%s is already dead", name)
		}
		c[name] = p.identity
		t.Cleanup(p.kill)
	}
	return c
}

func (c cast) living() (names []string) {
	for name, id := range c {
		if p, alive := findProcess(id.pid); alive && p.identity == id {
			names = append(names, name)
		}
	}
	return names
}

func (c cast) wantGone(t *testing.T) {
	t.Helper()
	if left := c.living(); len(left) > 0 {
		t.Errorf("still alive: %v", left)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
