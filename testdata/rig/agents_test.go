package rig_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func TestCodexFollowsScripts(t *testing.T) {
	t.Parallel()
	m := rig.Model(t)
	for script, want := range map[string][]string{
		"hello": {"echo: hello | model=", "users=1"},
		model.Steps("think", "search cats", "exec echo one", model.Together("exec echo two", "exec echo three")): {
			"pondering", `"query":"cats"`, "tool said: ", `three\n`},
		model.Steps("unicode 2", "cut", "say <b>"): {"Reconnecting", model.Text("unicode 2") + "<b>"},
		"fail context_length_exceeded":             {"context window"},
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			codex := exec.CommandContext(t.Context(), rig.Codex(t), "exec", "--json", "--skip-git-repo-check", script)
			codex.Dir = rig.Dir(t)
			codex.Env = rig.Env(t, "CODEX_HOME="+rig.CodexHome(t, m, rig.CodexRetries))
			out, err := codex.CombinedOutput()
			for _, text := range want {
				if !strings.Contains(string(out), text) {
					t.Errorf("no %q in the output (%v):\n%s", text, err, out)
				}
			}
			if len(m.Last(script).Tools) == 0 {
				t.Errorf("no request with tools was recorded")
			}
		})
	}
}
