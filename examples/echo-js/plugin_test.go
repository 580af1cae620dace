package echojs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

// install copies the plugin to where its packages are, as npm install would leave it.
func install(t *testing.T) string {
	dir := rig.Dir(t)
	for _, file := range []string{"examples/echo-js/plugin.mjs", "executor/executor.proto"} {
		rig.WriteFile(t, filepath.Join(dir, file), rig.ReadFile(t, rig.Root(t, file)))
	}
	path := filepath.Join(dir, "examples/echo-js/plugin.mjs")
	rig.Check(t, os.Chmod(path, 0o755))
	rig.Check(t, os.Symlink(filepath.Join(rig.NPM(t, "grpc"), "node_modules"), filepath.Join(dir, "node_modules")))
	return path
}

func TestItPassesTheCheck(t *testing.T) {
	t.Parallel()
	for _, r := range executortest.CheckProgram(t.Context(), executor.Process{Path: install(t), Env: rig.Env(t)}, executortest.Options{}) {
		if r.Verdict != executortest.Passed {
			t.Error(r)
		}
	}
}

func TestItRunsUnderTheHost(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{NoCodex: true, Config: rig.Map{"executors": rig.Map{"js": rig.Map{"plugin": install(t)}}}})
	client := h.Client(t)
	first := client.Ask(t, "héllo from afar")
	long := client.Stream(t, strings.Repeat("on ", 100000), rig.After(first))
	long.UntilText(t, "on on")
	rig.WantState(t, client.Cancel(t, long.Task.ID), a2a.TaskStateCanceled)
	if got := rig.Answer(first) + rig.Answer(client.Ask(t, ", again", rig.After(first))); got != "héllo from afar, again" {
		t.Errorf("the answers were %q", got)
	}
}
