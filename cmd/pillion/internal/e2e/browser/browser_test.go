// Package browser tests the console and the picker in Chromium, against the real Codex.
package browser

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/browser"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// A desk is the one browser and the one host that the tests share.
type desk struct {
	browser.Browser
	host *rig.Host
}

func TestConsole(t *testing.T) {
	m := rig.Model(t)
	other := rig.CodexExecutor(t, rig.CodexHome(t, m, "model_providers.scripted.requires_openai_auth = true"))
	other["plugin"], other["display_name"] = rig.CodexID, "Work account"
	h := rig.StartHost(t, rig.Options{
		Model:         m,
		CodexSettings: []string{"features.default_mode_request_user_input = true", "tools.update_plan.enabled = true"},
		Config:        rig.Map{"default_executor": rig.CodexID, "executors": rig.Map{"work": other}},
	})
	d := desk{browser.Start(t), h}

	t.Run("signing in", d.signingIn)
	t.Run("a turn by keyboard", d.byKeyboard)
	t.Run("reloading, steering, queueing and stopping", d.midTurn)
	t.Run("approvals and questions", d.requests)
	t.Run("output stays text", d.staysText)
	t.Run("long output", d.longOutput)
	t.Run("attachments", d.attachments)
	t.Run("conversations", d.conversations)
	t.Run("logging in, and changing executor", d.executors)
	t.Run("more windows than connections", d.manyWindows)
	t.Run("below a path", d.belowAPath)
	t.Run("the picker alone", d.pickerAlone)
	t.Run("a host that restarts", d.restart)
}

// begin returns the address of a new conversation that has had these turns.
func (d desk) begin(t *testing.T, prompts ...string) (fragment string) {
	t.Helper()
	client := d.host.Client(t)
	first := client.Ask(t, prompts[0])
	for _, prompt := range prompts[1:] {
		client.Ask(t, prompt, rig.After(first))
	}
	return "&context=" + first.ContextID
}

// otherModel returns a model of Codex that is not its default, and an effort that is not that model's.
func (d desk) otherModel(t *testing.T) (catalog.Model, string) {
	t.Helper()
	var all catalog.Catalog
	d.host.Post(t, "/v1/catalog/refresh", nil, &all)
	codex, err := all.Executor(rig.CodexID)
	rig.Check(t, err)
	for _, m := range slices.Backward(codex.Models) {
		for j, effort := range m.Efforts {
			if !m.Hidden && m.ID != codex.DefaultModel && j > 0 && m.Efforts[j-1].ID == m.DefaultEffort {
				return m, effort.ID
			}
		}
	}
	t.Fatalf("no second model with an effort above its default: %+v", codex.Models)
	return catalog.Model{}, ""
}

// call returns the step that calls one of the agent's tools.
func call(tool string, arguments rig.Map) string {
	text, _ := json.Marshal(arguments)
	return "call " + tool + " " + string(text)
}

var steps = model.Steps
