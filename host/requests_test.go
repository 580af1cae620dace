package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
)

// askingAgent's prompt "ask JSON" makes those requests at once, and says the replies in their order.
func askingAgent() *agent {
	a := newAgent("agent")
	a.scripts["ask"] = func(ctx context.Context, t *executor.Turn) error {
		var requests []executor.Request
		if err := json.Unmarshal([]byte(strings.TrimPrefix(t.Prompt(), "ask ")), &requests); err != nil {
			return err
		}
		replies := make([]string, len(requests))
		var all sync.WaitGroup
		for i, r := range requests {
			all.Go(func() {
				reply, _ := t.Ask(ctx, r)
				replies[i] = strings.TrimSpace(fmt.Sprint(reply.Decision, " ", reply.Answers, " ", string(reply.Content)))
			})
		}
		all.Wait()
		return t.Say(ctx, strings.Join(replies, "; "))
	}
	return a
}

const (
	oneCommand  = `ask [{"kind": "command", "command": "a"}]`
	twoCommands = `ask [{"kind": "command", "command": "a"}, {"kind": "command", "command": "b"}]`
)

func TestRepliesInPlainText(t *testing.T) {
	h := start(t, only(config.Executor{Approvals: "ask"}), host.Options{}, askingAgent())
	const (
		question  = `ask [{"kind": "question", "questions": [{"id": "q", "text": "?"}]}]`
		questions = `ask [{"kind": "question", "questions": [{"id": "a", "text": "?"}, {"id": "b", "text": "?"}]}]`
		form      = `ask [{"kind": "elicitation", "schema": {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}}]`
	)
	for _, c := range []struct{ prompt, wrong, text, want string }{
		{oneCommand, "sure, go ahead", " YES\r\n", "accept map[]"},
		{oneCommand, "yes please", "Accept", "accept map[]"},
		{oneCommand, "y", "No", "decline map[]"},
		{question, " ", "no", "accept map[q:[no]]"},
		{question, " ", "Decline", "decline map[]"},
		{questions, "only one", "one\r\n\r\ntwo", "accept map[a:[one] b:[two]]"},
		{form, "many", "7", `accept map[] {"n":7}`},
		{form, "{}", `{"n":8}`, `accept map[] {"n":8}`},
	} {
		task := until(t, h, send(t, h, api.Text(c.prompt)), asking)
		if _, err := h.Send(t.Context(), on(task, c.wrong)); err == nil {
			t.Fatalf("%q was taken as a reply to %s", c.wrong, c.prompt)
		}
		if state := send(t, h, on(task, c.text)).State; state != api.Working {
			t.Errorf("after its reply the task reads %s", state)
		}
		task = until(t, h, task, ended)
		declined := slices.ContainsFunc(task.Items, func(i api.Item) bool { return i.Kind == executor.KindDeclined })
		if task.Answer() != c.want || declined != strings.HasPrefix(c.want, "decline") {
			t.Errorf("%q gave %q, shown as declined: %v; want %q", c.text, task.Answer(), declined, c.want)
		}
	}
}

func TestALateReplyNeverApprovesTheNextRequest(t *testing.T) {
	h := start(t, only(config.Executor{Approvals: "ask"}), host.Options{}, askingAgent())
	first := until(t, h, send(t, h, api.Text(twoCommands)), asking)
	yes := on(first, "yes")
	yes.ID = "the first yes"
	send(t, h, yes)
	second := until(t, h, first, func(task api.Task) bool { return asking(task) && task.Request.ID != first.Request.ID })

	if again := send(t, h, yes); again.Request == nil || again.Request.ID != second.Request.ID {
		t.Fatalf("sending the reply again moved the task to %+v", again.Status)
	}
	_, err := h.Send(t.Context(), on(first, "yes"))
	refused(t, err, api.Invalid, "yes "+second.Request.ID)
	_, err = h.Send(t.Context(), on(first, "yes "+first.Request.ID))
	refused(t, err, api.Conflict)
	_, err = h.Send(t.Context(), api.ReplyTo(first.ID, executor.Reply{ID: first.Request.ID, Decision: executor.Accept}))
	refused(t, err, api.Conflict)

	send(t, h, on(first, "no "+second.Request.ID))
	if answer := until(t, h, first, ended).Answer(); strings.Count(answer, "accept") != 1 {
		t.Errorf("the agent heard %q", answer)
	}
}

func TestWaitingCountsOnlyAgainstItsOwnDeadline(t *testing.T) {
	h := start(t, only(config.Executor{Approvals: "ask", TurnTimeout: time.Second, ApprovalTimeout: 1500 * time.Millisecond}), host.Options{}, askingAgent())
	runaway := send(t, h, api.Text("hang"))
	if task := run(t, h, api.Text(oneCommand)); task.Answer() != "decline map[]" || !strings.Contains(task.Items[0].Text, "Nobody answered") {
		t.Errorf("got %+v", task.Items)
	}
	failedWith(t, until(t, h, runaway, ended), executor.TimedOut)
}

func TestTheAnswerCallback(t *testing.T) {
	h := start(t, only(config.Executor{Approvals: "ask"}), host.Options{
		Answer: func(_ context.Context, _ api.Task, r executor.Request) (executor.Reply, error) {
			return executor.Reply{Decision: map[string]executor.Decision{"a": executor.Accept, "b": executor.Decline}[r.Command]}, nil
		},
	}, askingAgent())
	if answer := run(t, h, api.Text(twoCommands)).Answer(); answer != "accept map[]; decline map[]" {
		t.Errorf("the agent heard %q", answer)
	}
	if answer := run(t, h, picking(t, oneCommand, `{"approvals": "decline"}`)).Answer(); answer != "decline map[]" {
		t.Errorf("under decline the agent heard %q", answer)
	}
}

