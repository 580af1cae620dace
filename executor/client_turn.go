package executor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pillion-dev/pillion/executor/internal/pb"
)

// cancelTimeout is how long a plugin may take to end a cancelled turn. Then it is killed, since
// nothing else is sure to stop the turn's commands.
const cancelTimeout = 20 * time.Second

// A run is the host's side of one turn.
type run struct {
	client *Client
	sink   Sink
	stream pb.Executor_RunClient
	order  order

	sending    sync.Mutex
	steering   sync.Mutex
	unanswered atomic.Bool // a steer is on its way
	steered    chan error
	ended      chan struct{}
	complete   bool // the plugin sent its outcome, so it has answered every steer that it took

	calls    map[uint32]context.CancelFunc
	handlers sync.WaitGroup
}

// Run implements Executor. It calls t's Sink from one goroutine, but for Ask and CallTool, and only
// in a valid order. When ctx ends it cancels the turn and waits for the plugin. If the plugin ends
// first, Run fails as [OutcomeUnknown] once all of its processes are gone.
func (c *Client) Run(ctx context.Context, t *Turn) error { return c.RunThen(ctx, t, func() {}) }

// RunThen is Run that calls started once the turn can be steered.
func (c *Client) RunThen(ctx context.Context, t *Turn, started func()) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := c.Err(); err != nil {
		return Errorf(NotStarted, "the turn did not start: %v", err)
	}
	// The stream outlives ctx, to hear how the cancelled turn ends.
	streaming, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	stream, err := c.rpc.Run(streaming)
	if err != nil {
		return Errorf(NotStarted, "the turn did not start: %v", fromStatus(err))
	}
	r := &run{client: c, sink: t.Sink, stream: stream, steered: make(chan error, 1), ended: make(chan struct{})}
	r.send(&pb.Down{Message: &pb.Down_Turn{Turn: turnToWire(t)}})
	c.runs.Store(t, r)
	defer c.runs.Delete(t)
	defer close(r.ended)
	started()
	return r.follow(ctx)
}

// follow passes the plugin's messages to the sink until the outcome.
func (r *run) follow(parent context.Context) error {
	ctx, cancel := context.WithCancel(parent)
	defer r.handlers.Wait()
	defer cancel()
	heard := make(chan struct{})
	defer close(heard)
	defer context.AfterFunc(ctx, func() { r.cancel(heard) })()

	inbox, failure := r.receive()
	var broken error
	for up := range merged(inbox) {
		if outcome := up.GetOutcome(); outcome != nil {
			r.complete = true
			switch {
			case broken != nil:
				return broken
			case outcome.Canceled && parent.Err() != nil:
				return parent.Err()
			case outcome.Canceled:
				return Errorf(OutcomeUnknown, "the executor stopped in the middle of the turn")
			}
			return errorFromWire(outcome.Error)
		}
		if broken == nil {
			if err := r.dispatch(ctx, up); err != nil {
				broken = Errorf(ProtocolError, "the plugin broke the order of events: %v", err)
				cancel()
			}
		}
	}
	switch err := *failure; {
	case errors.Is(err, io.EOF):
		return cmp.Or(broken, error(Errorf(ProtocolError, "the plugin ended the turn without an outcome")))
	case r.client.Err() != nil || slices.Contains([]codes.Code{codes.Unavailable, codes.ResourceExhausted, codes.Internal}, status.Code(err)):
		// The wire failed under a turn that may still be running, so the plugin must go.
		return Errorf(OutcomeUnknown, "the turn was cut short, and may have done work: %v", AsError(r.client.lost(fromStatus(err))).Message)
	default:
		return fromStatus(err)
	}
}

// cancel tells the plugin to stop the turn, and kills it if its outcome is not heard in time.
func (r *run) cancel(heard <-chan struct{}) {
	timer := time.AfterFunc(cancelTimeout, func() {
		r.client.end(Errorf(Unavailable, "the plugin did not stop a cancelled turn within %v", cancelTimeout))
	})
	defer timer.Stop()
	r.send(&pb.Down{Message: &pb.Down_Cancel{Cancel: &pb.Empty{}}})
	<-heard
}

// receive reads ahead of the sink. The failure is set before the channel closes.
func (r *run) receive() (<-chan *pb.Up, *error) {
	inbox, failure := make(chan *pb.Up, 64), new(error)
	r.handlers.Go(func() {
		defer close(inbox)
		for {
			up, err := r.stream.Recv()
			if err != nil {
				*failure = err
				return
			}
			inbox <- up
			if up.GetOutcome() != nil {
				return
			}
		}
	})
	return inbox, failure
}

