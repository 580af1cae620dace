package e2e

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func TestAMessageRunsOnce(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{})
	c := h.Client(t)

	alongside(t, "sent eight times at once", func(t *testing.T) {
		ids := make([]a2a.TaskID, 8)
		var senders sync.WaitGroup
		for i := range ids {
			senders.Go(func() {
				result, err := c.SendMessage(t.Context(), rig.Message("say just once", withMessageID("eight")))
				if task, ok := result.(*a2a.Task); ok && rig.Answer(task) == "just once" {
					ids[i] = task.ID
				} else {
					t.Errorf("got %+v, %v", result, err)
				}
			})
		}
		senders.Wait()
		wantSole(t, "task", slices.Compact(ids))
		wantSole(t, "request to the model", h.Model.Requests("just once"))
		wantRefusal(t, c, rig.Message("say something else", withMessageID("eight")), a2a.ErrInvalidParams, "messageId")
		wantRefusal(t, c, rig.Message("say just once", withMessageID("eight"), rig.Pick(rig.Map{"effort": "high"})), a2a.ErrInvalidParams, "messageId")
	})

	alongside(t, "outlasting its client's timeout", func(t *testing.T) {
		script := model.Steps("gate slow", "say worth the wait")
		impatient := h.HTTP()
		impatient.Timeout = 300 * time.Millisecond
		hasty := h.Client(t, a2aclient.WithJSONRPCTransport(impatient))
		rig.Wait(t, "a timeout in the middle of the turn", func() bool {
			if result, err := hasty.SendMessage(t.Context(), rig.Message(script, withMessageID("slow"))); err == nil {
				t.Fatalf("the turn did not wait: %+v", result)
			}
			return len(h.Model.Requests(script)) > 0
		})
		rejoined := c.Stream(t, script, withMessageID("slow"))
		h.Model.Gate("slow").Open()
		wantSame(t, "the answer", rig.Answer(rejoined.Finish(t)), "worth the wait")
		wantSole(t, "request to the model", h.Model.Requests(script))
	})

	alongside(t, "beside a second host on its state_dir", func(t *testing.T) {
		out, err := h.Command(t).CombinedOutput()
		if err == nil {
			t.Error("the second host exited with 0")
		}
		wantWords(t, string(out), h.StateDir, h.URL)
		wantWords(t, rig.ReadFile(t, filepath.Join(h.StateDir, "host.json")), h.Owner.Token)
		c.Ask(t, "say undisturbed")
	})
}

