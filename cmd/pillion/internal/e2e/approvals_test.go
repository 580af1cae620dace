package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

const colorQuestion = `call request_user_input {"questions":[{"id":"color","header":"Color","question":"Which color?",` +
	`"options":[{"label":"Red","description":"warm"},{"label":"Teal","description":"cool"}]}]}`

// pendingRequest returns the request that a task waits on.
func pendingRequest(t *testing.T, task *a2a.Task, kind executor.RequestKind) executor.Request {
	t.Helper()
	rig.WantState(t, task, a2a.TaskStateInputRequired)
	parts := task.Status.Message.Parts
	request := rig.Convert[struct{ Request executor.Request }](t, parts[len(parts)-1].Data()).Request
	if request.Kind != kind || request.ID == "" {
		t.Fatalf("the task asks %+v, want a request of the kind %s", request, kind)
	}
	return request
}

func replying(reply executor.Reply) rig.Option {
	return rig.With(a2a.NewDataPart(rig.Map{"reply": reply}))
}

func accepting(r executor.Request) rig.Option {
	return replying(executor.Reply{ID: r.ID, Decision: executor.Accept})
}

// approvalFlow has three commands approved, declined and cancelled, on any executor that asks
// before a step with that verb.
func approvalFlow(t *testing.T, h *rig.Host, picks rig.Map, verb, dir string) {
	c, log := h.Client(t), filepath.Join(dir, "log")
	step := func(word string) string { return fmt.Sprintf("%s echo %s >> %s", verb, word, log) }
	s := c.Stream(t, model.Steps(step("one"), "gate "+dir, step("two")), rig.Pick(picks))
	asked := s.UntilState(t, a2a.TaskStateInputRequired)
	s.Close()

	other := h.Client(t)
	waiting, err := other.ListTasks(t.Context(), &a2a.ListTasksRequest{Status: a2a.TaskStateInputRequired, ContextID: asked.ContextID})
	rig.Check(t, err)
	task := wantSole(t, "waiting task", waiting.Tasks)
	first := pendingRequest(t, task, executor.RequestCommand)
	wantWords(t, first.Command, "echo one")
	wantWords(t, rig.StatusText(task), "echo one", first.ID)
	wantOnDisk(t, log, false)

	rest := other.Stream(t, "", rig.On(task), accepting(first), withMessageID("accept "+dir))
	open := reachGate(t, h, dir)
	rig.WantState(t, other.Task(t, task.ID), a2a.TaskStateWorking)
	wantRefusal(t, other, rig.Message("", rig.On(task), accepting(first)), a2a.ErrInvalidParams, "stale")
	open()
	second := pendingRequest(t, rest.UntilState(t, a2a.TaskStateInputRequired), executor.RequestCommand)
	wantWords(t, second.Command, "echo two")

	wantRefusal(t, other, rig.Message("", rig.On(task), accepting(first)), a2a.ErrInvalidParams, second.ID)
	wantRefusal(t, other, rig.Message("yes "+first.ID, rig.On(task)), a2a.ErrInvalidParams, second.ID)
	wantRefusal(t, other, rig.Message("yes", rig.On(task)), a2a.ErrInvalidParams, second.ID)
	resent := other.Send(t, "", rig.On(task), accepting(first), withMessageID("accept "+dir))
	wantSame(t, "the open request", pendingRequest(t, resent, executor.RequestCommand).ID, second.ID)

	done := other.Ask(t, "", rig.On(task), replying(executor.Reply{ID: second.ID, Decision: executor.Decline}))
	declined := wantSole(t, "declined artifact", rig.Data[executor.Declined](t, done, "declined"))
	wantWords(t, declined.Request.Command, "echo two")

	third := other.Send(t, step("three"), rig.After(task), rig.Pick(picks))
	late := pendingRequest(t, third, executor.RequestCommand)
	rig.WantState(t, other.Cancel(t, third.ID), a2a.TaskStateCanceled)
	wantRefusal(t, other, rig.Message("", rig.On(third), accepting(late)), a2a.ErrUnsupportedOperation, "canceled")
	other.Ask(t, "say still here", rig.After(task), rig.Pick(picks))
	wantSame(t, "what ran", rig.ReadFile(t, log), "one\n")
}

