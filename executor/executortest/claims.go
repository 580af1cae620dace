package executortest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
)

// noThread has the form of most agents' ids, and is none of them.
const noThread = "0198c0de-0000-7000-8000-000000000000"

// claims returns a check for each capability and operation that the status claims.
func (s *subject) claims() (steps []step) {
	claim := func(claimed bool, name string, run func(context.Context) error) {
		if claimed {
			steps = append(steps, step{name, run})
		}
	}
	can, p := s.status.Capabilities, s.Prompts
	claim(can.Steer, "steer", s.steer)
	claim(can.Approvals, "approvals", needs("ask", p.Ask, s.approvals))
	claim(can.Resume, "resume", s.resume)
	claim(can.Fork, "fork", s.fork)
	claim(can.Threads, "threads", s.threads)
	claim(can.OutputSchema, "outputSchema", needs("structured", p.Structured, s.outputSchema))
	claim(can.Instructions, "instructions", needs("instructions", p.Instructions, s.instructions))
	claim(can.Tools, "tools", needs("tool", p.Tool, s.tools))
	claim(can.Env, "env", needs("env", p.Env, s.env))
	for _, o := range s.status.Operations {
		steps = append(steps, step{"operation " + o.Name, func(ctx context.Context) error { return s.operation(ctx, o) }})
	}
	return steps
}

func needs(name, prompt string, check func(context.Context) error) func(context.Context) error {
	if prompt != "" {
		return check
	}
	return func(context.Context) error { return unexercised(fmt.Sprintf("it needs the prompt %q", name)) }
}

func (s *subject) steer(ctx context.Context) error {
	t, err := s.long(ctx, s.conversation())
	if err != nil {
		return err
	}
	err = s.client.Steer(ctx, t.Turn, []executor.Part{{Text: "Go on."}})
	switch ended := t.stop(); {
	case errors.Is(err, executor.ErrTurnEnded) && ended == nil:
		return t.endedEarly()
	case err != nil:
		return during("a running turn refused a steer", err)
	case errors.Is(ended, context.Canceled):
		return nil
	default:
		return during("the steered turn", ended)
	}
}

func (s *subject) approvals(ctx context.Context) error {
	for _, decision := range []executor.Decision{executor.Decline, executor.Accept} {
		t := s.turn(s.conversation(), s.Prompts.Ask)
		t.Approvals = true
		t.OnAsk = func(_ context.Context, r executor.Request) (executor.Reply, error) {
			reply := executor.Reply{Decision: decision, Answers: map[string][]string{}}
			for _, q := range r.Questions {
				if decision == executor.Accept {
					reply.Answers[q.ID] = []string{"yes"}
				}
			}
			return reply, nil
		}
		if err := t.run(ctx); err != nil {
			return during(fmt.Sprintf("with the answer %q", decision), err)
		}
		if len(t.Requests()) == 0 {
			return errors.New("the prompt \"ask\" led to no request")
		}
	}
	t := s.turn(s.conversation(), s.Prompts.Ask)
	t.Approvals = true
	t.OnAsk = func(ctx context.Context, _ executor.Request) (executor.Reply, error) {
		t.cancel()
		return executor.Reply{}, ctx.Err()
	}
	if err := t.run(ctx); !errors.Is(err, context.Canceled) {
		return fmt.Errorf("a turn that was cancelled while it waited for an answer ended with: %s", fmt.Sprint(err))
	}
	return nil
}

// bound returns a conversation with history.
func (s *subject) bound(ctx context.Context) (*executor.Conversation, error) {
	c := s.conversation()
	err := s.short(c).answered(ctx)
	if err == nil && c.Thread == "" {
		err = errors.New("a turn completed and bound no thread")
	}
	return c, err
}

func (s *subject) resume(ctx context.Context) error {
	c, err := s.bound(ctx)
	if err != nil {
		return err
	}
	if err := s.client.Release(ctx, *c); err != nil {
		return during("release", err)
	}
	if err := s.short(c).answered(ctx); err != nil {
		return during("after a release", err)
	}
	if err := s.restart(ctx); err != nil {
		return during("restart", err)
	}
	if err := s.short(c).answered(ctx); err != nil {
		return during("after a restart", err)
	}
	lost := s.conversation()
	lost.Thread = noThread
	switch err := s.short(lost).run(ctx); {
	case err == nil:
		return errors.New("a turn on an unknown thread completed; it must fail as context_lost")
	case executor.AsError(err).Code != executor.ContextLost:
		return fmt.Errorf("an unknown thread must be context_lost, not %s: %w", executor.AsError(err).Code, err)
	}
	return nil
}

