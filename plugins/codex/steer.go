package codex

import (
	"context"
	"errors"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

// steering is where Steer and Run meet, whichever comes first.
type steering struct {
	steers chan steer    // read once Codex has begun the turn
	ended  chan struct{} // closed when Run returns
}

type steer struct {
	input  []executor.Part
	result chan error
}

// steeringOf keeps a turn's steering until ctx ends, which is after its last Steer.
func (e *Executor) steeringOf(ctx context.Context, t *executor.Turn) *steering {
	s, _ := e.steering.LoadOrStore(t, &steering{make(chan steer), make(chan struct{})})
	context.AfterFunc(ctx, func() { e.steering.Delete(t) })
	return s.(*steering)
}

// Steer adds input to a running turn.
func (e *Executor) Steer(ctx context.Context, t *executor.Turn, input []executor.Part) error {
	if t.Operation != nil {
		return executor.Errorf(executor.Unsupported, "%s cannot be steered", t.Operation.Name)
	}
	steering, st := e.steeringOf(ctx, t), steer{input, make(chan error, 1)}
	select {
	case steering.steers <- st:
		return <-st.result
	case <-steering.ended:
	case <-ctx.Done():
	}
	return executor.ErrTurnEnded
}

func (r *run) steer(ctx context.Context, parts []executor.Part) error {
	s := r.server
	input, err := s.input(ctx, r.turn.Conversation.Cwd, parts)
	if err != nil {
		return s.explain(err)
	}
	// Not with ctx: only the answer tells whether the input reached the turn.
	err = turnSteer.do(context.Background(), s, steerParams{threadRef{r.thread.id}, r.activeID, input})
	if errors.Is(err, jsonrpc.ErrTimeout) {
		return executor.Errorf(executor.OutcomeUnknown, "Codex did not say whether it took the message")
	}
	return s.explain(err)
}
