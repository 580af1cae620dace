package executor

import (
	"context"
	"encoding/json"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/pillion-dev/pillion/executor/internal/pb"
	"github.com/pillion-dev/pillion/sandbox"
)

// A Client is the host's end of one running plugin. It implements [Executor] and every optional
// interface; what the plugin lacks fails as [Unsupported]. It is safe for concurrent use.
type Client struct {
	rpc  pb.ExecutorClient
	info Info
	tree *sandbox.Tree // nil for an executor in this process

	life context.Context // ends, with the reason, when the plugin is to stop
	end  context.CancelCauseFunc
	done chan struct{} // closed once nothing of the plugin is left

	workers sync.WaitGroup
	runs    sync.Map // *Turn to *run
}

var errClosed = Errorf(Unavailable, "the executor was stopped")

// newClient calls dispose, once, when the plugin is to stop.
func newClient(rpc pb.ExecutorClient, dispose func(graceful bool)) *Client {
	c := &Client{rpc: rpc, done: make(chan struct{})}
	c.life, c.end = context.WithCancelCause(context.Background())
	context.AfterFunc(c.life, func() {
		dispose(context.Cause(c.life) == error(errClosed)) //nolint:errorlint // This very value: Is would match any with its code.
		close(c.done)
	})
	return c
}

// localGrace is how long an executor in this process may take to stop.
const localGrace = 5 * time.Second

// Connect serves e inside this process, over the same wire as any plugin. Nothing owns the
// processes that e starts, and closing the Client closes e. A nil log discards what e logs.
func Connect(ctx context.Context, info Info, e Executor, log hclog.Logger) (*Client, error) {
	if log == nil {
		log = hclog.NewNullLogger()
	}
	listener := bufconn.Listen(64 << 10)
	conn, err := grpc.NewClient("passthrough:///executor", append(dialOptions(),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))...)
	if err != nil {
		return nil, err
	}
	s, g := newServer(info, e, log), newGRPCServer(nil)
	pb.RegisterExecutorServer(g, s)
	c := newClient(pb.NewExecutorClient(conn), func(bool) {
		_ = conn.Close()
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			if err := s.close(); err != nil {
				log.Error("closing the executor", "error", err)
			}
			g.Stop()
		}()
		select {
		case <-stopped:
		case <-time.After(localGrace):
			log.Error("leaving behind an executor that ignores its context") // A goroutine cannot be killed.
		}
	})
	go func() { _ = g.Serve(listener) }()
	return c.describe(ctx)
}

func dialOptions() []grpc.DialOption {
	return []grpc.DialOption{grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(16 * window), grpc.WithIdleTimeout(0)}
}

func (c *Client) describe(ctx context.Context) (*Client, error) {
	info, err := c.rpc.Describe(ctx, &pb.Empty{})
	if err != nil {
		err = Errorf(Unavailable, "the plugin did not describe itself: %v", fromStatus(err))
		c.Kill(err)
		return nil, err
	}
	c.info = infoFromWire(info)
	return c, nil
}

// Info returns what the plugin said of itself.
func (c *Client) Info() Info { return c.info }

// Ping fails if the plugin does not answer before ctx ends.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.rpc.Describe(ctx, &pb.Empty{})
	return fromStatus(err)
}

// Start implements Starter, except that ctx bounds only the call. Of the functions in config it
// uses Changed, which must not block; a plugin's Fail shows as Done.
func (c *Client) Start(ctx context.Context, config Config) error {
	defer context.AfterFunc(ctx, func() { c.end(Errorf(Unavailable, "the plugin did not start in time")) })()
	// The stream outlasts the call, and ends with the connection.
	notices, err := c.rpc.Start(context.WithoutCancel(ctx), configToWire(config))
	if err == nil {
		_, err = notices.Recv()
	}
	if status.Code(err) == codes.Unimplemented {
		return nil
	} else if err != nil {
		return c.lost(fromStatus(err))
	}
	c.workers.Go(func() {
		for {
			notice, err := notices.Recv()
			if err != nil {
				_ = c.lost(fromStatus(err))
				return
			}
			if config.Changed != nil {
				config.Changed(notice.Topic)
			}
		}
	})
	return nil
}

// Check implements Checker.
func (c *Client) Check(ctx context.Context) (Status, error) {
	wire, err := c.rpc.Check(ctx, &pb.Empty{})
	if err != nil {
		return Status{}, unlessUnimplemented(err)
	}
	return statusFromWire(wire), nil
}

// Release implements Releaser.
func (c *Client) Release(ctx context.Context, conversation Conversation) error {
	_, err := c.rpc.Release(ctx, conversationToWire(conversation))
	return unlessUnimplemented(err)
}

// unlessUnimplemented forgives a method that is missing, but not one that fails as [Unsupported].
func unlessUnimplemented(err error) error {
	if status.Code(err) == codes.Unimplemented {
		return nil
	}
	return fromStatus(err)
}

// Fork implements Forker.
func (c *Client) Fork(ctx context.Context, conversation Conversation) (string, error) {
	thread, err := c.rpc.Fork(ctx, conversationToWire(conversation))
	if err == nil && thread.Id == "" {
		return "", Errorf(ProtocolError, "the plugin forked the conversation but named no thread")
	}
	return thread.GetId(), fromStatus(err)
}

// Threads implements ThreadLister.
func (c *Client) Threads(ctx context.Context, q ThreadQuery) (ThreadPage, error) {
	page, err := c.rpc.ListThreads(ctx, &pb.ThreadQuery{Id: q.ID, Search: q.Search, Cursor: q.Cursor, Limit: int32(q.Limit)})
	return ThreadPage{Threads: each(page.GetThreads(), threadFromWire), Next: page.GetNext()}, fromStatus(err)
}

// Operate implements Operator.
func (c *Client) Operate(ctx context.Context, call Call) (json.RawMessage, error) {
	result, err := c.rpc.Operate(ctx, &pb.Call{
		Operation: operationToWire(call.Operation), Conversation: conversationToWire(call.Conversation), Turn: call.Turn,
	})
	return raw(result.GetResultJson()), fromStatus(err)
}

// Tree returns the plugin's processes, or nil for an executor in this process.
func (c *Client) Tree() *sandbox.Tree { return c.tree }

// Done is closed once the plugin, and every process below it, has ended.
func (c *Client) Done() <-chan struct{} { return c.done }

// Err says why the plugin ended or is ending. It is nil until then.
func (c *Client) Err() error { return context.Cause(c.life) }

// Close asks the plugin to stop, kills what is left after the grace period, and waits for Done.
func (c *Client) Close() error {
	c.Kill(errClosed)
	return nil
}

// Kill ends the plugin at once, for that reason, and waits for Done.
func (c *Client) Kill(reason error) {
	c.end(reason)
	<-c.done
	c.workers.Wait()
}
