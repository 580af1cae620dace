package a2a

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
)

// relay puts the remote's open request to the host, and withdraws one that is no longer open.
func (p *pillion) relay(ctx context.Context, status a2a.TaskStatus) error {
	request, err := p.requestIn(ctx, status)
	if err != nil || request.ID == p.open {
		return err
	}
	p.stopAsking()
	if p.open = request.ID; request.ID == "" {
		return nil
	}
	ctx, p.withdraw = context.WithCancel(ctx)
	task := p.TaskInfo
	p.asking.Go(func() {
		reply, err := p.out.Ask(ctx, request)
		if err != nil {
			return
		}
		if reply.ID = request.ID; reply.Decision == executor.Decline {
			p.declined.Store(request.ID, true)
		}
		err = p.tell(ctx, task, a2a.NewMessage(a2a.MessageRoleUser, a2a.NewDataPart(map[string]any{"reply": reply})))
		// A reply that comes too late is harmless. Any other that fails would leave the remote waiting.
		if code := pillionCode(err); err != nil && ctx.Err() == nil && code != "conflict" && code != "task_ended" {
			p.abort(executor.Errorf(executor.Internal, "%s did not take the reply, so the turn was stopped: %v", p.base.Host, err))
		}
	})
	return nil
}

func (p *pillion) stopAsking() {
	if p.withdraw != nil {
		p.withdraw()
	}
	p.asking.Wait()
}

// requestIn returns the zero Request if none is open.
func (p *pillion) requestIn(ctx context.Context, status a2a.TaskStatus) (_ executor.Request, err error) {
	type holder struct{ Request executor.Request }
	var found holder
	if status.State != a2a.TaskStateInputRequired || status.Message == nil {
		return found.Request, nil
	}
	parts := status.Message.Parts
	if slices.ContainsFunc(parts, func(part *a2a.Part) bool { return part.URL() != "" }) {
		err = p.getJSON(ctx, p.taskURL(), &found) // It was too large, and nobody should approve it unseen.
	} else if i := slices.IndexFunc(parts, func(part *a2a.Part) bool { return part.Data() != nil }); i >= 0 {
		found, err = convert[holder](parts[i].Data())
	}
	return found.Request, err
}

// tell sends a message to a running task of a Pillion, which takes it once however often it comes.
func (r *remote) tell(ctx context.Context, task a2a.TaskInfo, m *a2a.Message) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	m.TaskID, m.ContextID = task.TaskID, task.ContextID
	request := &a2a.SendMessageRequest{Message: m, Config: &a2a.SendMessageConfig{ReturnImmediately: true, HistoryLength: new(0)}}
	for pause := backoff(0); pause.wait(ctx); {
		if _, err := r.agent.SendMessage(ctx, request); answered(err) || !r.passing(err) {
			return err
		}
	}
	return errors.New("it did not answer")
}

// A handle is how a steer finds a turn's task. Either of Run and Steer may come first.
type handle struct {
	once    sync.Once
	working chan struct{} // closed once the next two are set
	remote  *remote
	task    a2a.TaskInfo
	ended   chan struct{}
}

// handle returns the turn's handle, which is kept until ctx ends.
func (p *proxy) handle(ctx context.Context, t *executor.Turn) *handle {
	h, _ := p.handles.LoadOrStore(t, &handle{working: make(chan struct{}), ended: make(chan struct{})})
	context.AfterFunc(ctx, func() { p.handles.Delete(t) })
	return h.(*handle)
}

func (h *handle) open(r *remote, task a2a.TaskInfo) {
	h.once.Do(func() {
		h.remote, h.task = r, task
		close(h.working)
	})
}

// Steer implements executor.Steerer, for a remote Pillion.
func (p *proxy) Steer(ctx context.Context, t *executor.Turn, input []executor.Part) error {
	h := p.handle(ctx, t)
	select {
	case <-h.working:
	case <-h.ended:
		return executor.ErrTurnEnded
	case <-ctx.Done():
		return executor.ErrTurnEnded
	}
	r := h.remote
	if r.offer == nil {
		return executor.Errorf(executor.Unsupported, "%s cannot be steered", r.base.Host)
	}
	m := newMessage(input)
	m.SetMeta(metadataKey, map[string]any{"steer": true})
	switch err := r.tell(ctx, h.task, m); {
	case err == nil:
		return nil
	case r.refusal(err) != nil:
		return r.refusal(err)
	default:
		return executor.Errorf(executor.OutcomeUnknown, "the message may or may not have reached the turn on %s: %v", r.base.Host, err)
	}
}
