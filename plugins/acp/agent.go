package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
	"github.com/pillion-dev/pillion/sandbox"
)

// An agent is one process with one session. One goroutine at a time uses it.
type agent struct {
	cell     *cell
	tree     *sandbox.Tree
	conn     *jsonrpc.Conn
	stdin    io.Closer
	stdout   io.Closer
	stderr   tail
	log      hclog.Logger
	greeting greeting
	session  session
	spent    bool // it has lost processes that may have been its own, such as a language server

	heard atomic.Int64 // counts its messages

	mu     sync.Mutex // held while a message is handled
	prompt *prompt    // nil between turns, and so while a load replays history
}

// start runs an agent on those terms and shakes hands. The caller disposes of it.
func (p *plugin) start(ctx context.Context, t terms) (_ *agent, err error) {
	c, err := p.newCell(t)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.remove(p.config.Log)
		}
	}()
	if govern := p.profile.govern; govern != nil {
		if err := govern(p, ctx, c); err != nil {
			return nil, err
		}
	}
	a := &agent{cell: c, log: p.config.Log}
	cmd := c.command(p.settings.Command)
	cmd.Stderr = &a.stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if a.tree, err = sandbox.Start(cmd, c.options); err != nil {
		return nil, err
	}
	a.stdin, a.stdout = stdin, stdout
	a.conn = jsonrpc.New(stdout, stdin, jsonrpc.Config{
		Versioned: true, Timeout: p.settings.rpcTimeout,
		Notification: a.notified, Request: a.asked, Dropped: a.dropped,
	})
	err = a.conn.Call(ctx, "initialize", initializeParams{ProtocolVersion: protocolVersion}, &a.greeting)
	if theirs := a.greeting.ProtocolVersion; err == nil && theirs != protocolVersion {
		err = executor.Errorf(executor.Unavailable, "the agent speaks version %d of ACP, and Pillion speaks %d", theirs, protocolVersion).
			WithRemedy("use a release of the agent that speaks version %d", protocolVersion)
	}
	if err != nil {
		err = a.explain(err)
		a.kill()
		return nil, err
	}
	return a, nil
}

// attend sends the agent's messages to p from now on, or to nobody.
func (a *agent) attend(p *prompt) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.prompt = p
}

// during calls f, and reports true, if a prompt is running.
func (a *agent) during(f func(*prompt)) bool {
	a.heard.Add(1)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.prompt != nil {
		f(a.prompt)
	}
	return a.prompt != nil
}

func (a *agent) notified(method string, params jsonrpc.Raw) {
	a.during(func(p *prompt) {
		m, err := decode[struct {
			SessionID string          `json:"sessionId"`
			Update    update          `json:"update"`
			RequestID json.RawMessage `json:"requestId"`
		}](params)
		switch {
		case err != nil:
			a.log.Debug("skipping a notification of an unknown shape", "method", method)
		case method == "session/update" && m.SessionID == p.session:
			p.update(m.Update)
		case method == "$/cancel_request":
			p.withdraw(m.RequestID)
		}
	})
}

func (a *agent) asked(r *jsonrpc.Request) {
	if r.Method != "session/request_permission" {
		r.Refuse(jsonrpc.MethodNotFound, "Pillion does not offer "+r.Method)
		return
	}
	params, err := decode[permissionParams](r.Params)
	if err != nil {
		r.Refuse(jsonrpc.InvalidParams, err.Error())
	} else if !a.during(func(p *prompt) { p.permit(r, params) }) {
		r.Reply(selecting(""))
	}
}

func (a *agent) dropped(_ string, ends []byte) {
	a.during(func(p *prompt) { p.lostText = p.lostText || strings.Contains(string(ends), "agent_message_chunk") })
}

// watch returns once the agent is frozen, or ctx has ended. A quiet turn is no fault: only an agent
// that also ignores a request, to which an error is answer enough.
func (a *agent) watch(ctx context.Context, every time.Duration) {
	for {
		before := a.heard.Load()
		select {
		case <-ctx.Done():
			return
		case <-time.After(every):
		}
		if a.heard.Load() != before {
			continue
		}
		err := a.conn.Call(ctx, "_pillion/ping", struct{}{}, nil)
		if errors.Is(err, jsonrpc.ErrTimeout) && a.heard.Load() == before {
			return
		}
	}
}

// guard returns a function that kills all that the agent has started in the meantime.
func (a *agent) guard() (sweep func()) {
	mark := a.tree.Mark()
	return func() {
		// A helper of the agent's, such as git taking a snapshot, gets a moment to finish.
		for patience := 10; a.tree.Grown(mark); patience-- {
			if a.spent = patience == 0; a.spent {
				break
			}
			time.Sleep(20 * time.Millisecond)
		}
		if err := a.tree.Sweep(mark); err != nil {
			a.log.Warn("ending an agent whose commands could not be stopped", "error", err)
			a.kill()
		}
	}
}

// ended waits up to d for the process to be gone.
func (a *agent) ended(d time.Duration) bool {
	select {
	case <-a.tree.Done():
		return true
	case <-time.After(d):
		return false
	}
}

func (a *agent) alive() bool {
	select {
	case <-a.conn.Done():
		return false
	default:
		return true
	}
}

// stop lets the agent save its session, which the end of its input tells it to do.
func (a *agent) stop() {
	_ = a.stdin.Close()
	a.ended(a.cell.options.Grace)
	a.kill()
}

func (a *agent) kill() {
	a.tree.Kill()
	_ = a.stdin.Close()
	_ = a.stdout.Close()
	<-a.conn.Done()
}

// dispose stops the agent, if there is one, and removes its cell.
func (a *agent) dispose() {
	if a != nil {
		a.stop()
		a.cell.remove(a.log)
	}
}

// fate says how an agent that hung up has ended.
func (a *agent) fate() string {
	if !a.ended(time.Second) {
		return "the agent closed its output"
	}
	if err := a.tree.Wait(); err != nil {
		return fmt.Sprintf("the agent ended (%v)", err)
	}
	return "the agent exited"
}

// explain adds the agent's last words to the failure of a call that came before any prompt. They
// are not logged, nor shown later, as they may then quote the conversation.
func (a *agent) explain(err error) error {
	if !errors.Is(err, jsonrpc.ErrClosed) {
		return err
	}
	fate := a.fate()
	if words := a.stderr.String(); words != "" {
		fate += ", saying: " + words
	}
	return fmt.Errorf("%w: %s", err, fate)
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const size = 1 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-size):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(t.data), "")), " ")
}
