package main

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pillion-dev/pillion/testdata/rig"
)

// A bridge is pillion mcp, reached through the MCP SDK's client.
type bridge struct {
	t       rig.T
	session *mcp.ClientSession
}

// bridge starts one for a running host.
func (b *bench) bridge(h *rig.Host) bridge {
	cmd := rig.Command(b, rig.Pillion(b), "mcp", "--config", h.ConfigFile, "--state-dir", h.StateDir)
	cmd.Dir, cmd.Env = h.Workspace, h.Env
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(rig.Context(b), &mcp.CommandTransport{Command: cmd}, nil)
	rig.Check(b, err)
	b.Cleanup(func() { session.Close() })
	return bridge{b, session}
}

// call calls a tool that must succeed, and decodes its structured result.
func (m bridge) call(tool string, arguments rig.Map, result any) {
	got, err := m.session.CallTool(rig.Context(m.t), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	rig.Check(m.t, err)
	data, err := json.Marshal(got.StructuredContent)
	rig.Check(m.t, err)
	if got.IsError {
		m.t.Fatalf("%s: %s", tool, rig.Convert[json.RawMessage](m.t, got))
	}
	rig.Check(m.t, json.Unmarshal(data, result))
}
