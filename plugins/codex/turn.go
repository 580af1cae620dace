package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
	"github.com/pillion-dev/pillion/sandbox"
)

// A run is one turn on a thread. Only its workers use it from other goroutines.
type run struct {
	server *server
	turn   *executor.Turn
	thread *thread
	inbox  *inbox
	items  *items

	ids      []string // those under which the turn's events come; a review has two
	activeID string   // from turn/started; only then can the turn be steered or interrupted

	usage executor.Usage
	fault error     // why the turn must be given up
	end   *turnInfo // once Codex has ended it

	life     context.Context // of the workers; it ends with the turn
	workers  sync.WaitGroup
	requests map[string]context.CancelFunc // by id; each withdraws one
	granted  atomic.Bool                   // something was approved beyond the sandbox
}

// Run runs a turn or a long operation.
func (e *Executor) Run(ctx context.Context, t *executor.Turn) error {
	steering := e.steeringOf(ctx, t)
	defer close(steering.ended)
	return e.use(ctx, func(s *server) error {
		s.turns.Add(1)
		defer s.turns.Add(-1)
		if s.tooOld != nil && t.Sandbox != sandbox.FullAccess {
			return s.tooOld
		}
		if err := s.policy.admit(t.Sandbox, t.Conversation.Cwd); err != nil {
			return err
		}
		if err := s.policy.prepare(t); err != nil {
			return err
		}
		if t.Operation != nil && t.Operation.Name == execOperation {
			return s.exec(ctx, t)
		}
		return s.run(ctx, t, steering.steers)
	})
}

// A beginning makes the call that sets Codex to work, and returns the turn's id if it has one.
type beginning func(threadSettings) (turnResult, error)

func (s *server) run(ctx context.Context, t *executor.Turn, steers <-chan steer) error {
	begin, err := s.beginning(ctx, t)
	if err != nil {
		return s.notStarted(err)
	}
	th, err := s.load(ctx, t)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return s.notStarted(err)
	}

	r := &run{server: s, turn: t, thread: th, items: newItems(t), requests: map[string]context.CancelFunc{}}
	var stop func()
	r.inbox, stop = s.listen(th.id) // before the call, whose answer may come after the first events
	defer stop()
	settings := s.settingsFor(th, t)
	th.mode, th.cwd = t.Sandbox, t.Conversation.Cwd
	begun, err := begin(settings)
	if errors.Is(err, jsonrpc.ErrTimeout) {
		return s.fail(err) // The turn may be running, and only its id could stop it.
	} else if err != nil {
		return s.notStarted(err)
	}
	r.ids = []string{"", begun.Turn.ID}

	if err := r.follow(ctx, steers); err != nil {
		return err
	}
	outcome := cmp.Or(r.fault, s.outcome(*r.end))
	if err := r.settleCommands(outcome == nil); err != nil {
		return s.fail(err)
	}
	r.items.finish(outcome == nil)
	if settings.Permissions != "" {
		if err := s.leaveProfile(th.id); err != nil {
			s.Log.Warn("the Codex CLI may be unable to resume a thread", "thread", th.id, "error", s.explain(err))
		}
	}
	if outcome != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return outcome
}

// beginning checks what the turn asks for. The call that it returns ignores a cancel, because only
// its answer tells whether there is a turn to interrupt.
func (s *server) beginning(ctx context.Context, t *executor.Turn) (beginning, error) {
	if t.Operation != nil {
		return s.longOperation(t)
	}
	input, err := s.input(ctx, t.Conversation.Cwd, t.Input)
	return func(settings threadSettings) (turnResult, error) {
		return turnStart.call(context.Background(), s, turnStartParams{settings, input, t.OutputSchema})
	}, err
}

func (s *server) settingsFor(th *thread, t *executor.Turn) threadSettings {
	settings := threadSettings{
		threadRef: threadRef{th.id}, Cwd: t.Conversation.Cwd, Model: t.Model, Effort: t.Effort,
		Summary: t.Options[optionSummary], Personality: t.Options[optionPersonality], ServiceTier: t.Options[optionServiceTier],
		ApprovalPolicy: "never", Reviewer: "user", // The user's configuration could hand approvals to a model.
	}
	if t.Approvals {
		settings.ApprovalPolicy = "on-request"
	}
	switch {
	case t.Sandbox == sandbox.WorkspaceWrite && th.config.Profile != nil:
		settings.Permissions = threadProfile
	case t.Sandbox == sandbox.ReadOnly && th.mode == "" && th.guided:
		// The thread has just loaded. Under another name for the same rights, Codex would look for
		// AGENTS.md all over again before the first answer.
		settings.Permissions = th.profile
	default:
		settings.SandboxPolicy = s.policy.plain(t.Sandbox)
	}
	return settings
}

