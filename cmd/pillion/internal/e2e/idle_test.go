package e2e

import (
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func TestIdleConversationIsReleased(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{Codex: rig.Map{"idle_timeout": "300ms"}, CodexSettings: deskSettings(t)})
	c := h.Client(t)
	script := model.Steps("call mcp__desk/look {}", "gate idle", "say through the host")
	s := c.Stream(t, script)
	open := reachGate(t, h, "idle")
	server := wantSole(t, "MCP server", commandsWith(h, "desk.mjs"))
	open()
	first := s.Finish(t)
	rig.Wait(t, "the MCP server to end", func() bool { return !server.Alive() })

	var conversation api.Context
	h.Get(t, "/v1/contexts/"+first.ContextID, &conversation)
	const typed = "gate terminal"
	ended := make(chan error, 1)
	rig.Wait(t, "codex to take the thread", func() bool {
		codex := rig.Command(t, rig.Codex(t), "exec", "--skip-git-repo-check", "resume", conversation.Thread, typed)
		codex.Dir, codex.Env = h.Workspace, append(codex.Env, "CODEX_HOME="+h.CodexHome)
		var printed strings.Builder
		codex.Stdout, codex.Stderr = &printed, &printed
		go func() { ended <- codex.Run() }()
		select {
		case <-h.Model.Gate("terminal").Reached():
			return true
		case err := <-ended:
			if !strings.Contains(printed.String(), "active writer") { // The release may still be under way.
				t.Fatalf("codex ended with %v: %s", err, &printed)
			}
			return false
		}
	})
	wantSame(t, "the first prompt that codex sent", h.Model.Last(typed).Users[0], script)
	wantFailure(t, c.Send(t, "say meanwhile", rig.After(first)), "context_in_use")
	h.Model.Gate("terminal").Open()
	rig.Check(t, rig.Receive(t, "codex to exit", ended))

	wantHistory(t, h, first, script, typed)
}
