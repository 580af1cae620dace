package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/pillion-dev/pillion/testdata/rig"
)

// pillion returns the setup of a host, which is ready once its card is read.
func (b *bench) pillion(o rig.Options) setup {
	return func(s *server) func() {
		o.Model = b.model
		s.host = rig.NewHost(b, o)
		s.workspace = s.host.Workspace
		return func() {
			s.host.Start(b)
			s.agent = stock{s.host.Client(b, a2aclient.WithJSONRPCTransport(s.counting(s.host.API))).Client}
		}
	}
}

// peer prepares npm's codex-a2a, and returns the function that starts it and reads its card.
func (b *bench) peer(s *server) func() {
	if !loopbackOnly(b) {
		b.Fatalf("the peer may run only in a loopback-only network namespace")
	}
	// Evaluated beside its packages, it starts without the cost of the rig's import hook.
	source := rig.ReadFile(b, rig.Root(b, "testdata/rig/bench/peer.mjs"))
	cmd := b.codexCommand(rig.Command(b, "node", "--input-type=module", "--eval", source, rig.Codex(b), rig.Dir(b)))
	cmd.Dir = rig.NPM(b, "peer")
	stdout, err := cmd.StdoutPipe()
	rig.Check(b, err)
	return func() {
		b.start(cmd)
		line, err := bufio.NewReader(stdout).ReadString('\n')
		rig.Check(b, err)
		api := rig.API{URL: strings.TrimSpace(line)}
		var card struct{ URL string }
		api.Get(b, "/.well-known/agent-card.json", &card)
		endpoint := &a2a.AgentInterface{URL: card.URL, ProtocolBinding: a2a.TransportProtocolJSONRPC, ProtocolVersion: a2av0.Version}
		client, err := a2aclient.NewFromEndpoints(context.Background(), []*a2a.AgentInterface{endpoint},
			a2av0.WithJSONRPCTransport(a2av0.JSONRPCTransportConfig{Client: s.counting(api)}))
		rig.Check(b, err)
		s.agent, s.adapter = stock{client}, []int{cmd.Process.Pid}
	}
}

// stock reaches an agent through a2a-go's client, on any binding.
type stock struct{ client *a2aclient.Client }

func (s stock) run(ctx context.Context, t *turn) error {
	request := rig.Message(t.prompt)
	request.Message.ContextID = t.conversation
	for event, err := range s.client.SendStreamingMessage(ctx, request) {
		if err != nil {
			return err
		}
		info := event.TaskInfo()
		t.start(info.ContextID, string(info.TaskID))
		switch e := event.(type) {
		case *a2a.Task:
			t.write(rig.Answer(e))
			t.completed = e.Status.State == a2a.TaskStateCompleted
		case *a2a.TaskArtifactUpdateEvent:
			t.write(rig.Text(e.Artifact.Parts))
		case *a2a.TaskStatusUpdateEvent:
			if e.Status.Message != nil { // the peer answers here
				t.write(rig.Text(e.Status.Message.Parts))
			}
			t.completed = e.Status.State == a2a.TaskStateCompleted
		}
	}
	return nil
}

func (s stock) cancel(ctx context.Context, t *turn) error {
	task, err := s.client.CancelTask(ctx, &a2a.CancelTaskRequest{ID: a2a.TaskID(t.id)})
	if err == nil && task.Status.State != a2a.TaskStateCanceled {
		return fmt.Errorf("a cancelled task is %s", task.Status.State)
	}
	return err
}

// counting returns an HTTP client for the API that adds to s.received.
func (s *server) counting(api rig.API) *http.Client {
	return &http.Client{Transport: countingTransport{api.HTTP().Transport, &s.received}}
}

type countingTransport struct {
	next  http.RoundTripper
	total *atomic.Int64
}

func (c countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := c.next.RoundTrip(r)
	if err == nil {
		resp.Body = counted{resp.Body, c.total}
	}
	return resp, err
}

// counted adds what is read through it to total.
type counted struct {
	io.ReadCloser
	total *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.total.Add(int64(n))
	return n, err
}
