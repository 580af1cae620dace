package mcp

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func TestNPMClientSupervisesCodexOnASharedHost(t *testing.T) {
	t.Parallel()
	h := rig.NewHost(t, rig.Options{})
	t.Cleanup(func() {
		status, err := pillion(t, h, h.Workspace, "status", "--json").Output()
		if err != nil {
			return // the shared host has stopped by itself
		}
		tree := rig.Tree(parse[api.HostStatus](t, string(status)).PID)
		rig.Check(t, tree[0].Signal(syscall.SIGTERM))
		same(t, len(rig.Survivors(tree, rig.Patience)), 0)
	})
	node := rig.Node(t, "mcp", "cmd/pillion/internal/mcp/testdata/supervise.mjs", append([]string{rig.Pillion(t)}, arguments(h, "mcp", "--approve")...)...)
	node.Dir = h.Workspace
	defer time.AfterFunc(rig.Patience, func() { _ = node.Cancel() }).Stop()
	if out, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	_, err := os.Stat(filepath.Join(h.Workspace, "approved"))
	rig.Check(t, err)
}

// supervisorHome returns a CODEX_HOME that has pillion mcp as a server.
func supervisorHome(t *testing.T, h *rig.Host, flags ...string) string {
	return rig.CodexHome(t, h.Model,
		`model = "plain"`, // Codex's default model gets no list of tools; one that it does not know does
		fmt.Sprintf("mcp_servers.pillion.command = %q", rig.Pillion(t)),
		fmt.Sprintf("mcp_servers.pillion.args = %s", encode(arguments(h, "mcp", flags...))),
		`mcp_servers.pillion.env.GORACE = "atexit_sleep_ms=0"`,
		`mcp_servers.pillion.default_tools_approval_mode = "approve"`,
		`mcp_servers.pillion.required = true`,
		`mcp_servers.pillion.startup_timeout_sec = 100`)
}

func toolCall(tool string, in args) string {
	return fmt.Sprintf("call mcp__pillion/pillion_%s %s", tool, encode(in))
}

func TestCodexAsTheClient(t *testing.T) {
	t.Parallel()
	h := rig.NewHost(t, rig.Options{})
	home := supervisorHome(t, h, "--max-sandbox", "workspace-write", "--approve")
	hosted := rig.CodexExecutor(t, supervisorHome(t, h, "--max-sandbox", "workspace-write", "--approve"))
	hosted["plugin"] = rig.CodexID
	h.Configure(t, rig.Map{"default_executor": rig.CodexID, "executors": rig.Map{"hosted": hosted}})
	h.Start(t)

	parallel(t, "it lists and calls the tools", func(t *testing.T) {
		codex := func(script string) string {
			cmd := rig.Command(t, rig.Codex(t), "exec", "--skip-git-repo-check", script)
			cmd.Dir, cmd.Env = h.Workspace, append(cmd.Env, "CODEX_HOME="+home)
			out, err := cmd.Output()
			rig.Check(t, err)
			return string(out)
		}
		script := model.Steps(toolCall("status", args{}), toolCall("turn", args{"prompt": "patch made.txt", "sandbox": "workspace-write"}))
		contains(t, codex(script), `"mayApprove":true`, `"taskId"`)
		s := supervise(t, h, h.Workspace)
		for _, tool := range s.tools {
			if offered := h.Model.Last(script).Tools; !slices.Contains(offered, "mcp__pillion/"+tool.Name) {
				t.Errorf("Codex offers its model %q, without %s", offered, tool.Name)
			}
		}

		var id string
		for _, c := range use[threadsResult](t, s, "threads", args{"search": "made"}).Conversations {
			id = use[threadsResult](t, s, "threads", args{"contextId": c.ContextID}).Turns[0].TaskID
		}
		said := codex(model.Steps(toolCall("observe", args{"taskId": id, "waitSeconds": 50, "until": attention}), toolCall("interrupt", args{"taskId": "none"})))
		contains(t, said, `"state":"completed"`, "add made.txt", "task_not_found", "fix_input")
		same(t, rig.ReadFile(t, filepath.Join(h.Workspace, "made.txt")), "patched\n")
	})

	parallel(t, "a turn of the host gains no rights from it", func(t *testing.T) {
		script := model.Steps(toolCall("status", args{}), toolCall("turn", args{"prompt": "say wider", "sandbox": "workspace-write"}))
		task := h.Client(t).Ask(t, script, rig.Pick(rig.Map{"executor": "hosted"}))
		contains(t, rig.Answer(task), `"maxSandbox":"read-only"`, `"mayApprove":false`, "forbidden")
	})
}
