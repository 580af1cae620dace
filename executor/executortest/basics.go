package executortest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/internal/secret"
	"github.com/pillion-dev/pillion/sandbox"
)

func (s *subject) settings(context.Context) error {
	schema, settings := s.client.Info().Settings, s.Config.Settings
	if schema == nil {
		schema = []byte(`{"additionalProperties": false}`)
	}
	if settings == nil {
		settings = []byte("{}")
	}
	return during("its settings", fits(schema, settings))
}

func compile(text json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if text != nil {
		if err := json.Unmarshal(text, &schema); err != nil {
			return nil, fmt.Errorf("not a JSON Schema: %w", err)
		}
	}
	return schema.Resolve(nil)
}

func fits(schema, data json.RawMessage) error {
	resolved, err := compile(schema)
	if err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return fmt.Errorf("%.80q is not JSON", data)
	}
	return resolved.Validate(value)
}

// offers checks that all that the status lists can be picked.
func (s *subject) offers(context.Context) error {
	var faults []error
	offer, seen := s.offer(), map[string]bool{"": true}
	if id := s.status.DefaultModel; id != "" {
		_, err := offer.Model(id)
		faults = append(faults, during("the default", err))
	}
	for _, m := range offer.Models {
		if seen[m.ID] {
			faults = append(faults, fmt.Errorf("the model id %q is empty or repeated", m.ID))
			continue
		}
		seen[m.ID] = true
		_, err := offer.Resolve(catalog.Request{Model: catalog.Pick(m.ID), Effort: catalog.Choice{Reset: true}}, catalog.Selection{})
		faults = append(faults, during("the default", err))
	}
	for _, mode := range s.status.Sandboxes {
		_, err := sandbox.ParseMode(string(mode))
		faults = append(faults, err)
	}
	for _, o := range s.status.Operations {
		_, params := compile(o.Params)
		_, result := compile(o.Result)
		faults = append(faults, during("operation "+o.Name, errors.Join(params, result)))
		if !slices.Contains([]catalog.Risk{catalog.RiskRead, catalog.RiskWrite, catalog.RiskExecute, catalog.RiskAccount}, o.Risk) ||
			!slices.Contains([]catalog.Scope{catalog.ScopeExecutor, catalog.ScopeContext, catalog.ScopeTask}, o.Scope) {
			faults = append(faults, fmt.Errorf("operation %s has an unknown risk (%q) or scope (%q)", o.Name, o.Risk, o.Scope))
		}
	}
	return errors.Join(faults...)
}

func (s *subject) secret(ctx context.Context) error {
	if s.client.Tree() == nil {
		return unexercised("only a launched plugin has one; see CheckProgram")
	}
	for _, wrong := range []secret.Secret{"", secret.Secret(newID())} {
		stranger := secret.Substitute(ctx, wrong)
		if s.client.Ping(stranger) == nil {
			return errors.New("it answered Describe without the launch secret")
		}
		if t := s.short(s.conversation()); t.run(stranger) == nil || len(t.Items()) > 0 {
			return errors.New("it ran a turn without the launch secret")
		}
	}
	return during("after refusing a stranger", s.client.Ping(ctx))
}

// order runs two turns of a conversation. The client holds these, like all others, to the order.
func (s *subject) order(ctx context.Context) error {
	c := s.conversation()
	if err := s.short(c).answered(ctx); err != nil {
		return err
	}
	return during("the second turn", s.short(c).answered(ctx))
}

func (s *subject) concurrency(ctx context.Context) error {
	long, untried := s.long(ctx, s.conversation())
	if long != nil {
		defer func() { _ = long.stop() }()
	}
	a, b := s.short(s.conversation()).begin(ctx), s.short(s.conversation()).begin(ctx)
	if err := errors.Join(a.wait(), b.wait(), s.client.Ping(ctx)); err != nil {
		return during("beside another conversation's turn", err)
	}
	switch {
	case a.shows(b.conversation.ID) || b.shows(a.conversation.ID):
		return errors.New("one conversation's text reached another")
	case a.Thread() != "" && a.Thread() == b.Thread():
		return errors.New("two conversations were bound to one thread")
	case long == nil:
		return untried
	case long.live.Err() != nil:
		return long.endedEarly()
	}
	// Only a turn that was still running can be cancelled.
	if long.stop() == nil && s.Prompts.Long == "" {
		return long.endedEarly()
	}
	return nil
}

// promptly is how soon after a cancel a turn may complete by coincidence.
const promptly = 2 * time.Second

func (s *subject) cancel(ctx context.Context) error {
	c := s.conversation()
	t, err := s.long(ctx, c)
	if err != nil {
		return err
	}
	began := time.Now()
	switch err := t.stop(); {
	case err == nil && s.Prompts.Long == "" && time.Since(began) < promptly:
		return t.endedEarly()
	case err == nil:
		return errors.New("a cancelled turn ran on and completed")
	case !errors.Is(err, context.Canceled):
		return during("a cancelled turn must end as cancelled", err)
	}
	if err := s.short(c).answered(ctx); err != nil {
		return during("the turn after a cancel", err)
	}
	if err := s.turn(s.conversation(), t.Prompt()).begin(ctx).stop(); !errors.Is(err, context.Canceled) {
		return during("a turn that was cancelled as it began", err)
	}
	return nil
}

func (s *subject) release(ctx context.Context) error {
	c := s.conversation()
	if err := s.client.Release(ctx, *c); err != nil {
		return during("releasing an unknown conversation", err)
	}
	if err := s.short(c).run(ctx); err != nil {
		return err
	}
	return s.client.Release(ctx, *c)
}

// exit stops the plugin, in the middle of a turn if it can.
func (s *subject) exit(ctx context.Context) error {
	t, _ := s.long(ctx, s.conversation())
	if err := s.client.Err(); err != nil {
		return err
	}
	closed := make(chan error, 1)
	go func(c *executor.Client) { closed <- c.Close() }(s.client)
	select {
	case <-closed:
	case <-ctx.Done():
		return errors.New("it did not stop")
	}
	if t != nil {
		_ = t.wait()
	}
	if tree := s.client.Tree(); tree != nil {
		return during("on SIGTERM it must exit with status 0, within the grace period", tree.Wait())
	}
	return nil
}
