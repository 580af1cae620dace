package e2e

import (
	"errors"
	"net/http"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func TestLimitsOnTurnsAndStreams(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{Config: rig.Map{"limits": rig.Map{"running_turns": 2, "queued_turns": 1, "streams": 2}}})
	c := h.Client(t)
	one, two := c.Stream(t, "hang"), c.Stream(t, "hang")
	queued := c.Send(t, "say queued", rig.After(one.Task), rig.Immediately)

	wantRefusal(t, c, rig.Message("say refused", rig.Immediately), a2a.ErrServerError, "limits.running_turns")
	wantRefusal(t, c, rig.Message("say refused", rig.After(one.Task), rig.Immediately), a2a.ErrServerError, "limits.queued_turns")
	for event, err := range c.SendStreamingMessage(t.Context(), rig.Message("say refused", rig.After(two.Task))) {
		if !errors.Is(err, a2a.ErrServerError) {
			t.Fatalf("a third stream gave %+v, %v", event, err)
		}
		wantWords(t, err.Error(), "limits.streams")
	}
	wantSame(t, "the status of /v1/events", h.Do(t, http.MethodGet, "/v1/events", nil).Status, http.StatusTooManyRequests)

	two.Close()
	rig.Wait(t, "the closed stream to be counted out", func() bool { return ownerStatus(t, h).Streams == 1 })
	waiting := c.Subscribe(t, queued.ID)
	c.Cancel(t, one.Task.ID)
	wantSame(t, "the queued turn's answer", rig.Answer(waiting.Finish(t)), "queued")
	c.Ask(t, "say there is room again")
	var page api.TaskPage
	h.Get(t, "/v1/tasks", &page)
	wantSame(t, "tasks, with none for a refused message", page.Total, 4)
}

func TestLogsKeepSecrets(t *testing.T) {
	t.Parallel()
	const credential = "a-second-credential-0123456789"
	h := rig.StartHost(t, rig.Options{
		Config: rig.Map{"log": rig.Map{"level": "trace"}, "credentials": rig.Map{"guest": rig.Map{"secret": credential}}},
		Codex:  rig.Map{"env": rig.Map{"RUST_LOG": "debug", "SOME_API_KEY": "the-key-of-the-agent"}}, // Codex then prints prompts itself.
	})
	tokens := []string{h.Token, credential, "a-wrong-token", "the-key-of-the-agent"}
	converse := func(word string) {
		tokens = append(tokens, h.Owner.Token)
		h.Model.Alias(word+"-prompt", model.Steps("exec echo "+word+"-output", "say "+word+"-answer"))
		h.Owner.Client(t).Ask(t, word+"-prompt")
		c := h.As(credential).Client(t)
		wantFailure(t, c.Send(t, model.Steps("tag "+word+"-failure", "status 400")), "model_error")
		wantRefusal(t, c, rig.Message(word+"-refused", rig.Pick(rig.Map{"effort": "heroic"})), a2a.ErrInvalidParams)
		wantSame(t, "a wrong token's status", h.As("a-wrong-token").Do(t, http.MethodGet, "/v1/catalog", nil).Status, http.StatusUnauthorized)
		h.Stop(t)
	}

	converse("private")
	wantWords(t, h.Logs(), "task ended")
	h.Configure(t, rig.Map{"log": rig.Map{"payloads": true}})
	h.Start(t)
	converse("logged")
	wantWords(t, h.Logs(), "logged-prompt", "logged-answer")
	wantNoWords(t, h.Logs(), append(tokens, "private-")...)
}
