package core

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// An openRequest is the one that a task waits on.
type openRequest struct {
	executor.Request
	reply chan executor.Reply
}

// Ask implements executor.Sink. Requests are put to the caller one at a time.
func (t *task) Ask(ctx context.Context, r executor.Request) (executor.Reply, error) {
	r.ID = requestID()
	declined := executor.Reply{ID: r.ID, Decision: executor.Decline}
	if !t.turn.Approvals {
		t.showDeclined(r, "This turn declines all requests. Run it with approvals: ask to answer them.")
		return declined, nil
	}
	select {
	case t.asking <- struct{}{}:
		defer func() { <-t.asking }()
	case <-ctx.Done():
		return declined, ctx.Err()
	}
	open, err := t.openRequest(ctx, r)
	if err != nil {
		return declined, err
	}

	limit := t.member.Config.ApprovalTimeout
	waiting, stop := context.WithTimeout(ctx, limit)
	defer stop()
	if t.core.options.Answer != nil {
		go t.askEmbedder(waiting, r) // Nobody waits for it: it may be waiting for this very task.
	}
	select {
	case reply := <-open.reply:
		return t.answered(r, reply), nil
	case <-waiting.Done():
	}
	switch {
	case !t.withdraw(open):
		return t.answered(r, <-open.reply), nil
	case ctx.Err() != nil:
		return declined, ctx.Err()
	default:
		t.showDeclined(r, fmt.Sprintf("Nobody answered within %v.", limit.Round(time.Millisecond)))
		return declined, nil
	}
}

// requestID is short enough to type, and unlikely to be that of any earlier request.
func requestID() string { return strings.ToLower(rand.Text()[:5]) }

func (t *task) openRequest(ctx context.Context, r executor.Request) (*openRequest, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err := t.advance(api.InputRequired, &r, new(api.RequestMessage(t.record.ID, t.record.ContextID, r)), nil); err != nil {
		return nil, err
	}
	t.clock.pause()
	t.asked = append(t.asked, r.ID)
	t.open = &openRequest{r, make(chan executor.Reply, 1)}
	return t.open, nil
}

// withdraw closes a request, unless its reply came first.
func (t *task) withdraw(open *openRequest) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open != open {
		return false
	}
	t.open = nil
	t.clock.resume()
	if t.ctx.Err() == nil { // else its end is next
		_ = t.advance(api.Working, nil, nil, nil)
	}
	return true
}

func (t *task) answered(r executor.Request, reply executor.Reply) executor.Reply {
	if reply.Decision == executor.Decline {
		t.showDeclined(r, "The caller declined.")
	}
	return reply
}

func (t *task) showDeclined(r executor.Request, why string) {
	t.edit("declined/"+r.ID, edit{detail: executor.Declined{Request: r}, status: executor.Completed, text: why})
}

// askEmbedder lets the callback answer as any client would. If it does not, a client still can.
func (t *task) askEmbedder(ctx context.Context, r executor.Request) {
	reply, err := t.core.options.Answer(ctx, t.snapshot(), r)
	if err == nil && ctx.Err() == nil {
		reply.ID = r.ID
		var stream *Stream
		if stream, err = t.core.Send(ctx, api.Caller{Principal: t.record.Principal, Owner: true}, api.ReplyTo(t.record.ID, reply)); err == nil {
			stream.Close()
		}
	}
	if err != nil && ctx.Err() == nil {
		t.core.Log().Warn("the Answer callback left a request open", "task", t.record.ID, "error", err)
	}
}
