package rig_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// converse holds one turn with the agent, allowing all that it asks, and returns its updates.
func converse(t *testing.T, agent rig.Agent, prompt string) string {
	cwd := rig.Dir(t)
	cmd := rig.Command(t, agent.Command[0], agent.Command[1:]...)
	cmd.Dir, cmd.Env = cwd, append(cmd.Env, agent.Environ()...)
	stdin, err := cmd.StdinPipe()
	rig.Check(t, err)
	stdout, err := cmd.StdoutPipe()
	rig.Check(t, err)
	rig.Check(t, cmd.Start())
	defer func() {
		stdin.Close()
		_ = cmd.Wait() // only its answers are under test
	}()
	in, out := json.NewDecoder(stdout), json.NewEncoder(stdin)
	var updates strings.Builder
	call := func(method string, params rig.Map) (session string) {
		rig.Check(t, out.Encode(rig.Map{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
		for {
			var m struct {
				ID, Error json.RawMessage
				Method    string
				Result    struct{ SessionID string }
				Params    struct {
					Update  json.RawMessage
					Options []struct{ Kind, OptionID string }
				}
			}
			rig.Check(t, in.Decode(&m))
			if m.Error != nil {
				t.Fatalf("%s: %s", method, m.Error)
			}
			if m.Method == "" {
				return m.Result.SessionID
			}
			updates.Write(m.Params.Update)
			for _, o := range m.Params.Options {
				if o.Kind == "allow_once" {
					outcome := rig.Map{"outcome": "selected", "optionId": o.OptionID}
					rig.Check(t, out.Encode(rig.Map{"jsonrpc": "2.0", "id": m.ID, "result": rig.Map{"outcome": outcome}}))
				}
			}
		}
	}
	call("initialize", rig.Map{"protocolVersion": 1})
	session := call("session/new", rig.Map{"cwd": cwd, "mcpServers": []any{}})
	call("session/prompt", rig.Map{"sessionId": session, "prompt": []rig.Map{{"type": "text", "text": prompt}}})
	return updates.String() + rig.ReadFile(t, cwd+"/new.txt")
}

func TestACPAgentsFollowScripts(t *testing.T) {
	t.Parallel()
	for name, agent := range map[string]func(rig.T, *model.Server) rig.Agent{
		"opencode": func(t rig.T, m *model.Server) rig.Agent { return rig.OpenCode(t, m, "ask") },
		"gemini":   rig.Gemini,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := rig.Model(t)
			script := model.Steps("think", "patch new.txt", model.Together("exec expr 40 + 2", "exec expr 50 + 3"), "hello")
			got := converse(t, agent(t, m), script)
			for _, want := range []string{"pondering", "echo: hello | model=", "users=1", "}patched\n"} {
				if !strings.Contains(got, want) {
					t.Errorf("no %q in %s", want, got)
				}
			}
			outputs := m.Last(script).Outputs
			if len(outputs) != 3 || !strings.Contains(outputs[1], "42") || !strings.Contains(outputs[2], "53") {
				t.Errorf("the model saw the outputs %q", outputs)
			}
		})
	}
}
