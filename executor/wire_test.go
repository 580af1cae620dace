package executor_test

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
)

// full returns a V with every field set, each to a value of its own. So a field that is added to
// the contract and not to the wire fails these tests.
func full[V any]() (v V) {
	fill(reflect.ValueOf(&v).Elem(), new(0))
	return v
}

func fill(v reflect.Value, n *int) {
	if !v.CanSet() {
		return
	}
	*n++
	switch v.Interface().(type) {
	case json.RawMessage:
		v.SetBytes(fmt.Appendf(nil, `{"n":%d}`, *n))
		return
	case time.Time:
		v.Set(reflect.ValueOf(time.UnixMilli(int64(*n))))
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(fmt.Sprint("é", *n))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(*n) * int64(time.Millisecond))
	case reflect.Uint8:
		v.SetUint(0xff)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), n)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), n)
		fill(v.Index(1), n)
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, n)
		fill(value, n)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, n)
		}
	}
}

func same[V any](t *testing.T, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got,
		cmpopts.IgnoreUnexported(executor.Turn{}),
		cmpopts.IgnoreFields(executor.Turn{}, "Sink"),
		cmpopts.IgnoreFields(executor.Config{}, "Log", "Changed", "Fail"),
		cmpopts.IgnoreFields(executor.Status{}, "NoSteer", "NoFork", "NoThreads"), // arrive as Capabilities
		cmpopts.IgnoreFields(executor.Request{}, "ID"),                            // these two are the host's own
		cmpopts.IgnoreFields(executor.Reply{}, "ID"),
	); diff != "" {
		t.Errorf("%T (-want +got):\n%s", want, diff)
	}
}

func fullItems() (items []executor.Item) {
	for _, d := range []executor.Detail{
		full[executor.Answer](), executor.Reasoning{}, full[executor.Command](), full[executor.FileChange](), full[executor.ToolCall](),
		full[executor.WebSearch](), full[executor.Plan](), executor.Diff{}, full[executor.Declined](),
	} {
		items = append(items, executor.Item{ID: string(d.Kind()), Detail: d, Text: "text", Status: executor.Failed})
	}
	return append(items, executor.Item{ID: "zero", Detail: executor.Command{ExitCode: new(0)}, Status: executor.Background})
}

func fullReply() executor.Reply {
	reply := full[executor.Reply]()
	reply.Decision = executor.Accept
	return reply
}

// mirror expects full values from the host, and gives full values back.
type mirror struct {
	t       *testing.T
	steered chan struct{}
}

func (m mirror) Start(_ context.Context, c executor.Config) error {
	same(m.t, c, full[executor.Config]())
	return nil
}

func (m mirror) Check(context.Context) (executor.Status, error) {
	status := full[executor.Status]()
	status.NoSteer, status.NoFork, status.NoThreads = false, false, false
	return status, nil
}

func (m mirror) Run(ctx context.Context, t *executor.Turn) error {
	same(m.t, t, full[*executor.Turn]())
	t.Bind("thread")
	t.Report(full[executor.Usage]())
	for _, item := range fullItems() {
		blank, _ := executor.ParseDetail(item.Detail.Kind(), []byte("{}"))
		t.Put(executor.Item{ID: item.ID, Detail: blank, Text: item.Text})
		t.End(item.ID, item.Status, item.Detail)
	}
	reply, err := t.Ask(ctx, full[executor.Request]())
	same(m.t, reply, fullReply())
	result, _ := t.CallTool(ctx, "good", []byte("[1]"))
	_, failure := t.CallTool(ctx, "bad", nil)
	same(m.t, fmt.Sprint(err, "|", result, "|", failure), "<nil>|good [1]|no good")
	<-m.steered
	return full[*executor.Error]()
}

func (m mirror) Steer(_ context.Context, _ *executor.Turn, input []executor.Part) error {
	defer close(m.steered)
	same(m.t, input, full[[]executor.Part]())
	return nil
}

func (m mirror) Release(_ context.Context, c executor.Conversation) error {
	same(m.t, c, full[executor.Conversation]())
	return full[*executor.Error]()
}

func (m mirror) Fork(_ context.Context, c executor.Conversation) (string, error) {
	same(m.t, c, full[executor.Conversation]())
	return "fork", nil
}

func (m mirror) Threads(_ context.Context, q executor.ThreadQuery) (executor.ThreadPage, error) {
	same(m.t, q, full[executor.ThreadQuery]())
	return full[executor.ThreadPage](), nil
}

