package executor

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pillion-dev/pillion/executor/internal/pb"
)

// Text that follows a pause is sent at once; text close behind it waits, and goes as one append.
// The wait grows with the number of turns, so a busy plugin costs the host no more than a quiet one.
const (
	pacePerTurn = 3 * time.Millisecond
	maxPace     = 250 * time.Millisecond
	maxHeld     = 256 << 10
)

// uplink is the Sink of a plugin's turn: the sending half of its stream.
type uplink struct {
	stream pb.Executor_RunServer
	turns  *atomic.Int32

	mu     sync.Mutex
	closed bool
	heldID string
	held   []byte    // appended to heldID and not yet sent
	next   time.Time // before which more text is held
	timer  *time.Timer
	serial uint32
	calls  map[uint32]chan *pb.Down
}

func (u *uplink) Bind(thread string) { u.send(&pb.Up{Message: &pb.Up_Bind{Bind: thread}}) }

func (u *uplink) Put(item Item) { u.send(&pb.Up{Message: &pb.Up_Put{Put: itemToWire(item)}}) }

func (u *uplink) End(id string, status ItemStatus, detail Detail) {
	u.send(&pb.Up{Message: &pb.Up_End{End: itemToWire(Item{ID: id, Status: status, Detail: detail})}})
}

func (u *uplink) Report(usage Usage) {
	u.send(&pb.Up{Message: &pb.Up_Usage{Usage: usageToWire(usage)}})
}

func (u *uplink) Append(id, text string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed || text == "" {
		return
	}
	if id != u.heldID {
		u.release()
	}
	first := len(u.held) == 0
	u.heldID, u.held = id, append(u.held, text...)
	switch wait := time.Until(u.next); {
	case wait <= 0 || len(u.held) >= maxHeld:
		u.release()
	case first && u.timer == nil:
		u.timer = time.AfterFunc(wait, u.flush)
	case first:
		u.timer.Reset(wait)
	}
}

func (u *uplink) Ask(ctx context.Context, r Request) (Reply, error) {
	down, err := u.call(ctx, func(call uint32) *pb.Up {
		request := requestToWire(r)
		request.Call = call
		return &pb.Up{Message: &pb.Up_Ask{Ask: request}}
	})
	return replyFromWire(down.GetReply()), err
}

func (u *uplink) CallTool(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	down, err := u.call(ctx, func(call uint32) *pb.Up {
		return &pb.Up{Message: &pb.Up_ToolUse{ToolUse: &pb.ToolUse{Call: call, Name: name, ArgumentsJson: string(arguments)}}}
	})
	result := down.GetToolResult()
	if result.GetFailed() {
		return "", errors.New(result.Text)
	}
	return result.GetText(), err
}

// call sends a numbered message and waits for the host's answer to it.
func (u *uplink) call(ctx context.Context, message func(call uint32) *pb.Up) (*pb.Down, error) {
	answer := make(chan *pb.Down, 1)
	u.mu.Lock()
	u.serial++
	call := u.serial
	if u.calls == nil {
		u.calls = map[uint32]chan *pb.Down{}
	}
	u.calls[call] = answer
	u.mu.Unlock()

	u.send(message(call))
	select {
	case down := <-answer:
		return down, nil
	case <-u.stream.Context().Done():
		return nil, context.Canceled
	case <-ctx.Done():
		u.send(&pb.Up{Message: &pb.Up_Withdraw{Withdraw: call}})
		return nil, ctx.Err()
	}
}

func (u *uplink) answer(call uint32, down *pb.Down) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if waiting, ok := u.calls[call]; ok {
		delete(u.calls, call)
		waiting <- down
	}
}

func (u *uplink) send(up *pb.Up) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.release()
	u.write(up)
}

func (u *uplink) flush() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.release()
}

// release sends the text that is held.
func (u *uplink) release() {
	if len(u.held) == 0 {
		return
	}
	u.write(&pb.Up{Message: &pb.Up_Append{Append: &pb.Append{Id: u.heldID, Text: string(u.held)}}})
	u.held = u.held[:0]
	u.next = time.Now().Add(min(pacePerTurn*time.Duration(u.turns.Load()), maxPace))
}

// write drops its error: a failed send ends the stream, and with it the turn's context.
func (u *uplink) write(up *pb.Up) {
	if !u.closed {
		_ = u.stream.Send(up)
	}
}

func (u *uplink) close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.closed = true
	if u.timer != nil {
		u.timer.Stop()
	}
}