// follow relays the turn until Codex ends it. It fails only if Codex is lost.
func (r *run) follow(ctx context.Context, steers <-chan steer) error {
	s := r.server
	var stopWorkers func()
	r.life, stopWorkers = context.WithCancel(context.Background())
	defer r.workers.Wait()
	defer stopWorkers()

	canceled := ctx.Done()
	var overdue <-chan time.Time // set once the turn is to stop
	for interrupted := false; r.end == nil; {
		var open <-chan steer
		if r.fault != nil && overdue == nil {
			overdue = time.After(s.timeout)
		}
		switch {
		case r.activeID == "":
		case overdue == nil:
			open = steers
		case !interrupted:
			interrupted = true
			active := scope{r.thread.id, r.activeID}
			r.workers.Go(func() { r.interrupt(active) })
		}
		select {
		case <-r.inbox.filled:
			r.catchUp()
		case st := <-open:
			st.result <- r.steer(ctx, st.input)
		case <-canceled:
			canceled, overdue = nil, time.After(s.timeout)
		case <-overdue:
			return s.fail(fmt.Errorf("it did not stop a turn within %v", s.timeout))
		case <-s.life.Done():
			return context.Cause(s.life)
		}
	}
	r.bind()
	return nil
}

// interrupt keeps trying, since Codex refuses while it is still setting the turn up.
func (r *run) interrupt(turn scope) {
	for turnInterrupt.do(r.life, r.server, turn) != nil {
		select {
		case <-r.life.Done():
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (r *run) catchUp() {
	for _, e := range r.inbox.take() {
		// An earlier turn's commands and usage may still be reported. Only what its script starts
		// now is this turn's to show and to stop.
		if id := e.address().TurnID; slices.Contains(r.ids, id) {
			r.handle(e)
		} else if _, ok := e.(itemBegun); ok {
			r.ids = append(r.ids, id)
			r.handle(e)
		} else if usage, ok := e.(usageNotice); ok {
			r.thread.total = usage.Usage.Total
		} else {
			r.server.unheard(e)
		}
	}
}

func (r *run) handle(e event) {
	switch e := e.(type) {
	case textDelta:
		r.items.append(e.ItemID, e.Delta)
	case summaryText:
		r.items.summarize(e)
	case itemBegun:
		r.fault = cmp.Or(r.fault, r.items.update(e.Item, false))
	case itemEnded:
		r.bind()
		r.fault = cmp.Or(r.fault, r.items.update(e.Item, true))
	case turnPlan:
		r.items.plan(e)
	case turnDiff:
		r.items.diff(e.Diff)
	case errorNotice:
		if e.WillRetry {
			r.items.abandon()
		}
	case usageNotice:
		r.count(e)
	case reroute:
		r.items.rerouted(e)
	case asked:
		r.answer(e.Request)
	case requestGone:
		if withdraw := r.requests[string(e.RequestID)]; withdraw != nil {
			withdraw()
		}
	case turnBegun:
		if r.end != nil {
			r.server.unheard(e)
		} else {
			r.activeID, r.ids = e.Turn.ID, append(r.ids, e.Turn.ID)
		}
	case turnEnded:
		r.end = &e.Turn
	case gap:
		r.fault = unreadable(e.method)
		if e.method == string(turnCompleted) {
			r.end = &turnInfo{}
		}
	}
}

func unreadable(what string) error {
	return executor.Errorf(executor.OutcomeUnknown, "part of the turn is missing: Codex's %s was over %d MiB, or in an unknown form",
		what, jsonrpc.MaxLine>>20)
}

// bind names the thread once Codex has stored something of it, and so could resume it.
func (r *run) bind() {
	if r.thread.bound == "" {
		r.thread.bound = r.thread.id
		r.turn.Bind(r.thread.id)
	}
}

// count adds one request's tokens. Codex repeats a report when only its rate limits change.
func (r *run) count(n usageNotice) {
	if n.Usage.Total == r.thread.total {
		return
	}
	r.thread.total = n.Usage.Total
	r.usage.InputTokens += n.Usage.Last.Input
	r.usage.CachedInputTokens += n.Usage.Last.Cached
	r.usage.OutputTokens += n.Usage.Last.Output
	r.usage.ReasoningTokens += n.Usage.Last.Reasoning
	r.usage.TotalTokens = r.usage.InputTokens + r.usage.OutputTokens
	r.turn.Report(r.usage)
}
