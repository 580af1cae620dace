package executor

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/executor/internal/pb"
)

// server offers an Executor over gRPC.
type server struct {
	pb.UnimplementedExecutorServer
	info Info
	impl Executor
	log  hclog.Logger

	life     context.Context // ends when the executor stops
	stop     context.CancelFunc
	broken   context.Context // ends, with the cause, at Config.Fail
	fail     context.CancelCauseFunc
	entering sync.Mutex
	busy     sync.WaitGroup
	turns    atomic.Int32
	started  atomic.Bool
}

func newServer(info Info, impl Executor, log hclog.Logger) *server {
	s := &server{info: info, impl: impl, log: log}
	s.life, s.stop = context.WithCancel(context.Background())
	s.broken, s.fail = context.WithCancelCause(context.Background())
	return s
}

// enter counts a start or a turn, which close waits for, unless the executor is stopping.
func (s *server) enter() bool {
	s.entering.Lock()
	defer s.entering.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.busy.Add(1)
	return true
}

func (s *server) close() error {
	s.entering.Lock()
	s.stop()
	s.entering.Unlock()
	s.busy.Wait()
	_, needsStart := s.impl.(Starter)
	if closer, ok := s.impl.(io.Closer); ok && (s.started.Load() || !needsStart) {
		return closer.Close()
	}
	return nil
}

func (s *server) Describe(context.Context, *pb.Empty) (*pb.Info, error) {
	return infoToWire(s.info), nil
}

func (s *server) Start(wire *pb.Config, stream pb.Executor_StartServer) error {
	topics := make(chan string, 64)
	c := configFromWire(wire)
	c.Log, c.Fail = s.log, s.fail
	c.Changed = func(topic string) {
		select {
		case topics <- topic:
		default: // The host is far behind, and checks again by itself.
		}
	}
	if err := s.start(c); err != nil {
		return toStatus(err)
	}
	for topic := ""; ; {
		if err := stream.Send(&pb.Notice{Topic: topic}); err != nil {
			return err
		}
		select {
		case topic = <-topics:
		case <-s.broken.Done():
			return toStatus(context.Cause(s.broken))
		case <-stream.Context().Done():
			return nil
		}
	}
}

func (s *server) start(c Config) error {
	if !s.enter() {
		return errClosed
	}
	defer s.busy.Done()
	starter, ok := s.impl.(Starter)
	switch {
	case !ok:
		return nil
	case s.started.Load():
		return errors.New("an executor is started only once")
	}
	err := starter.Start(s.life, c)
	s.started.Store(err == nil)
	return err
}

func (s *server) Check(ctx context.Context, _ *pb.Empty) (*pb.Status, error) {
	var status Status
	if checker, ok := s.impl.(Checker); ok {
		var err error
		if status, err = checker.Check(ctx); err != nil {
			return nil, toStatus(err)
		}
	}
	_, steers := s.impl.(Steerer)
	status.Capabilities.Steer = steers && !status.NoSteer
	_, forks := s.impl.(Forker)
	status.Capabilities.Fork = forks && !status.NoFork
	_, lists := s.impl.(ThreadLister)
	status.Capabilities.Threads = lists && !status.NoThreads
	return statusToWire(status), nil
}

func (s *server) Release(ctx context.Context, c *pb.Conversation) (*pb.Empty, error) {
	releaser, ok := s.impl.(Releaser)
	if !ok {
		return &pb.Empty{}, nil
	}
	return &pb.Empty{}, toStatus(releaser.Release(ctx, conversationFromWire(c)))
}

func (s *server) Fork(ctx context.Context, c *pb.Conversation) (*pb.Thread, error) {
	forker, ok := s.impl.(Forker)
	if !ok {
		return s.UnimplementedExecutorServer.Fork(ctx, c)
	}
	thread, err := forker.Fork(ctx, conversationFromWire(c))
	return &pb.Thread{Id: thread}, toStatus(err)
}

func (s *server) ListThreads(ctx context.Context, q *pb.ThreadQuery) (*pb.ThreadPage, error) {
	lister, ok := s.impl.(ThreadLister)
	if !ok {
		return s.UnimplementedExecutorServer.ListThreads(ctx, q)
	}
	page, err := lister.Threads(ctx, ThreadQuery{ID: q.Id, Search: q.Search, Cursor: q.Cursor, Limit: int(q.Limit)})
	return &pb.ThreadPage{Threads: each(page.Threads, threadToWire), Next: page.Next}, toStatus(err)
}

func (s *server) Operate(ctx context.Context, c *pb.Call) (*pb.Result, error) {
	operator, ok := s.impl.(Operator)
	if !ok {
		return s.UnimplementedExecutorServer.Operate(ctx, c)
	}
	result, err := operator.Operate(ctx, Call{
		Operation: operationFromWire(c.Operation), Conversation: conversationFromWire(c.Conversation), Turn: c.Turn,
	})
	return &pb.Result{ResultJson: string(result)}, toStatus(err)
}
