package codex

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/codex/manifest"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

// A server is one `codex app-server` process.
type server struct {
	config

	// Set before started is closed.
	started  chan struct{}
	startErr *executor.Error
	conn     *jsonrpc.Conn
	home     string
	policy   policy
	dotEnv   []string
	version  string
	legacy   bool            // older than firstToUnload
	tooOld   *executor.Error // for the sandboxed modes, if it is

	life    context.Context // ends, with the cause, when Codex is stopped or lost
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	user         atomic.Pointer[reading] // the last
	unready      atomic.Bool             // at the last check
	sandboxWorks atomic.Bool             // a command has run in it
	turns        atomic.Int32            // running now

	mu         sync.Mutex
	threads    map[string]*thread // by conversation
	inboxes    map[string]*inbox  // by thread or process
	logins     int                // in progress
	loginError string             // why the last one failed
}

var errStopped = executor.Errorf(executor.Unavailable, "Codex was stopped")

// launch starts Codex in the background.
func launch(c config) *server {
	s := &server{config: c, started: make(chan struct{}), threads: map[string]*thread{}, inboxes: map[string]*inbox{}}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.workers.Go(func() {
		defer close(s.started)
		if s.startErr = s.start(); s.startErr != nil {
			s.unready.Store(true)
			s.end(s.startErr)
		}
	})
	return s
}

func (s *server) start() *executor.Error {
	path, err := Find(s.CodexPath, s.Dir)
	if err != nil {
		return executor.AsError(err)
	}
	var env []string
	if s.home, env, err = agentEnv(s.Dir); err != nil {
		return executor.AsError(err)
	}
	s.dotEnv = dotEnv(s.home)
	if s.policy, err = newPolicy(s.Config, s.home, path); err != nil {
		return executor.AsError(err)
	}

	// Not in a thread's configuration, where only the newest versions look for it.
	const unloadAtOnce = "thread_unload_delay_secs=0"
	cmd := exec.Command(path, append([]string{"app-server", "-c", unloadAtOnce}, s.policy.flags()...)...)
	cmd.Dir, cmd.Env = string(filepath.Separator), env // in no project, whose configuration it might read
	hideWindow(cmd)
	exited, err := s.spawn(cmd)
	if err == nil {
		err = s.handshake()
	}
	if errors.Is(err, jsonrpc.ErrClosed) {
		err = <-exited
	}
	if err != nil {
		return executor.Errorf(executor.Unavailable, "%s did not start: %v", path, err).
			WithRemedy("run `codex app-server` in a terminal to see why, or install a current Codex")
	}
	if oldest := manifest.Get().Oldest; s.olderThan(oldest) {
		return executor.Errorf(executor.Unavailable, "Codex %s is older than %s, the oldest that is supported", s.version, oldest).
			WithRemedy(updateCodex)
	}
	s.workers.Go(func() { s.watch(exited) })
	return nil
}

// spawn runs cmd until the server's life ends. Codex's stderr may hold prompts, so it is discarded.
func (s *server) spawn(cmd *exec.Cmd) (<-chan error, error) {
	stdout, pipe, err := os.Pipe() // not StdoutPipe, which Wait would close unread
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	cmd.Stdout = pipe
	var stdin io.WriteCloser
	if stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stdout.Close()
		return nil, err
	}
	r, w := io.Reader(stdout), io.Writer(stdin)
	if s.tap != nil {
		r, w = s.tap(r, w)
	}
	s.conn = jsonrpc.New(r, w, jsonrpc.Config{
		Timeout: s.timeout, Notification: s.notified, Request: s.requested, Dropped: s.lost,
	})

	exited, gone := make(chan error, 1), make(chan struct{})
	s.workers.Go(func() {
		_ = cmd.Wait()
		exited <- fmt.Errorf("it ended (%v)", cmd.ProcessState)
		close(gone)
	})
	s.workers.Go(func() {
		select {
		case <-s.life.Done():
		case <-s.conn.Done():
		}
		stdin.Close() // On this Codex stops its commands and exits.
		select {
		case <-gone:
		case <-time.After(s.Grace):
			_ = cmd.Process.Kill()
		}
		stdout.Close()
		<-s.conn.Done()
	})
	return exited, nil
}

func (s *server) handshake() error {
	var hello initializeResult
	if err := s.conn.Call(s.life, string(initialize), initializeParams{
		clientInfo{Name: "pillion", Version: "1"}, clientCapabilities{ExperimentalAPI: true, OptOut: unwanted},
	}, &hello); err != nil {
		return err
	}
	product, _, _ := strings.Cut(hello.UserAgent, " (")
	s.version = product[strings.LastIndex(product, "/")+1:]
	s.legacy, s.tooOld = s.olderThan(firstToUnload), s.tooOldToSandbox()
	return s.conn.Notify(initialized, nil)
}

// watch reports the death of Codex and, while it has work, its silence.
func (s *server) watch(exited <-chan error) {
	pulse := time.NewTicker(s.timeout / 3)
	defer pulse.Stop()
	for {
		select {
		case err := <-exited:
			_ = s.fail(err)
			return
		case <-s.life.Done():
			return
		case <-pulse.C:
			if s.turns.Load() > 0 {
				s.probe()
			}
		}
	}
}

func (s *server) probe() {
	ctx, cancel := context.WithTimeoutCause(s.life, s.timeout, jsonrpc.ErrTimeout)
	defer cancel()
	// Not Call, whose wait for a free slot says nothing of Codex.
	if err := s.conn.Go(string(threadsLoaded), pageParams{Limit: 1}).Wait(ctx, nil); errors.Is(err, jsonrpc.ErrTimeout) {
		_ = s.fail(fmt.Errorf("it has not answered for %v", s.timeout))
	}
}

// fail gives Codex up. The host then kills all that it started, and starts the plugin afresh.
func (s *server) fail(cause error) error {
	if s.life.Err() == nil {
		err := executor.Errorf(executor.OutcomeUnknown, "Codex was lost: %v", cause)
		s.Fail(err)
		s.end(err)
	}
	return context.Cause(s.life)
}

func (s *server) stop() {
	s.end(errStopped)
	s.workers.Wait()
}

func (s *server) dispensable() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unready.Load() && s.logins == 0 && (len(s.threads) == 0 || s.reloadsFreely())
}

func (m method[P, R]) call(ctx context.Context, s *server, params P) (result R, _ error) {
	err := s.conn.Call(ctx, string(m), params, &result)
	return result, s.closed(err)
}

// closed passes on the error of a call. If Codex has died, it first waits until the host knows.
func (s *server) closed(err error) error {
	if errors.Is(err, jsonrpc.ErrClosed) {
		<-s.life.Done()
		return context.Cause(s.life)
	}
	return err
}

// do makes a call whose result says nothing.
func (m method[P, R]) do(ctx context.Context, s *server, params P) error {
	_, err := m.call(ctx, s, params)
	return err
}

// allPages reads a list to its end.
func allPages[P, T any](ctx context.Context, s *server, m method[P, page[T]], params func(pageParams) P) (all []T, _ error) {
	for seen, cursor := map[string]bool{}, ""; !seen[cursor]; {
		seen[cursor] = true
		p, err := m.call(ctx, s, params(pageParams{Cursor: cursor}))
		if err != nil {
			return nil, err
		}
		all, cursor = append(all, p.Data...), p.NextCursor
	}
	return all, nil
}