func TestASecretAnswerIsNotStored(t *testing.T) {
	h := start(t, only(config.Executor{Approvals: "ask"}), host.Options{}, askingAgent())
	task := until(t, h, send(t, h, api.Text(`ask [{"kind": "question", "questions": [{"id": "q", "text": "?", "secret": true}]}]`)), asking)
	send(t, h, on(task, "hunter2"))
	task = until(t, h, task, ended)
	if history := fmt.Sprint(task.History); !strings.Contains(task.Answer(), "hunter2") || strings.Contains(history, "hunter2") {
		t.Errorf("the agent heard %q, and the history is %s", task.Answer(), history)
	}
}

func TestSteering(t *testing.T) {
	a := askingAgent()
	h := start(t, only(config.Executor{Approvals: "ask"}), host.Options{}, a)
	task := send(t, h, in("c", oneCommand))
	queued := send(t, h, in("c", "later"))
	_, err := h.Send(t.Context(), on(queued, "hurry"))
	refused(t, err, api.Conflict, "queued")

	until(t, h, task, asking)
	steer := picking(t, "yes", `{"steer": true, "model": "seeing"}`)
	steer.ID, steer.TaskID = "steer", task.ID
	for range 2 {
		if state := send(t, h, steer).State; state != api.InputRequired {
			t.Fatalf("a steer left the task %s", state)
		}
	}
	for _, change := range []string{`{"model": "blind"}`, `{"sandbox": "workspace-write"}`, `{"options": {"tone": "warm"}}`, `{"cwd": "/"}`} {
		m := picking(t, "wider", change)
		m.TaskID, m.Choices.Steer = task.ID, true
		_, err := h.Send(t.Context(), m)
		refused(t, err, api.Invalid, "cannot change")
	}
	if canceled, err := h.Cancel(t.Context(), task.ID); err != nil || canceled.State != api.Canceled || canceled.Request != nil {
		t.Fatalf("got %+v, %v", canceled.Status, err)
	}
	_, err = h.Send(t.Context(), on(task, "too late"))
	refused(t, err, api.TaskEnded)
	if _, steers, _ := a.seen(); !slices.Equal(steers, []string{"yes"}) {
		t.Errorf("the agent was steered with %q", steers)
	}
}

func TestACallbackMayCancelItsTask(t *testing.T) {
	var h *host.Host
	h = start(t, only(config.Executor{Approvals: "ask"}), host.Options{
		Answer: func(ctx context.Context, task api.Task, _ executor.Request) (executor.Reply, error) {
			bounded, stop := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
			defer stop()
			_, err := h.Cancel(bounded, task.ID)
			if err != nil {
				t.Errorf("the task waited for its callback: %v", err)
			}
			return executor.Reply{}, err
		},
	}, askingAgent())
	until(t, h, send(t, h, api.Text(oneCommand)), ended)
}

func TestALateYesFillsInNoForm(t *testing.T) {
	a := newAgent("agent")
	a.scripts["go"] = func(ctx context.Context, t *executor.Turn) error {
		_, _ = t.Ask(ctx, executor.Request{Kind: executor.RequestCommand, Command: "a"})
		_, _ = t.Ask(ctx, executor.Request{Kind: executor.RequestElicitation, Schema: []byte(`{"properties": {"erase": {"type": "boolean"}}}`)})
		_, _ = t.Ask(ctx, executor.Request{Kind: executor.RequestQuestion, Questions: []executor.Question{{ID: "q", Text: "Erase?"}}})
		return a.scripts["hang"](ctx, t)
	}
	h := start(t, only(config.Executor{Approvals: "ask"}), host.Options{}, a)
	task := until(t, h, send(t, h, api.Text("go")), asking)
	late := on(task, "yes "+task.Request.ID)
	send(t, h, late)

	until(t, h, task, asking)
	_, err := h.Send(t.Context(), on(task, "yes"))
	refused(t, err, api.Invalid, "true")
	send(t, h, on(task, "true"))

	until(t, h, task, asking)
	_, err = h.Send(t.Context(), late)
	refused(t, err, api.Conflict)
	send(t, h, on(task, "yes"))

	until(t, h, task, speaking)
	_, err = h.Send(t.Context(), late)
	refused(t, err, api.Conflict)
	send(t, h, on(task, "no tests")) // as long as an id, and none
	if _, steers, _ := a.seen(); !slices.Equal(steers, []string{"no tests"}) {
		t.Errorf("the agent was steered with %q", steers)
	}
}

func TestAReplyDropsNothingAndKeepsNoSecret(t *testing.T) {
	h := start(t, only(config.Executor{Approvals: "ask"}), host.Options{}, askingAgent())
	task := until(t, h, send(t, h, api.Text(`ask [{"kind": "question", "questions": [{"id": "q", "text": "?", "secret": true}]}]`)), asking)
	reply := api.ReplyTo(task.ID, executor.Reply{ID: task.Request.ID, Decision: executor.Decline, Answers: map[string][]string{"q": {"hunter2"}}})
	more := reply
	more.Parts = []api.Part{reply.Parts[0], {Text: "and leave the tests alone"}}
	_, err := h.Send(t.Context(), more)
	refused(t, err, api.Invalid, "steer")

	send(t, h, reply)
	if history, _ := json.Marshal(until(t, h, task, ended).History); strings.Contains(string(history), "hunter2") {
		t.Errorf("the history is %s", history)
	}
}
