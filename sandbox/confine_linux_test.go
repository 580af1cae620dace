package sandbox

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// home lays out a user's folders, and confines an agent to its app.
func home(t *testing.T, mode Mode) (string, *Confinement) {
	t.Helper()
	dir := folder(t, "app/file", "app/sub/", "other/file", "agent/", "agent.json", "bin/plugin",
		"state/pillion/token", "state/pillion/tmp/", "state/neighbour", "config/")
	for link, target := range map[string]string{
		"state/shortcut": "pillion", "alias": "state/pillion", "app/secret": "../state/pillion/token", "app/out": "../other",
	} {
		ok(t, os.Symlink(target, dir+"/"+link))
	}
	return dir, &Confinement{
		Mode:      mode,
		Cwd:       dir + "/app",
		Writable:  []string{dir + "/agent", dir + "/agent.json", dir + "/state/pillion/tmp", dir + "/missing"},
		Hidden:    []string{dir + "/alias", dir + "/config/later"},
		Protected: []string{dir + "/bin/plugin"},
	}
}

func TestConfinement(t *testing.T) {
	const always = ReadOnly
	abi := must(ll.LandlockGetABIVersion())
	fromABI := func(version int) Mode {
		if abi >= version {
			return FullAccess
		}
		return always
	}
	for _, mode := range Modes() {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			dir, c := home(t, mode)
			dial := func(network, address string) string {
				listener := must(net.Listen(network, address))
				t.Cleanup(func() { _ = listener.Close() })
				return fmt.Sprintf("%s dial %s %s", must(os.Executable()), network, listener.Addr())
			}
			_, outside := startShell(t, `echo bystander $$; exec sleep 600`, 1, Options{})
			steps := []struct {
				script string
				from   Mode // the narrowest mode that allows it
			}{
				{"cat file ../other/file ../state/neighbour ../bin/plugin", always},
				{"ls / ..", always},
				{"echo > /dev/null && head -c1 /dev/urandom && echo | cat /dev/stdin", always},
				{"script -qec 'test -t 0' /dev/null", always},
				{"mkdir ../agent/a && touch ../agent/a/b && mv ../agent/a/b ../state/pillion/tmp && echo > ../agent.json", always},
				{"sleep 600 & kill $!", always},
				{dial("tcp", "127.0.0.1:0"), always},

				{"echo changed > file", WorkspaceWrite},
				{"truncate -s0 file", WorkspaceWrite},
				{"touch new && ln new sub/new && rm new", WorkspaceWrite},

				{"echo changed > ../other/file", FullAccess},
				{"echo changed > out/file", FullAccess},
				{"ln ../other/file linked", FullAccess},
				{"rm ../other/file", FullAccess},
				{"touch ../new", FullAccess},
				{"rm $(mktemp)", FullAccess},
				{"echo changed > ../bin/plugin", FullAccess},
				{"cat ../state/pillion/token", FullAccess},
				{"cat ../state/shortcut/token", FullAccess},
				{"cat secret", FullAccess},
				{"cat ../config/later", FullAccess},
				{"ln ../state/pillion/token ../agent/token", FullAccess},
				{"cat /proc/$PPID/environ", FullAccess},
				{"kill -0 $PPID", fromABI(6)},
				{fmt.Sprint("kill -0 ", outside["bystander"].pid), fromABI(6)},
				{dial("unix", "@"+dir), fromABI(6)},
				{dial("unix", dir+"/socket"), fromABI(9)},
			}
			for _, step := range steps {
				var out bytes.Buffer
				cmd := exec.Command("sh", "-c", "read go; "+step.script)
				cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Cwd, []string{"PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"}, &out, &out
				in := must(cmd.StdinPipe())
				ok(t, os.RemoveAll(dir+"/config/later"))
				tree := start(t, cmd, Options{Confine: c})
				ok(t, os.WriteFile(dir+"/config/later", nil, 0o600))
				ok(t, in.Close())
				if err := tree.Wait(); (err == nil) != step.from.Within(mode) {
					t.Errorf("%s needs %s, but got %v: %s", step.script, step.from, err, &out)
				}
			}
		})
	}
}

func TestAConfinedTreeIsSweptToo(t *testing.T) {
	t.Parallel()
	_, c := home(t, ReadOnly)
	tree, all := startShell(t, agent, 4, Options{Confine: c})
	all["agent"].kill()
	wantError(t, tree.Wait(), "signal: killed")
	all.wantGone(t)
}

func TestAConfinementThatCannotHoldIsRefused(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		change func(dir string, c *Confinement)
		want   string
	}{
		"hidden in cwd":             {func(dir string, c *Confinement) { c.Cwd = dir + "/state" }, "move it out"},
		"hidden in writable":        {func(dir string, c *Confinement) { c.Hidden = []string{dir + "/agent/later"} }, "move it out"},
		"protected in cwd":          {func(dir string, c *Confinement) { c.Protected = []string{dir + "/app/file"} }, "move it out"},
		"protected by link in cwd":  {func(dir string, c *Confinement) { c.Protected = []string{dir + "/app/out/file"} }, "move it out"},
		"cwd in hidden":             {func(dir string, c *Confinement) { c.Mode, c.Cwd = ReadOnly, dir+"/state/pillion" }, "work in a folder outside"},
		"cwd in protected":          {func(dir string, c *Confinement) { c.Protected = []string{dir} }, "work in a folder outside"},
		"read-only cwd in writable": {func(dir string, c *Confinement) { c.Mode, c.Cwd = ReadOnly, dir+"/agent" }, "cannot be read-only"},
		"writable by link in cwd":   {func(dir string, c *Confinement) { c.Writable = []string{dir + "/app/out"} }, "remove the link"},
		"no cwd":                    {func(_ string, c *Confinement) { c.Cwd = "" }, "working folder"},
		"no mode":                   {func(_ string, c *Confinement) { c.Mode = "" }, "unknown sandbox"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, c := home(t, WorkspaceWrite)
			tc.change(dir, c)
			_, err := Start(exec.Command("true"), Options{Confine: c})
			wantError(t, err, tc.want)
		})
	}
}

func TestReadOnlyHidesAFolderInsideCwd(t *testing.T) {
	t.Parallel()
	dir, c := home(t, ReadOnly)
	c.Cwd = dir + "/state"
	cmd := exec.Command("sh", "-c", "cat neighbour && ! cat pillion/token")
	cmd.Dir = c.Cwd
	ok(t, start(t, cmd, Options{Confine: c}).Wait())
}

func TestWithoutLandlockOnlyFullAccessRuns(t *testing.T) {
	none := func() []Mode { return []Mode{FullAccess} }
	wantError(t, (&Confinement{Mode: ReadOnly}).check(none), "Landlock", "set sandbox to danger-full-access")
	ok(t, (&Confinement{Mode: FullAccess}).check(none))
}
