// Gated is a plugin that needs a setting, and a login that the user finishes elsewhere: by creating
// the file that the setting names. No real agent does that without its provider.
package main

import (
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
)

var _ executor.Checker = (*gated)(nil)

type gated struct {
	Proof   string `json:"proof"`
	changed func(topic string)
}

func (g *gated) Start(_ context.Context, c executor.Config) error {
	g.changed = c.Changed
	return json.Unmarshal(c.Settings, g)
}

func (g *gated) loggedIn() bool {
	_, err := os.Stat(g.Proof)
	return err == nil
}

func (g *gated) Check(context.Context) (executor.Status, error) {
	status := executor.Status{LoginOperation: "enter", Operations: []catalog.Operation{{
		Name: "enter", Risk: catalog.RiskAccount, Scope: catalog.ScopeExecutor,
		Params: json.RawMessage(`{"type": "object", "required": ["region", "password"],
			"properties": {"region": {"type": "string", "enum": ["east", "west"]}, "password": {"type": "string"}}}`),
		Result: json.RawMessage(`{"type": "object", "properties": {"code": {"title": "Your code"}}}`),
	}}}
	if !g.loggedIn() {
		status.Readiness, status.Reason = catalog.AuthRequired, "nobody is logged in"
	}
	return status, nil
}

func (g *gated) Operate(_ context.Context, c executor.Call) (json.RawMessage, error) {
	var params struct{ Region, Password string }
	if err := json.Unmarshal(c.Params, &params); err != nil {
		return nil, err
	}
	go func() {
		for !g.loggedIn() {
			time.Sleep(20 * time.Millisecond)
		}
		g.changed(executor.TopicStatus)
	}()
	return json.Marshal(map[string]string{"code": params.Region + "-" + params.Password[:2]})
}

// Run breaks no rule, but says nothing.
func (g *gated) Run(context.Context, *executor.Turn) error { return nil }

func main() {
	settings := json.RawMessage(`{"type": "object", "required": ["proof"], "properties": {"proof": {"type": "string"}}}`)
	executor.Serve(executor.Info{Name: "gated", Settings: settings}, &gated{})
}
