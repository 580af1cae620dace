package acp

import (
	"cmp"
	"context"
	"slices"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/sandbox"
)

// probe starts an agent to learn what it offers. It calls report once, and then cleans up.
func (p *plugin) probe(ctx context.Context, report func(executor.Status, *executor.Error)) {
	status := executor.Status{
		Readiness: catalog.Ready, Sandboxes: sandbox.Enforceable(), NoFork: true, NoThreads: true,
		// In another folder Gemini cannot find a session, and OpenCode waits for ever.
		Capabilities: catalog.Capabilities{Approvals: true, Instructions: true, Env: true, LooseSandbox: true, FixedCwd: !p.profile.moves},
	}
	fail := func(err error) { report(status, p.classify(err, executor.Unavailable)) }
	mode := cmp.Or(p.config.Sandbox, sandbox.ReadOnly)
	if !slices.Contains(status.Sandboxes, mode) {
		fail(executor.Errorf(executor.Unavailable, "sandbox %s cannot be enforced on this agent here: that takes Linux 6.2 or later, with Landlock", mode).
			WithRemedy("to run it unconfined, set the executor's sandbox to %s", sandbox.FullAccess))
		return
	}
	a, err := p.start(ctx, p.errandTerms(""))
	if err != nil {
		fail(err)
		return
	}
	defer a.cell.remove(p.config.Log)
	if err := p.survey(ctx, a, &status); err != nil {
		fail(err)
	} else {
		report(status, nil)
	}
	p.dismiss(ctx, a)
}

// survey fills in the status from a new session.
func (p *plugin) survey(ctx context.Context, a *agent, status *executor.Status) error {
	g := a.greeting
	status.DisplayName, status.Version = cmp.Or(g.Info.Title, g.Info.Name), g.Info.Version
	status.Capabilities.Resume = g.resumes()
	status.NoFork, status.NoThreads = !g.resumes() || g.Can.Session.Fork == nil, !g.resumes() || g.Can.Session.List == nil
	if err := a.open(ctx, ""); err != nil {
		return err
	}
	// Such an agent opens a session without a login, and fails only at the first prompt.
	var auth struct {
		State string `json:"state"`
	}
	if g.Can.Auth.Status != nil && a.conn.Call(ctx, "auth/status", struct{}{}, &auth) == nil && auth.State == "unauthenticated" {
		return executor.Errorf(executor.AuthRequired, "the agent is not logged in")
	}

	models := a.session.find(categoryModel)
	if models.category == "" {
		return nil
	}
	status.DefaultModel = models.current
	for _, id := range []string{models.current, p.config.Model} {
		if id != "" && !models.offers(id) {
			models.choices = append(models.choices, choice{Value: id})
		}
	}
	// The agent's own model comes first, while its effort is still the agent's own too.
	own := a.model()
	for _, c := range models.choices {
		model := own
		if c.Value != models.current && models.id != "" { // what a model offers shows only once it is chosen
			if err := a.choose(ctx, models, c.Value); refusal(err) != nil {
				model = catalog.Model{InputModes: own.InputModes}
			} else if err != nil {
				return a.explain(err)
			} else {
				model = a.model()
			}
		}
		model.ID, model.DisplayName, model.Description = c.Value, cmp.Or(c.Name, c.Value), c.Description
		status.Models = append(status.Models, model)
	}
	return nil
}

// model returns what the session's current model offers.
func (a *agent) model() catalog.Model {
	effort := a.session.find(categoryEffort)
	m := catalog.Model{InputModes: []string{"text/plain"}, Efforts: effort.values(), DefaultEffort: effort.first([]string{effort.current})}
	if a.greeting.Can.Prompt.Image {
		m.InputModes = append(m.InputModes, "image/png", "image/jpeg", "image/gif", "image/webp")
	}
	for _, o := range a.session.options() {
		m.Options = append(m.Options, catalog.Option{
			ID: o.id, DisplayName: o.name, Description: o.description, Values: o.values(), Default: o.first([]string{o.current}),
		})
	}
	return m
}

// dismiss stops a probe's agent, and takes its empty session out of the user's list. That is a
// courtesy, so a failure is ignored.
func (p *plugin) dismiss(ctx context.Context, a *agent) {
	id, deletes := a.session.id, a.greeting.Can.Session.Delete != nil
	if id != "" && deletes {
		_ = a.conn.Call(ctx, "session/delete", sessionParams{SessionID: id}, nil)
	}
	a.stop()
	if id != "" && !deletes && p.profile.deleteArgs != nil && ctx.Err() == nil {
		_, _ = p.subcommand(ctx, a.cell, append(slices.Clip(p.profile.deleteArgs), id)...)
	}
}
