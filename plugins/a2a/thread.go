package a2a

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
)

// threadOf names the remote's context and its latest task. An agent takes an unknown context for a
// new one, so only that task can show later that its history is still there.
func threadOf(task a2a.TaskInfo) string {
	return url.Values{"context": {task.ContextID}, "task": {string(task.TaskID)}}.Encode()
}

// resume makes sure that the remote still has the conversation, and that nothing of an earlier turn
// runs there. It returns the context, and the task that waits for this turn's input, if one does.
func (r *remote) resume(ctx context.Context, thread string) (contextID string, waiting *a2a.Task, err error) {
	if thread == "" {
		return "", nil, nil
	}
	names, _ := url.ParseQuery(thread)
	contextID, last := names.Get("context"), a2a.TaskID(names.Get("task"))
	var stray bool
	switch {
	case contextID == "":
		return "", nil, executor.Errorf(executor.ContextLost, "%s named no context, so it cannot continue this conversation", r.base.Host).
			WithRemedy("start a new one")
	case r.offer != nil: // A Pillion may have pruned the task, and knows its contexts.
		var found struct{ ActiveTask a2a.TaskID }
		err = r.getJSON(ctx, r.v1.JoinPath("contexts", url.PathEscape(contextID)), &found)
		stray = last != "" && found.ActiveTask == last
	case last != "":
		var task *a2a.Task
		if task, err = r.task(ctx, last, new(0)); err == nil && task.Status.State == a2a.TaskStateInputRequired {
			return contextID, task, nil
		}
		stray = err == nil && !task.Status.State.Terminal()
	}
	switch {
	case errors.Is(err, a2a.ErrTaskNotFound), errors.Is(err, httpStatus(http.StatusNotFound)),
		errors.Is(err, a2a.ErrMethodNotFound): // as the SDK may read a 404 from 0.3's REST
		return "", nil, r.historyLost()
	case err != nil && r.refusal(err) != nil:
		return "", nil, r.refusal(err)
	case err != nil:
		return "", nil, executor.Errorf(executor.NotStarted, "%s did not confirm the conversation: %v", r.base.Host, err)
	case stray:
		_, _ = r.cancelTask(ctx, last) // Its turn here has already failed, saying that it may still be running.
	}
	return contextID, nil, nil
}

func (r *remote) historyLost() error {
	return executor.Errorf(executor.ContextLost, "%s no longer has this conversation", r.base.Host).WithRemedy("start a new one")
}
