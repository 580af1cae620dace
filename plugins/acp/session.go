package acp

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
	"github.com/pillion-dev/pillion/sandbox"
)

// The categories of config options. Their ids differ between agents.
const (
	categoryModel  = "model"
	categoryEffort = "thought_level"
	categoryMode   = "mode"
)

// A session is the agent's conversation, with what can be chosen in it.
type session struct {
	id        string
	selectors []selector
}

// A selector is one thing to choose, whichever way the agent offers it.
type selector struct {
	id                string // of the config option; empty for the older models and modes
	category          string
	name, description string
	current           string
	choices           []choice // flat, and each with a Value
}

// find returns the selector of that category, or the zero one.
func (s *session) find(category string) selector {
	if i := slices.IndexFunc(s.selectors, func(o selector) bool { return o.category == category }); i >= 0 {
		return s.selectors[i]
	}
	return selector{}
}

// options returns what tunes the model beyond effort. Other categories may grant rights.
func (s *session) options() []selector {
	return slices.DeleteFunc(slices.Clone(s.selectors), func(o selector) bool {
		return o.category != "model_config" && o.category != "speed"
	})
}

// take replaces the config options with those in an answer of the agent's, and adds the older forms.
func (s *session) take(state sessionState) {
	var selectors []selector
	for _, o := range state.Options {
		if current, ok := o.Current.(string); ok && o.Type == "select" {
			selectors = append(selectors, selector{o.ID, o.Category, o.Name, o.Description, current, flatten(o.Choices)})
		}
	}
	if m := state.Models; len(m.Available) > 0 {
		selectors = append(selectors, selector{category: categoryModel, current: m.Current, choices: flatten(m.Available)})
	}
	if m := state.Modes; len(m.Available) > 0 {
		selectors = append(selectors, selector{category: categoryMode, current: m.Current, choices: flatten(m.Available)})
	}
	older := slices.DeleteFunc(s.selectors, func(o selector) bool { return o.id != "" })
	s.selectors = slices.Concat(selectors, older)
}

func flatten(choices []choice) (flat []choice) {
	for _, c := range choices {
		if c.Value = cmp.Or(c.Value, c.ModelID, c.ModeID); c.Value != "" {
			flat = append(flat, c)
		}
		flat = append(flat, flatten(c.Group)...)
	}
	return flat
}

func (o selector) offers(value string) bool {
	return slices.ContainsFunc(o.choices, func(c choice) bool { return c.Value == value })
}

// first returns the first of these values that is on offer.
func (o selector) first(values []string) string {
	if i := slices.IndexFunc(values, o.offers); i >= 0 {
		return values[i]
	}
	return ""
}

func (o selector) values() []catalog.Value {
	var values []catalog.Value
	for _, c := range o.choices {
		values = append(values, catalog.Value{ID: c.Value, Description: cmp.Or(c.Description, c.Name)})
	}
	return values
}

// open begins a session, or resumes the one with that id.
func (a *agent) open(ctx context.Context, id string) error {
	method := "session/new"
	switch {
	case id == "":
	case a.greeting.Can.Session.Resume != nil:
		method = "session/resume"
	case a.greeting.Can.Load:
		method = "session/load"
	default:
		return executor.Errorf(executor.ContextLost, "the process that held this conversation is gone, and the agent cannot resume one").
			WithRemedy("start a new conversation")
	}
	var state sessionState
	err := a.conn.Call(ctx, method, openParams{SessionID: id, Cwd: a.cell.cwd}, &state)
	if e := refusal(err); e != nil && e.Code != codeAuthRequired && id != "" {
		return executor.Errorf(executor.ContextLost, "the agent cannot resume this conversation: %s", describe(e)).
			WithRemedy("start a new conversation")
	}
	if err != nil {
		return a.explain(err)
	}
	if a.session.id = cmp.Or(id, state.SessionID); a.session.id == "" {
		return errors.New("session/new: the agent named no session")
	}
	a.session.take(state)
	return nil
}

// choose sets one selector.
func (a *agent) choose(ctx context.Context, o selector, value string) error {
	method, params := "session/set_config_option", sessionParams{SessionID: a.session.id}
	switch {
	case o.id != "":
		params.ConfigID, params.Value = o.id, value
	case o.category == categoryModel:
		method, params.ModelID = "session/set_model", value
	default:
		method, params.ModeID = "session/set_mode", value
	}
	var state sessionState
	err := a.conn.Call(ctx, method, params, &state)
	if err == nil && state.Options != nil {
		a.session.take(state)
	}
	return err
}

// configure applies a turn's whole selection, every time: agents forget parts of it in a load, and
// change their mode by themselves.
func (p *plugin) configure(ctx context.Context, a *agent, t *executor.Turn) error {
	pick := func(what string, o selector, value string) error {
		if value == "" {
			return nil
		}
		// Models that an operator added are in no listing.
		if !o.offers(value) && o.category != categoryModel {
			return executor.Errorf(executor.InvalidInput, "the agent does not offer the %s %q here%s", what, value, o.valid())
		}
		err := a.choose(ctx, o, value)
		if e := refusal(err); e != nil && e.Code != codeAuthRequired {
			return executor.Errorf(executor.InvalidInput, "the agent refused the %s %q: %s", what, value, describe(e))
		}
		return err
	}
	s := &a.session
	// The mode comes first, as it may bring a model of its own, and efforts depend on the model.
	if !p.unattend(ctx, a, t) {
		modes := s.find(categoryMode)
		mode := cmp.Or(p.settings.AskMode, modes.first(p.profile.askModes))
		if mode == "" && p.settings.UnattendedMode != "" && !isUnattended(t) {
			return executor.Errorf(executor.Unsupported, "no mode is known in which the agent asks").
				WithRemedy("set settings.ask_mode beside settings.unattended_mode%s", modes.valid())
		}
		if isUnattended(t) {
			mode = cmp.Or(p.settings.UnattendedMode, mode)
		}
		if err := pick("mode", modes, mode); err != nil {
			return err
		}
	}
	if err := pick("model", s.find(categoryModel), t.Model); err != nil {
		return err
	}
	if err := pick("effort", s.find(categoryEffort), t.Effort); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(t.Options)) {
		var option selector
		if i := slices.IndexFunc(s.selectors, func(o selector) bool { return o.id == id }); i >= 0 {
			option = s.selectors[i]
		}
		if err := pick(id, option, t.Options[id]); err != nil {
			return err
		}
	}
	return nil
}

// isUnattended reports whether a turn was given the right to write, and nobody to ask.
func isUnattended(t *executor.Turn) bool { return !t.Approvals && t.Sandbox != sandbox.ReadOnly }

// unattend tries the profile's mode for an unattended turn. The agent's own policy may forbid it.
func (p *plugin) unattend(ctx context.Context, a *agent, t *executor.Turn) bool {
	modes := a.session.find(categoryMode)
	mode := modes.first(p.profile.unattendedModes)
	return isUnattended(t) && p.settings.UnattendedMode == "" && mode != "" && a.choose(ctx, modes, mode) == nil
}

func (o selector) valid() string {
	if len(o.choices) == 0 {
		return ""
	}
	var ids []string
	for _, c := range o.choices {
		ids = append(ids, c.Value)
	}
	return "; valid: " + strings.Join(ids, ", ")
}

// refusal returns the agent's own error, if that is why a call failed.
func refusal(err error) *jsonrpc.Error {
	e, _ := errors.AsType[*jsonrpc.Error](err)
	return e
}
