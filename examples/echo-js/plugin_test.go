package echojs_test

import (
	"os"
	"path/filepath"
	"testing"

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
