package executor

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"time"

	"github.com/pillion-dev/pillion/executor/internal/pb"
)

// steerGrace is how long a steer may go on after its turn, to learn whether its input arrived.
const steerGrace = 2 * time.Second

// Run serves one turn.
func (s *server) Run(stream pb.Executor_RunServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if first.GetTurn() == nil {
		return toStatus(Errorf(ProtocolError, "a turn must begin with a Turn"))
	}
	up := &uplink{stream: stream, turns: &s.turns}
	defer up.close()
	t := turnFromWire(first.GetTurn())
	t.Sink = up

	outcome := s.run(stream, up, t)
	if s.broken.Err() != nil {
		// Commands may have outlived the agent. The host ends the turn once it has killed them.
		up.flush()
		<-stream.Context().Done()
		return nil
	}
	up.send(&pb.Up{Message: &pb.Up_Outcome{Outcome: outcome}})
	return nil
}

func (s *server) run(stream pb.Executor_RunServer, up *uplink, t *Turn) *pb.Outcome {
	if !s.enter() {
		return &pb.Outcome{Error: errorToWire(Errorf(NotStarted, "the executor is stopping"))}
	}
	defer s.busy.Done()
	s.turns.Add(1)
	defer s.turns.Add(-1)

	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	// Held during a steer, so that its answer comes before the outcome.
	var steering sync.Mutex
	ended := false
	steer := func(input []Part) {
		steering.Lock()
		defer steering.Unlock()
		if !ended {
			err := s.steer(ctx, t, input)
			up.send(&pb.Up{Message: &pb.Up_Steered{Steered: &pb.Steered{Error: errorToWire(err)}}})
		}
	}
	go listen(stream, up, cancel, steer) // It ends with the stream, just after the handler.

	err := s.protect(func() error { return s.impl.Run(ctx, t) })
	canceled := ctx.Err() != nil && errors.Is(err, context.Canceled)
	defer time.AfterFunc(steerGrace, cancel).Stop()
	steering.Lock()
	defer steering.Unlock()
	ended = true
	if canceled {
		return &pb.Outcome{Canceled: true}
	}
	return &pb.Outcome{Error: errorToWire(err)}
}

// listen dispatches what the host sends during a turn.
func listen(stream pb.Executor_RunServer, up *uplink, cancel func(), steer func([]Part)) {
	defer cancel()
	for {
		down, err := stream.Recv()
		if err != nil {
			return
		}
		switch m := down.Message.(type) {
		case *pb.Down_Cancel:
			cancel()
		case *pb.Down_Steer:
			go steer(each(m.Steer.Input, partFromWire))
		case *pb.Down_Reply:
			up.answer(m.Reply.Call, down)
		case *pb.Down_ToolResult:
			up.answer(m.ToolResult.Call, down)
		}
	}
}

func (s *server) steer(ctx context.Context, t *Turn, input []Part) error {
	steerer, ok := s.impl.(Steerer)
	if !ok {
		return Errorf(Unsupported, "%s cannot be steered", s.info.Name)
	}
	return s.protect(func() error { return steerer.Steer(ctx, t, input) })
}

// protect makes a panic the failure of one turn, and not of all the plugin's.
func (s *server) protect(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("panic in a turn", "cause", cause, "stack", string(debug.Stack()))
			err = Errorf(OutcomeUnknown, "the executor panicked: %v", cause)
		}
	}()
	return f()
}