func (m mirror) Operate(_ context.Context, c executor.Call) (json.RawMessage, error) {
	same(m.t, c, full[executor.Call]())
	return full[json.RawMessage](), nil
}

func TestEveryFieldCrossesTheWire(t *testing.T) {
	ctx := t.Context()
	c := executortest.Start(t, full[executor.Info](), mirror{t, make(chan struct{})}, full[executor.Config]())
	same(t, c.Info(), full[executor.Info]())
	status, _ := c.Check(ctx)
	same(t, status, full[executor.Status]())
	same(t, executor.AsError(c.Release(ctx, full[executor.Conversation]())), full[*executor.Error]())
	thread, _ := c.Fork(ctx, full[executor.Conversation]())
	same(t, thread, "fork")
	page, _ := c.Threads(ctx, full[executor.ThreadQuery]())
	same(t, page, full[executor.ThreadPage]())
	result, _ := c.Operate(ctx, full[executor.Call]())
	same(t, result, full[json.RawMessage]())

	turn := full[*executor.Turn]()
	r := &executortest.Recorder{
		OnAsk: func(ctx context.Context, _ executor.Request) (executor.Reply, error) {
			return fullReply(), c.Steer(ctx, turn, full[[]executor.Part]())
		},
		OnTool: func(_ context.Context, name string, arguments json.RawMessage) (string, error) {
			if name == "bad" {
				return "", fmt.Errorf("no %s", "good")
			}
			return name + " " + string(arguments), nil
		},
	}
	turn.Sink = r
	same(t, executor.AsError(c.Run(ctx, turn)), full[*executor.Error]())
	same(t, r.Thread(), "thread")
	same(t, r.Usage(), full[executor.Usage]())
	same(t, r.Items(), fullItems())
	same(t, r.Requests(), []executor.Request{full[executor.Request]()})
}

// modest has every interface, and an agent that can use none.
type modest struct{ mirror }

func (modest) Check(context.Context) (executor.Status, error) {
	return executor.Status{NoSteer: true, NoFork: true, NoThreads: true}, nil
}

func TestAStatusTakesCapabilitiesBack(t *testing.T) {
	status, err := executortest.Start(t, executor.Info{}, modest{mirror{t: t}}, full[executor.Config]()).Check(t.Context())
	same(t, err, nil)
	same(t, status, executor.Status{})
}

func TestDetailsSurviveJSON(t *testing.T) {
	for _, item := range fullItems() {
		data, _ := json.Marshal(item.Detail)
		got, _ := executor.ParseDetail(item.Detail.Kind(), data)
		same(t, got, item.Detail)
	}
	if _, err := executor.ParseDetail("poem", []byte("{}")); err == nil {
		t.Error("an unknown kind was parsed")
	}
}

func TestStrayBytesAreRepaired(t *testing.T) {
	questions := func(text string) executor.Answer {
		return executor.Answer{Questions: []executor.Question{{Text: text, Choices: []executor.Choice{{Label: text}}}}}
	}
	r, err := runOnce(t, func(_ context.Context, t *executor.Turn) error {
		t.Bind("\xff")
		t.Put(executor.Item{ID: "\xff", Detail: questions("a\xffb"), Text: "1\xff"})
		t.Append("\xff", "2\xff")
		t.Put(executor.Item{ID: "call", Detail: executor.ToolCall{Arguments: []byte("{not JSON")}})
		return fmt.Errorf("bad %s", "\xff")
	})
	same(t, err.Error(), "bad \uFFFD")
	same(t, r.Thread(), "\uFFFD")
	same(t, r.Items(), []executor.Item{
		{ID: "\uFFFD", Detail: questions("a\uFFFDb"), Text: "1\uFFFD2\uFFFD", Status: executor.Running},
		{ID: "call", Detail: executor.ToolCall{Arguments: []byte(`"{not JSON"`)}, Status: executor.Running},
	})
}

func TestLargeMessagesCrossBothWays(t *testing.T) {
	prompt := strings.Repeat("x", 12<<20)
	for _, c := range []*executor.Client{start(t, runFunc(echo)), launch(t, "sound")} {
		var r executortest.Recorder
		if err := c.Run(t.Context(), r.Turn(executor.Conversation{}, prompt)); err != nil || r.Answer() != prompt {
			t.Errorf("got %d bytes, and %v", len(r.Answer()), err)
		}
	}
}
