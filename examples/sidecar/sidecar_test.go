package sidecar_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// An app is the running example, as its user sees it.
type app struct {
	t        *testing.T
	userData string
	cmd      *exec.Cmd
	keyboard io.WriteCloser
	screen   *bufio.Reader
}

// install returns a folder for an app's data, in which Codex is set up with the scripted model.
func install(t *testing.T, m *model.Server) (userData string) {
	config, err := json.Marshal(rig.Map{"executors": rig.Map{rig.CodexID: rig.CodexExecutor(t, rig.CodexHome(t, m))}})
	rig.Check(t, err)
	return filepath.Dir(rig.WriteFile(t, filepath.Join(rig.Dir(t), "pillion.yaml"), string(config)))
}

func launch(t *testing.T, userData string, env ...string) *app {
	a := &app{t: t, userData: userData, cmd: rig.Command(t, "node", rig.Root(t, "examples/sidecar/main.mjs"), rig.Pillion(t), userData)}
	a.cmd.Dir, a.cmd.Stderr = "/", os.Stderr // as when started from the Finder
	a.cmd.Env = append(a.cmd.Env, env...)
	screen, err := a.cmd.StdoutPipe()
	rig.Check(t, err)
	a.screen = bufio.NewReader(screen)
	a.keyboard, err = a.cmd.StdinPipe()
	rig.Check(t, err)
	rig.Check(t, a.cmd.Start())
	a.expect("Ctrl-D quits.\n")
	return a
}

// expect reads up to that text, and returns what it read.
func (a *app) expect(text string) string {
	a.t.Helper()
	defer time.AfterFunc(rig.Patience, func() { _ = a.cmd.Process.Kill() }).Stop()
	var seen strings.Builder
	for !strings.HasSuffix(seen.String(), text) {
		c, err := a.screen.ReadByte()
		if err != nil {
			a.t.Fatalf("the app showed %q, and never %q", &seen, text)
		}
		seen.WriteByte(c)
	}
	return seen.String()
}

// enter types a line, and expects those texts in order.
func (a *app) enter(line string, texts ...string) (seen string) {
	a.t.Helper()
	_, err := fmt.Fprintln(a.keyboard, line)
	rig.Check(a.t, err)
	for _, text := range texts {
		seen += a.expect(text)
	}
	return seen
}

func (a *app) host() (host rig.API) {
	rig.Check(a.t, json.Unmarshal([]byte(rig.ReadFile(a.t, filepath.Join(a.userData, "pillion", "host.json"))), &host))
	return host
}

func (a *app) quit() {
	a.t.Helper()
	tree := rig.Tree(a.cmd.Process.Pid)
	rig.Check(a.t, a.keyboard.Close())
	rig.Check(a.t, a.cmd.Wait())
	if left := rig.Survivors(tree, 0); len(left) > 0 {
		a.t.Errorf("the app has quit, yet these live: %v", left)
	}
}

func TestSidecar(t *testing.T) {
	m, project, outside := rig.Model(t), rig.Dir(t), rig.Dir(t)
	a := launch(t, install(t, m))

	a.enter("send say too soon", "Error: open a folder first")
	a.enter("open "+project, "Opened "+project)
	a.enter("send "+model.Steps("say Half \x1b[2Jof it", "gate streaming", "patch made.txt", "say  and the rest"), "Half [2Jof it")
	m.Gate("streaming").Open()
	a.expect(" and the rest\n[completed]")
	rig.ReadFile(t, filepath.Join(project, "made.txt"))
	a.enter("models", "Codex is ready: ", m.Last("Half").Model)

	a.enter("send "+model.Steps("escalate touch "+outside+"/approved", "escalate touch "+outside+"/declined"), "/approved", "approve or decline?")
	a.enter("approve", "/declined", "approve or decline?")
	a.enter("decline", "[completed]")
	if made, _ := filepath.Glob(outside + "/*"); !slices.Equal(made, []string{outside + "/approved"}) {
		t.Errorf("the commands made %q, want only the approved one's file", made)
	}
	a.enter("send hang", "hanging")
	a.enter("cancel", "[canceled]")
	a.enter("send escalate true", "approve or decline?")
	a.enter("cancel", "[canceled]")
	a.enter("approve", "Error: nothing is being asked")

	a.enter("restart", "Restarted")
	a.enter("open "+project, "> say Half", "and the rest\n[completed]", "> hang\nhanging \n[canceled]", "Opened")
	a.enter("send say Welcome back", "Welcome back\n[completed]")
	if seen := m.Last("Welcome back").Users; len(seen) != 5 {
		t.Errorf("after the restart the model saw %q, want all five prompts", seen)
	}

	// A second app, on the same project, shares nothing with the first.
	other := launch(t, install(t, m))
	if seen := other.enter("open "+project, "Opened"); seen != "Opened" {
		t.Errorf("the second app shows %q", seen)
	}
	other.enter("send " + model.Steps("gate other", "say Undisturbed"))
	if status := a.host().As(other.host().Token).Do(t, http.MethodGet, "/v1/contexts", nil).Status; status != http.StatusUnauthorized {
		t.Errorf("one app's token got the status %d from the other's host", status)
	}

	a.enter("send exec sleep 303")
	var tree []rig.Process
	rig.Wait(t, "the command", func() bool {
		tree = rig.Tree(a.cmd.Process.Pid)
		return slices.ContainsFunc(tree, func(p rig.Process) bool { return p.Line == "sleep 303" })
	})
	rig.Check(t, a.cmd.Process.Kill())
	_ = a.cmd.Wait() // It was killed.
	a = launch(t, a.userData)
	if left := rig.Survivors(tree, 2*time.Second); len(left) > 0 {
		t.Errorf("the app was killed, yet these live: %v", left)
	}
	a.enter("open "+project, "> exec sleep 303", "[failed]", "Opened")
	a.enter("send say Once more", "Once more\n[completed]")
	a.quit()

	m.Gate("other").Open()
	other.expect("Undisturbed\n[completed]")
	other.quit()
}

func TestAFirstLaunchNeedsNoFile(t *testing.T) {
	const codex = "PILLION_EXECUTORS__CODEX_APP_SERVER__"
	a := launch(t, filepath.Join(rig.Dir(t), "new"), codex+"SETTINGS__CODEX_PATH="+rig.Codex(t), codex+"ENV__CODEX_HOME="+rig.CodexHome(t, rig.Model(t)))
	a.enter("open "+rig.Dir(t), "Opened")
	a.enter("send say Hello", "Hello\n[completed]")
	a.quit()
}
