package mcp

import (
	"context"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
)

type args = map[string]any

// A supervisor is the client of a pillion mcp that runs from the built binary. It holds every result
// to its tool's output schema.
type supervisor struct {
	*sdk.ClientSession
	tools map[string]*sdk.Tool
}

// arguments returns those with which a command finds that host.
func arguments(h *rig.Host, command string, flags ...string) []string {
	return append([]string{command, "--config", h.ConfigFile, "--state-dir", h.StateDir}, flags...)
}

func pillion(t *testing.T, h *rig.Host, dir, command string, flags ...string) *exec.Cmd {
	cmd := exec.Command(rig.Pillion(t), arguments(h, command, flags...)...)
	cmd.Dir, cmd.Env = dir, h.Env
	return cmd
}

func supervise(t *testing.T, h *rig.Host, dir string, flags ...string) supervisor {
	t.Helper()
	transport := &sdk.CommandTransport{Command: pillion(t, h, dir, "mcp", flags...), TerminateDuration: rig.Patience}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, session.Close()) })
	s := supervisor{session, map[string]*sdk.Tool{}}
	for tool, err := range session.Tools(t.Context(), nil) {
		rig.Check(t, err)
		s.tools[strings.TrimPrefix(tool.Name, "pillion_")] = tool
	}
	return s
}

// attempt returns a result as the model reads it.
func (s supervisor) attempt(t *testing.T, tool string, in args) (text string, failed bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	result, err := s.CallTool(ctx, &sdk.CallToolParams{Name: "pillion_" + tool, Arguments: in})
	rig.Check(t, err)
	text = result.Content[0].(*sdk.TextContent).Text
	same(t, parse[any](t, text), rig.Convert[any](t, result.StructuredContent))
	rules, err := rig.Convert[*jsonschema.Schema](t, s.tools[tool].OutputSchema).Resolve(nil)
	rig.Check(t, err)
	rig.Check(t, rules.Validate(parse[any](t, text)))
	return text, result.IsError
}

func use[Out any](t *testing.T, s supervisor, tool string, in args) Out {
	t.Helper()
	text, failed := s.attempt(t, tool, in)
	if failed {
		t.Fatalf("%s %.200v: %s", tool, in, text)
	}
	return parse[Out](t, text)
}

// refuses requires a structured error that has those words.
func (s supervisor) refuses(t *testing.T, tool string, in args, code api.Code, todo action, words ...string) failure {
	t.Helper()
	text, failed := s.attempt(t, tool, in)
	f := parse[struct{ Error failure }](t, text).Error
	if !failed || f.Code != code || f.Action != todo || f.Message == "" || f.Next == "" {
		t.Errorf("%s %.200v: got %.1000s, want %s and %s", tool, in, text, code, todo)
	}
	contains(t, f.Message+" "+f.Next, words...)
	return f
}

func (s supervisor) start(t *testing.T, in args) turnResult {
	t.Helper()
	return use[turnResult](t, s, "turn", in)
}

// attend waits until a task asks or ends.
func (s supervisor) attend(t *testing.T, taskID string) (o observation) {
	t.Helper()
	rig.Wait(t, "a request or the task's end", func() bool {
		o = use[observation](t, s, "observe", args{"taskId": taskID, "waitSeconds": 50, "until": attention, "cursor": "start"})
		return o.Request != nil || o.State.Final()
	})
	return o
}

// finish runs a turn that must complete.
func (s supervisor) finish(t *testing.T, in args) observation {
	t.Helper()
	o := s.attend(t, s.start(t, in).TaskID)
	if o.State != api.Completed {
		t.Fatalf("%.200v: %s", in, encode(o))
	}
	return o
}

// whole reads all the pages of an item or a request.
func (s supervisor) whole(t *testing.T, in args) (text string) {
	t.Helper()
	for {
		page := use[observation](t, s, "observe", in).Page
		if text += page.Text; page.NextOffset == 0 {
			same(t, len(text), page.Size)
			return text
		}
		in["offset"] = page.NextOffset
	}
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	rig.Check(t, json.Unmarshal([]byte(text), &value))
	return value
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%.2000s", diff)
	}
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in: %.2000s", word, text)
		}
	}
}

func parallel(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}