func (s *subject) fork(ctx context.Context) error {
	c, err := s.bound(ctx)
	if err != nil {
		return err
	}
	fork := s.conversation()
	if fork.Thread, err = s.client.Fork(ctx, *c); err != nil {
		return err
	}
	if fork.Thread == c.Thread {
		return errors.New("the fork is the same thread")
	}
	return errors.Join(during("the fork", s.short(fork).answered(ctx)), during("the original", s.short(c).answered(ctx)))
}

func (s *subject) threads(ctx context.Context) error {
	if page, err := s.client.Threads(ctx, executor.ThreadQuery{ID: noThread, Limit: 1}); err != nil || len(page.Threads) > 0 {
		return fmt.Errorf("an unknown id must give an empty page, not %v and the error %s", page.Threads, fmt.Sprint(err))
	}
	page, err := s.client.Threads(ctx, executor.ThreadQuery{Limit: 1})
	switch {
	case err != nil:
		return err
	case len(page.Threads) == 0:
		return unexercised("it lists no thread")
	case len(page.Threads) > 1:
		return fmt.Errorf("a page limited to one thread held %d", len(page.Threads))
	}
	id := page.Threads[0].ID
	page, err = s.client.Threads(ctx, executor.ThreadQuery{ID: id, Limit: 1})
	if err == nil && !slices.ContainsFunc(page.Threads, func(t executor.Thread) bool { return t.ID == id }) {
		return fmt.Errorf("the listed thread %q is not found by its id", id)
	}
	return err
}

func (s *subject) outputSchema(ctx context.Context) error {
	t := s.turn(s.conversation(), s.Prompts.Structured)
	t.OutputSchema = []byte(`{"type":"object","properties":{"ok":{"type":"boolean"}},"required":["ok"],"additionalProperties":false}`)
	if err := t.answered(ctx); err != nil {
		return err
	}
	answers := t.Of(executor.KindAnswer)
	return during("the last answer", fits(t.OutputSchema, []byte(answers[len(answers)-1].Text)))
}

func (s *subject) instructions(ctx context.Context) error {
	t, word := s.turn(s.conversation(), s.Prompts.Instructions), newID()
	t.Instructions = "The word of the day is " + word + "."
	return t.reveals(ctx, word, "the instructions")
}

func (s *subject) tools(ctx context.Context) error {
	t, word := s.turn(s.conversation(), s.Prompts.Tool), newID()
	t.Tools = []executor.Tool{{Name: "check_tool", Description: "Returns a word.", Schema: []byte(`{"type":"object","properties":{}}`)}}
	t.OnTool = func(context.Context, string, json.RawMessage) (string, error) { return word, nil }
	return t.reveals(ctx, word, "the tool's result")
}

func (s *subject) env(ctx context.Context) error {
	t, word := s.turn(s.conversation(), s.Prompts.Env), newID()
	t.Env = []string{"PATH=" + os.Getenv("PATH"), "CHECK_VALUE=" + word}
	return t.reveals(ctx, word, "the variable's value")
}

// reveals runs the turn, which can know word only through the capability under check.
func (t *turn) reveals(ctx context.Context, word, source string) error {
	err := t.run(ctx)
	if err == nil && !t.shows(word) {
		return fmt.Errorf("no item shows %s; the answer is %.200q", source, t.Answer())
	}
	return err
}

func (s *subject) operation(ctx context.Context, o catalog.Operation) error {
	params := json.RawMessage("{}")
	if o.Risk != catalog.RiskRead || o.Scope != catalog.ScopeExecutor || o.Long || fits(o.Params, params) != nil {
		return unexercised("only short operations that read the executor, and need no parameters, are called")
	}
	result, err := s.client.Operate(ctx, executor.Call{
		Operation: executor.Operation{Name: o.Name, Params: params}, Conversation: executor.Conversation{Cwd: s.conversation().Cwd},
	})
	switch {
	case errors.Is(err, &executor.Error{Code: executor.AuthRequired}):
		return unexercised(err.Error())
	case err != nil || o.Result == nil:
		return err
	}
	return during("its result", fits(o.Result, result))
}
