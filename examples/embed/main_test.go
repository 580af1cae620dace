//go:build linux

package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// files lists all that is below a folder.
func files(t *testing.T, dir string) (names []string) {
	rig.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names[1:]
}

func TestItRunsCodexFromItsOneBinary(t *testing.T) {
	binary, scripted := rig.BuildAlone(t, "embed"), rig.Model(t)
	embed := func(t *testing.T, home, prompt string) *exec.Cmd {
		cmd := rig.Command(t, binary, prompt)
		cmd.Dir, cmd.Stderr = rig.Dir(t), t.Output()
		cmd.Env = append(cmd.Env, "HOME="+home, "CODEX_HOME="+rig.CodexHome(t, scripted), "PATH="+filepath.Dir(rig.Codex(t))+":"+os.Getenv("PATH"))
		return cmd
	}

	t.Run("it answers, and leaves no file", func(t *testing.T) {
		t.Parallel()
		home := rig.Dir(t)
		cmd := embed(t, home, "exec pwd")
		answer, err := cmd.Output()
		if err != nil || !strings.Contains(string(answer), "\n"+cmd.Dir+"\n") {
			t.Errorf("it answered %q (%v), and not with %s", answer, err, cmd.Dir)
		}
		if left := slices.Concat(files(t, home), files(t, cmd.Dir)); len(left) > 0 {
			t.Errorf("it left %q", left)
		}
	})

	t.Run("SIGKILL in mid-turn leaves no process", func(t *testing.T) {
		t.Parallel()
		cmd := embed(t, rig.Dir(t), model.Steps("exec sleep 600", "hang"))
		rig.Check(t, cmd.Start())
		var tree []rig.Process
		rig.Wait(t, "the agent's command", func() bool {
			tree = rig.Tree(cmd.Process.Pid)
			return slices.ContainsFunc(tree, func(p rig.Process) bool { return p.Line == "sleep 600" })
		})
		rig.Check(t, cmd.Process.Kill())
		_ = cmd.Wait() // killed
		for _, p := range rig.Survivors(tree, rig.Patience/8) {
			t.Errorf("%v outlived the program", p)
			_ = p.Kill()
		}
	})
}