// merged joins appends to one item that have queued up behind each other.
func merged(inbox <-chan *pb.Up) iter.Seq[*pb.Up] {
	return func(yield func(*pb.Up) bool) {
		for up := range inbox {
			for up != nil {
				var next *pb.Up
				if first := up.GetAppend(); first != nil && len(inbox) > 0 {
					texts := []string{first.Text}
					for n := len(inbox); n > 0 && next == nil; n-- {
						if next = <-inbox; next.GetAppend() != nil && next.GetAppend().Id == first.Id {
							texts, next = append(texts, next.GetAppend().Text), nil
						}
					}
					first.Text = strings.Join(texts, "")
				}
				if !yield(up) {
					return
				}
				up = next
			}
		}
	}
}

func (r *run) dispatch(ctx context.Context, up *pb.Up) error {
	switch m := up.Message.(type) {
	case *pb.Up_Bind:
		r.sink.Bind(m.Bind)
	case *pb.Up_Put:
		item := itemFromWire(m.Put)
		item.Status = cmp.Or(item.Status, Running)
		if err := r.order.put(item); err != nil {
			return err
		}
		r.sink.Put(item)
	case *pb.Up_Append:
		if err := r.order.running(m.Append.Id); err != nil {
			return err
		}
		r.sink.Append(m.Append.Id, m.Append.Text)
	case *pb.Up_End:
		item := itemFromWire(m.End)
		item.Status = cmp.Or(item.Status, Completed)
		if err := r.order.end(item); err != nil {
			return err
		}
		r.sink.End(item.ID, item.Status, item.Detail)
	case *pb.Up_Usage:
		r.sink.Report(usageFromWire(m.Usage))
	case *pb.Up_Ask:
		r.handle(ctx, m.Ask.Call, func(ctx context.Context) *pb.Down {
			reply, err := r.sink.Ask(ctx, requestFromWire(m.Ask))
			if err != nil {
				reply = Reply{Decision: Decline}
			}
			return &pb.Down{Message: &pb.Down_Reply{Reply: replyToWire(m.Ask.Call, reply)}}
		})
	case *pb.Up_ToolUse:
		r.handle(ctx, m.ToolUse.Call, func(ctx context.Context) *pb.Down {
			text, err := r.sink.CallTool(ctx, m.ToolUse.Name, raw(m.ToolUse.ArgumentsJson))
			if err != nil {
				text = err.Error()
			}
			return &pb.Down{Message: &pb.Down_ToolResult{ToolResult: &pb.ToolResult{Call: m.ToolUse.Call, Text: valid(text), Failed: err != nil}}}
		})
	case *pb.Up_Withdraw:
		if withdraw, ok := r.calls[m.Withdraw]; ok {
			withdraw()
		}
	case *pb.Up_Steered:
		if !r.unanswered.Swap(false) {
			return errors.New("it answered a steer that was not sent")
		}
		r.steered <- errorFromWire(m.Steered.Error)
	}
	return nil
}

// handle answers a request or a tool use off the turn's path. One that a cancel cuts short is not
// answered, or the agent could take the refusal and go on before it hears of the cancel.
func (r *run) handle(turn context.Context, call uint32, answer func(context.Context) *pb.Down) {
	ctx, withdraw := context.WithCancel(turn)
	if r.calls == nil {
		r.calls = map[uint32]context.CancelFunc{}
	}
	r.calls[call] = withdraw
	r.handlers.Go(func() {
		defer withdraw()
		if down := answer(ctx); ctx.Err() == nil {
			r.send(down)
		}
	})
}

// send drops its error: a stream that cannot send fails to receive too.
func (r *run) send(down *pb.Down) {
	r.sending.Lock()
	defer r.sending.Unlock()
	_ = r.stream.Send(down)
}

// Steer implements Steerer. It waits for the plugin's answer or the end of the turn, whatever
// becomes of ctx, since only those say whether the input arrived.
func (c *Client) Steer(_ context.Context, t *Turn, input []Part) error {
	found, ok := c.runs.Load(t)
	if !ok {
		return ErrTurnEnded
	}
	r := found.(*run)
	r.steering.Lock()
	defer r.steering.Unlock()
	r.unanswered.Store(true)
	r.send(&pb.Down{Message: &pb.Down_Steer{Steer: &pb.Steer{Input: each(input, partToWire)}}})
	select {
	case err := <-r.steered:
		return err
	case <-r.ended:
	}
	switch {
	case len(r.steered) > 0:
		return <-r.steered
	case r.complete:
		return ErrTurnEnded
	default:
		return Errorf(OutcomeUnknown, "the turn was cut short, and the message may or may not have reached it")
	}
}