func TestRestartAfterSIGKILL(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{})
	c := h.Client(t)
	other := otherModel(t, h).ID
	done := c.Ask(t, "say finished", withMessageID("done"))
	lost := c.Ask(t, "say soon forgotten")
	first := c.Ask(t, "say the first", rig.Pick(rig.Map{"model": other, "effort": "xhigh"}))
	script := model.Steps("exec echo seen", "stream 100000 2")
	running := c.Stream(t, script, rig.After(first), withMessageID("running"))
	queued := c.Send(t, "say never begun", rig.After(first), rig.Immediately)
	var conversation api.Context
	h.Get(t, "/v1/contexts/"+lost.ContextID, &conversation)
	seen := rig.Answer(running.UntilText(t, "w000100 "))

	h.Kill(t)
	wantSame(t, "survivors", len(h.Survivors(rig.Patience)), 0)
	rollouts, err := filepath.Glob(filepath.Join(h.CodexHome, "sessions/*/*/*/*"+conversation.Thread+"*"))
	rig.Check(t, err)
	rig.Check(t, os.Remove(wantSole(t, "file of the thread", rollouts)))
	h.Start(t)
	c = h.Client(t)

	t.Run("all that was seen is stored", func(t *testing.T) {
		task := c.Task(t, running.Task.ID)
		wantFailure(t, task, "outcome_unknown")
		if stored := rig.Answer(task); !strings.HasPrefix(stored, seen) {
			t.Errorf("the client saw %q, but the host has %q", seen, stored)
		}
		wantSame(t, "the command's output", wantSole(t, "command", rig.Data[struct{ Output string }](t, task, "command")).Output, "seen\n")
	})
	t.Run("a queued task did not start", func(t *testing.T) {
		wantFailure(t, c.Task(t, queued.ID), "not_started")
		wantSame(t, "retryable", rig.Meta(t, c.Task(t, queued.ID)).Error.Retryable, true)
	})
	t.Run("a message rejoins its task", func(t *testing.T) {
		again := c.Ask(t, "say finished", withMessageID("done"))
		wantSame(t, "the task", string(again.ID)+rig.Answer(again), string(done.ID)+"finished")
		wantSame(t, "the cut task", c.Send(t, script, rig.After(first), withMessageID("running")).ID, running.Task.ID)
		wantRefusal(t, c, rig.Message("say other words", withMessageID("done")), a2a.ErrInvalidParams, "messageId")
	})
	t.Run("the conversation resumes with its model and effort", func(t *testing.T) {
		wantHistory(t, h, first, "say the first", script)
		request := h.Model.Last("what came before")
		wantSame(t, "the picks", request.Model+" "+request.Effort, other+" xhigh")
	})
	t.Run("a thread that is gone is an error", func(t *testing.T) {
		for range 2 {
			wantFailure(t, c.Send(t, "say do you remember", rig.After(lost)), "context_lost")
		}
	})
	t.Run("nothing ran again", func(t *testing.T) {
		for prompt, want := range map[string]int{"say finished": 1, script: 2, "never begun": 0, "do you remember": 0} {
			wantSame(t, "requests for "+prompt, len(h.Model.Requests(prompt)), want)
		}
	})
	t.Run("the state is the user's alone", func(t *testing.T) {
		wantOnDisk(t, filepath.Join(h.StateDir, "pillion.db-wal"), true)
		rig.Check(t, filepath.WalkDir(h.StateDir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			info, err := entry.Info()
			if err == nil && info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has the mode %v", path, info.Mode())
			}
			return err
		}))
	})
}

func TestDrainTimeout(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{Config: rig.Map{"drain_timeout": "5m"}})
	c := h.Client(t)
	running := c.Stream(t, model.Steps("gate drain", "exec echo in time"))
	queued := c.Stream(t, "say queued", rig.After(running.Task))
	open := reachGate(t, h, "drain")
	h.Signal(t, syscall.SIGTERM)
	wantFailure(t, queued.Finish(t), "not_started")
	wantRefusal(t, c, rig.Message("say too late"), a2a.ErrServerError, "shutting down")
	open()
	rig.WantState(t, running.Finish(t), a2a.TaskStateCompleted)
	wantWords(t, rig.Answer(running.Task), "in time")
	wantSame(t, "the exit code", h.Wait(t), 0)

	h.Configure(t, rig.Map{"drain_timeout": "200ms"})
	h.Start(t)
	endless := h.Client(t).Stream(t, "hang")
	endless.UntilText(t, "hanging")
	h.Stop(t)
	wantFailure(t, endless.Finish(t), "outcome_unknown")
}

func TestRetention(t *testing.T) {
	t.Parallel()
	moody, _ := moodyPlugin(t)
	h := rig.StartHost(t, rig.Options{NoCodex: true, Config: rig.Map{"executors": rig.Map{"moody": moody}}})
	old := h.Client(t).Ask(t, "an old secret")
	h.Restart(t)
	c := h.Client(t)
	wantSame(t, "the answer, kept by default", rig.Answer(c.Task(t, old.ID)), "an old secret")

	busy := c.Stream(t, "hang")
	busy.UntilText(t, "hang")
	later := c.Ask(t, "newer than the busy one")
	h.Configure(t, rig.Map{"retention": "1s"})
	for _, task := range []*a2a.Task{old, later} {
		rig.Wait(t, "the task to expire", func() bool {
			_, err := c.GetTask(t.Context(), &a2a.GetTaskRequest{ID: task.ID})
			return errors.Is(err, a2a.ErrTaskNotFound)
		})
	}
	var page api.ContextPage
	h.Get(t, "/v1/contexts", &page)
	wantSame(t, "the conversation that is left", wantSole(t, "context", page.Contexts).ID, busy.Task.ContextID)
	rig.WantState(t, c.Cancel(t, busy.Task.ID), a2a.TaskStateCanceled)
}