func TestApprovalsOnCodex(t *testing.T) {
	t.Parallel()
	h := rig.NewHost(t, rig.Options{
		Codex:         rig.Map{"approvals": "ask"},
		CodexSettings: []string{"features.request_permissions_tool = true", "features.default_mode_request_user_input = true"},
	})
	h.Configure(t, rig.Map{"default_executor": rig.CodexID, "executors": rig.Map{
		"with-mcp": anotherCodex(t, h, rig.Map{"approvals": "ask"}, deskSettings(t)...),
	}})
	h.Start(t)
	c := h.Client(t)

	alongside(t, "commands", func(t *testing.T) { approvalFlow(t, h, rig.Map{}, "escalate", subfolder(t, h)) })

	alongside(t, "a file change, with its diff", func(t *testing.T) {
		file := filepath.Join(subfolder(t, h), "note.txt")
		task := c.Send(t, "patch "+file)
		request := pendingRequest(t, task, executor.RequestFileChange)
		change := wantSole(t, "change", request.Changes)
		wantSame(t, "the path", change.Path, file)
		wantWords(t, change.Diff, "+patched")
		wantWords(t, rig.StatusText(task), "+patched", "outside the sandbox")
		wantOnDisk(t, file, false)
		c.Ask(t, "", rig.On(task), accepting(request))
		wantSame(t, "the file", rig.ReadFile(t, file), "patched\n")
	})

	alongside(t, "permissions, for one turn", func(t *testing.T) {
		dir := subfolder(t, h)
		task := c.Send(t, model.Steps(fmt.Sprintf(`call request_permissions {"permissions":{"file_system":{"write":[%q]}}}`, dir), "exec touch "+dir+"/granted"))
		request := pendingRequest(t, task, executor.RequestPermissions)
		wantWords(t, string(request.Details), dir)
		c.Ask(t, "", rig.On(task), accepting(request))
		c.Ask(t, "exec touch "+dir+"/later", rig.After(task))
		wantSame(t, "the files", runIn(t, dir, "ls"), "granted\n")
	})

	alongside(t, "a question", func(t *testing.T) {
		task := c.Send(t, colorQuestion)
		request := pendingRequest(t, task, executor.RequestQuestion)
		wantSame(t, "the choices", fmt.Sprint(wantSole(t, "question", request.Questions).Choices), "[{Red warm} {Teal cool}]")
		wantRefusal(t, c, rig.Message("", rig.On(task), accepting(request)), a2a.ErrInvalidParams, "color")
		done := c.Ask(t, "", rig.On(task), replying(executor.Reply{ID: request.ID, Answers: map[string][]string{"color": {"Teal"}}}))
		wantWords(t, rig.Answer(done), "Teal")
	})

	alongside(t, "an MCP tool, and a form", func(t *testing.T) {
		task := c.Send(t, model.Steps("call mcp__desk/book {}", "call mcp__desk/form {}"), onExecutor("with-mcp"))
		task = c.Send(t, "", rig.On(task), accepting(pendingRequest(t, task, executor.RequestTool)))
		form := pendingRequest(t, task, executor.RequestElicitation)
		wantWords(t, rig.StatusText(task), "How many seats?")
		wantRefusal(t, c, rig.Message("", rig.On(task), replying(executor.Reply{ID: form.ID, Content: []byte(`{"seats":"many"}`)})), a2a.ErrInvalidParams, "schema")
		done := c.Ask(t, "", rig.On(task), replying(executor.Reply{ID: form.ID, Content: []byte(`{"seats":2}`)}))
		wantWords(t, rig.Answer(done), "the desk did book", "accept 2")
	})

	alongside(t, "parallel requests come one at a time", func(t *testing.T) {
		dir := subfolder(t, h)
		task := c.Send(t, model.Together("escalate touch "+dir+"/a", "escalate touch "+dir+"/b", "escalate touch "+dir+"/c"))
		for range 3 {
			request := pendingRequest(t, task, executor.RequestCommand)
			reply := "yes "
			if strings.Contains(request.Command, dir+"/b") {
				reply = "no "
			}
			task = c.Send(t, reply+request.ID, rig.On(task))
		}
		rig.WantState(t, task, a2a.TaskStateCompleted)
		wantSame(t, "the files", runIn(t, dir, "ls"), "a\nc\n")
	})

	alongside(t, "a client that knows only text", func(t *testing.T) {
		dir := subfolder(t, h)
		task := c.Send(t, model.Steps("escalate touch "+dir+"/a", "escalate touch "+dir+"/b", colorQuestion), func(r *a2a.SendMessageRequest) {
			r.Config = &a2a.SendMessageConfig{AcceptedOutputModes: []string{"text/plain"}}
		})
		wantWords(t, wantSole(t, "part", task.Status.Message.Parts).Text(), "touch", "scripted reason", "outside the sandbox")
		for _, unclear := range []string{"ok", "yes, but not that", "y"} {
			wantRefusal(t, c, rig.Message(unclear, rig.On(task)), a2a.ErrInvalidParams, "still open")
		}
		wantWords(t, rig.StatusText(c.Send(t, "YES", rig.On(task))), dir+"/b")
		wantWords(t, rig.StatusText(c.Send(t, "No", rig.On(task))), "Which color?", "Teal")
		wantWords(t, rig.Answer(c.Ask(t, "Mauve", rig.On(task))), "Mauve")
		wantSame(t, "the files", runIn(t, dir, "ls"), "a\n")
	})

	alongside(t, "a steer is never an answer", func(t *testing.T) {
		dir := subfolder(t, h)
		task := c.Send(t, "escalate touch "+dir+"/a")
		request := pendingRequest(t, task, executor.RequestCommand)
		steered := c.Send(t, "yes", rig.On(task), rig.Pick(rig.Map{"steer": true}))
		wantSame(t, "the open request", pendingRequest(t, steered, executor.RequestCommand).ID, request.ID)
		wantWords(t, rig.Answer(c.Ask(t, "no", rig.On(task))), "echo: yes")
		wantOnDisk(t, dir+"/a", false)
	})

	alongside(t, "a turn may decline them all", func(t *testing.T) {
		dir := subfolder(t, h)
		task := c.Ask(t, model.Steps("escalate touch "+dir+"/a", colorQuestion), rig.Pick(rig.Map{"approvals": "decline"}))
		wantSame(t, "declined", wantSole(t, "declined artifact", rig.Data[executor.Declined](t, task, "declined")).Request.Kind, executor.RequestQuestion)
		wantOnDisk(t, dir+"/a", false)
	})

	alongside(t, "an asynchronous question is answer text", func(t *testing.T) {
		task := c.Ask(t, model.Steps(`call request_user_input_async {"questions":[{"title":"Which road?","options":["Coast","Hills"]}]}`, "say going on"))
		wantWords(t, rig.Answer(task), "Which road?", "going on")
		question := wantSole(t, "question", wantSole(t, "data part", rig.Data[executor.Answer](t, task, "answer")).Questions)
		wantSame(t, "the choices", fmt.Sprint(question.Choices), "[{Coast } {Hills }]")
	})
}

