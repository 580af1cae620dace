package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"sync/atomic"

	"github.com/pillion-dev/pillion/testdata/rig"
)

// floor is the setup of Codex alone.
func (b *bench) floor(s *server) func() { return b.codex(s, "read-only") }

// codex prepares Codex alone, whose threads start with that sandbox, or with nil its configured one.
func (b *bench) codex(s *server, sandbox any, flags ...string) func() {
	f, start := b.pipe(s, b.codexCommand(rig.Command(b, rig.Codex(b), append([]string{"app-server"}, flags...)...)))
	s.agent, f.sandbox = f, sandbox
	return func() {
		start(rig.Map{"clientInfo": rig.Map{"name": "bench", "version": "0"}})
		rig.Check(b, f.send(rig.Map{"method": "initialized"}))
	}
}

// pipe connects to an agent's command, and returns the function that starts and initializes it.
func (b *bench) pipe(s *server, cmd *exec.Cmd) (f *stdio, start func(params rig.Map)) {
	stdin, err := cmd.StdinPipe()
	rig.Check(b, err)
	stdout, err := cmd.StdoutPipe()
	rig.Check(b, err)
	s.workspace, f = cmd.Dir, &stdio{slots: make(chan struct{}, 64), stdin: stdin, cwd: cmd.Dir}
	return f, func(params rig.Map) {
		b.start(cmd)
		s.agentPID = cmd.Process.Pid
		go f.read(counted{stdout, &s.received})
		ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
		defer cancel()
		_, err := f.call(ctx, "initialize", params)
		rig.Check(b, err)
	}
}

// stdio speaks to codex app-server directly, doing the least that an adapter has to.
type stdio struct {
	slots   chan struct{} // for calls in flight: Codex refuses more than some 200
	stdin   io.Writer
	cwd     string
	sandbox any
	serial  atomic.Int64
	waiting sync.Map // request id to chan *frame
	threads sync.Map // thread id to func(*frame), for the turn running in it
}

// A frame is a response or notification from Codex, or from an agent that speaks ACP.
type frame struct {
	ID     int64
	Method string
	Error  json.RawMessage
	Result struct {
		Thread                struct{ ID string }
		SessionID, StopReason string
	}
	Params struct {
		ThreadID, Delta string
		Turn            struct{ ID, Status string }
		SessionID       string
		Update          struct {
			SessionUpdate string
			Content       struct{ Text string }
		}
	}
}

func (f *stdio) read(stdout io.Reader) {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(make([]byte, 64<<10), 256<<20)
	for lines.Scan() {
		m := new(frame)
		_ = json.Unmarshal(lines.Bytes(), m) // notifications of no interest use these names for other types
		if m.Method != "" {
			if handle, ok := f.threads.Load(cmp.Or(m.Params.ThreadID, m.Params.SessionID)); ok {
				handle.(func(*frame))(m)
			}
		} else if reply, ok := f.waiting.LoadAndDelete(m.ID); ok {
			reply.(chan *frame) <- m
		}
	}
}

// send needs no lock: an os.File writes each buffer whole.
func (f *stdio) send(m rig.Map) error { return json.NewEncoder(f.stdin).Encode(m) }

func (f *stdio) call(ctx context.Context, method string, params rig.Map) (*frame, error) {
	f.slots <- struct{}{}
	defer func() { <-f.slots }()
	id, reply := f.serial.Add(1), make(chan *frame, 1)
	f.waiting.Store(id, reply)
	if err := f.send(rig.Map{"jsonrpc": "2.0", "id": id, "method": method, "params": params}); err != nil {
		return nil, err
	}
	select {
	case m := <-reply:
		if m.Error != nil {
			return nil, fmt.Errorf("%s: %s", method, m.Error)
		}
		return m, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (f *stdio) run(ctx context.Context, t *turn) error {
	thread := t.conversation
	if thread == "" {
		m, err := f.call(ctx, "thread/start", rig.Map{"cwd": f.cwd, "approvalPolicy": "never", "sandbox": f.sandbox})
		if err != nil {
			return err
		}
		thread = m.Result.Thread.ID
	}
	ended := make(chan struct{})
	f.threads.Store(thread, func(m *frame) {
		switch p := m.Params; m.Method {
		case "turn/started":
			t.start(thread, p.Turn.ID)
		case "item/agentMessage/delta":
			t.write(p.Delta)
		case "turn/completed":
			t.completed = p.Turn.Status == "completed"
			f.threads.Delete(thread)
			close(ended)
		}
	})
	if _, err := f.call(ctx, "turn/start", rig.Map{"threadId": thread, "input": []rig.Map{{"type": "text", "text": t.prompt}}}); err != nil {
		return err
	}
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *stdio) cancel(ctx context.Context, t *turn) error {
	_, err := f.call(ctx, "turn/interrupt", rig.Map{"threadId": t.conversation, "turnId": t.id})
	return err
}