func TestTimeouts(t *testing.T) {
	t.Parallel()
	const turnTimeout = 6 * time.Second
	h := rig.StartHost(t, rig.Options{Codex: rig.Map{
		"approvals": "ask", "sandbox": "workspace-write", "turn_timeout": turnTimeout.String(), "approval_timeout": (turnTimeout + time.Second).String(),
	}})
	c, dir := h.Client(t), subfolder(t, h)
	unanswered := c.Send(t, model.Steps("escalate touch "+dir+"/unanswered", "say went on"))
	pendingRequest(t, unanswered, executor.RequestCommand)

	runaway := c.Send(t, slowWrite(dir))
	wantFailure(t, runaway, "timed_out")
	wantOnDisk(t, dir+"/a", true)
	wantStopped(t, h, dir)
	wantHistory(t, h, runaway, slowWrite(dir))

	task := untilEnded(t, c, unanswered.ID)
	rig.WantState(t, task, a2a.TaskStateCompleted)
	wantSame(t, "the answer, after a wait longer than turn_timeout", rig.Answer(task), "went on")
	wantWords(t, wantSole(t, "declined artifact", rig.Data[struct{ Text string }](t, task, "declined")).Text, "Nobody answered")
	wantOnDisk(t, dir+"/unanswered", false)
}
