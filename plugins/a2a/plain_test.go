package a2a_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/plugins/a2a"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// everyKind runs a test on an agent of each version and transport, streaming and not.
func everyKind(t *testing.T, test func(*testing.T, *stock, *chat)) {
	t.Parallel()
	for _, version := range []sdk.ProtocolVersion{sdk.Version, a2av0.Version} {
		for _, transport := range []sdk.TransportProtocol{sdk.TransportProtocolJSONRPC, sdk.TransportProtocolHTTPJSON} {
			for _, streams := range []bool{true, false} {
				t.Run(fmt.Sprint(version, " ", transport, " streams=", streams), func(t *testing.T) {
					t.Parallel()
					s := (&stock{version: version, transport: transport, streams: streams}).start(t)
					test(t, s, connect(t, rig.Map{"url": s.URL}))
				})
			}
		}
	}
}

// wantPassed requires all checks to pass but the one that needs a launch.
func wantPassed(t *testing.T, results []executortest.Result, except ...string) {
	t.Helper()
	var others []string
	for _, r := range results {
		if r.Verdict != executortest.Passed {
			others = append(others, r.Name)
		}
	}
	want(t, strings.Join(others, " "), strings.Join(append([]string{"secret"}, except...), " "))
}

func TestContract(t *testing.T) {
	everyKind(t, func(t *testing.T, s *stock, _ *chat) {
		o := executortest.Options{Config: config(rig.Map{"url": s.URL}), Prompts: executortest.Prompts{Long: "gate"}}
		wantPassed(t, executortest.Check(t, a2a.Info(), a2a.New, o))
	})
}

func TestWaysToAnswer(t *testing.T) {
	everyKind(t, func(t *testing.T, s *stock, c *chat) {
		status := c.status()
		want(t, status.DisplayName+status.Version, "Stock7")
		want(t, status.Capabilities, catalog.Capabilities{Remote: true, Resume: true})
		want(t, c.ask("say it so").Answer(), "say it so #1")
		want(t, c.ask("message a bare one").Answer(), "a bare one #2")
		want(t, c.ask("say it again").Answer(), "say it again #3")
		want(t, c.ask("both only once").Answer(), "only once")
		want(t, c.ask("chunks in small pieces").Answer(), "in small pieces")
		last := c.ask("status the last word")
		want(t, last.Answer(), "the last word")
		want(t, last.Items()[0].Text, "Thinking\n")

		parts := c.ask("parts "+s.URL+"/report", func(t *turn) { t.sent.Input = append(t.sent.Input, executor.Part{Data: []byte(`{"a":"b"}`)}) })
		want(t, parts.Answer(), "\n{\"a\":\"b\"}\n\n"+s.URL+"/report\n")
		want(t, parts.Of(executor.KindToolCall)[0].Text, "data:image/png;base64,AQID")

		want(t, c.ask("ask").Answer(), "there are two\n\nWhich?")
		want(t, c.ask("blue").Answer(), "you chose blue")
		wantError(t, c.begin("fail no luck").wait(), executor.Internal, "no luck")
		wantError(t, c.begin("login at the portal").wait(), executor.AuthRequired, "at the portal")
		wantError(t, c.begin("say", func(t *turn) { t.sent.Model = "m" }).wait(), executor.InvalidInput, "no models")

		s.forget()
		runs := s.runs.Load()
		wantError(t, c.begin("say more").wait(), executor.ContextLost, "no longer has")
		want(t, s.runs.Load(), runs)
	})
}

func TestCancelReachesTheAgent(t *testing.T) {
	everyKind(t, func(t *testing.T, s *stock, c *chat) {
		running := c.begin("gate").until("before")
		running.cancel()
		want(t, errors.Is(running.wait(), context.Canceled), true)
		want(t, s.canceled.Load(), 1)
	})
}

func TestADroppedStreamLosesAndRepeatsNothing(t *testing.T) {
	everyKind(t, func(t *testing.T, s *stock, c *chat) {
		var rest strings.Builder
		for i := range 150 {
			fmt.Fprint(&rest, i, " ")
		}
		running := c.begin("gate " + rest.String()).until("before")
		s.CloseClientConnections()
		close(s.gate)
		running.until(" 20 ")
		s.CloseClientConnections()
		rig.Check(t, running.wait())
		want(t, running.Answer(), "before "+rest.String())
		want(t, s.runs.Load(), 1)
	})
}

// calls reports whether a JSON-RPC request is for that method, and leaves it readable.
func calls(r *http.Request, method string) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(body, []byte(`"method":"`+method))
}

func TestAMessageThatMayHaveArrivedIsNotSentAgain(t *testing.T) {
	t.Parallel()
	s := new(stock)
	s.before = func(_ http.ResponseWriter, r *http.Request) bool {
		if calls(r, "Send") {
			(*s.handler.Load()).ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		return false
	}
	c := connect(t, rig.Map{"url": s.start(t).URL})
	wantError(t, c.begin("say it").wait(), executor.OutcomeUnknown, "may have done work")
	want(t, s.runs.Load(), 1)
}

func TestAnAgentThatIsDownStartsNothingAndIsUnavailable(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	s := (&stock{before: func(w http.ResponseWriter, _ *http.Request) bool {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
		return down.Load()
	}}).start(t)
	c := connect(t, rig.Map{"url": s.URL})
	c.ask("say it")
	down.Store(true)
	want(t, c.status().Readiness, catalog.Unavailable)
	wantError(t, c.begin("say it").wait(), executor.NotStarted, "502")
	down.Store(false)
	want(t, c.status().Readiness, "")
	want(t, c.ask("say it").Answer(), "say it #2")
}

func TestAQuietTurnOutlastsTheTimeoutAndAFrozenAgentDoesNot(t *testing.T) {
	t.Parallel()
	var probes atomic.Int32
	var frozen atomic.Bool
	s := (&stock{before: func(_ http.ResponseWriter, r *http.Request) bool {
		if calls(r, "GetTask") {
			probes.Add(1)
		}
		if frozen.Load() {
			<-r.Context().Done()
			return true
		}
		return false
	}}).start(t)
	c := connect(t, rig.Map{"url": s.URL, "timeout": "1500ms"})
	running := c.begin("gate").until("before")
	rig.Wait(t, "probes for longer than the timeout", func() bool { return probes.Load() > 4 })
	want(t, len(running.ended), 0)
	frozen.Store(true)
	wantError(t, running.wait(), executor.OutcomeUnknown, "has not answered for 1.5s")

	// The next turn stops what was left running.
	frozen.Store(false)
	want(t, c.ask("say it").Answer(), "say it #2")
	want(t, s.canceled.Load(), 1)
}

// stalled passes on a stream until it has said "before", and then nothing, as a lost connection does.
type stalled struct {
	http.ResponseWriter
	stuck bool
}

func (w *stalled) Flush() { w.ResponseWriter.(http.Flusher).Flush() }

func (w *stalled) Write(p []byte) (int, error) {
	if w.stuck {
		return len(p), nil
	}
	w.stuck = bytes.Contains(p, []byte("before"))
	return w.ResponseWriter.Write(p)
}

func TestAStreamThatDiesUnnoticedIsCaughtUp(t *testing.T) {
	t.Parallel()
	s := new(stock)
	s.before = func(w http.ResponseWriter, r *http.Request) bool {
		if !calls(r, "Send") {
			return false
		}
		(*s.handler.Load()).ServeHTTP(&stalled{ResponseWriter: w}, r)
		<-r.Context().Done()
		return true
	}
	running := connect(t, rig.Map{"url": s.start(t).URL, "timeout": "3s"}).begin("gate after").until("before")
	close(s.gate)
	rig.Check(t, running.wait())
	want(t, running.Answer(), "before after")
}

func TestAStreamThatBreaksWhileItsTaskStandsStillEndsTheTurn(t *testing.T) {
	t.Parallel()
	for state, tc := range map[string]struct{ ending, says string }{
		// The agent threw, and left its task as it was.
		"WORKING": {`{"jsonrpc":"2.0","id":"1","error":{"code":-32603,"message":"it threw"}}`, "it threw"},
		// It may never have got the answer to its question.
		"INPUT_REQUIRED": {"", "may have done work"},
	} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			const task = `{"id":"t","contextId":"c","status":{"state":"TASK_STATE_%s"}}`
			s := &stock{before: func(w http.ResponseWriter, r *http.Request) bool {
				switch {
				case calls(r, "GetTask"):
					fmt.Fprintf(w, `{"jsonrpc":"2.0","id":"1","result":`+task+`}`, state)
				case calls(r, "Send"):
					w.Header().Set("Content-Type", "text/event-stream")
					fmt.Fprintf(w, `data: {"jsonrpc":"2.0","id":"1","result":{"task":`+task+"}}\n\n", state)
					if w.(http.Flusher).Flush(); tc.ending == "" {
						panic(http.ErrAbortHandler)
					}
					fmt.Fprintf(w, "data: %s\n\n", tc.ending)
				default:
					return false
				}
				return true
			}}
			c := connect(t, rig.Map{"url": s.start(t).URL})
			c.Thread = "context=c&task=t"
			running := c.begin("say it")
			wantError(t, rig.Receive(t, "the turn's end", running.ended), executor.OutcomeUnknown, tc.says)
			running.cancel()
		})
	}
}

func TestACancelThatTheAgentRefusesIsNotCalledCancelled(t *testing.T) {
	t.Parallel()
	s := new(stock).start(t)
	defer close(s.gate)
	running := connect(t, rig.Map{"url": s.URL, "timeout": "1500ms"}).begin("stubborn").until("before")
	running.cancel()
	wantError(t, running.wait(), executor.OutcomeUnknown, "did not confirm the cancel")
}

func TestAnAgentThatKeepsNoTasksStillHasASecondTurn(t *testing.T) {
	t.Parallel()
	s := new(stock)
	s.before = func(_ http.ResponseWriter, r *http.Request) bool {
		if calls(r, "GetTask") {
			s.forget()
		}
		return false
	}
	c := connect(t, rig.Map{"url": s.start(t).URL})
	c.ask("say it")
	want(t, c.ask("say it").Answer(), "say it #2")
}

func TestAnAgentThatNamesNoContextHasNoSecondTurn(t *testing.T) {
	t.Parallel()
	s := &stock{before: func(w http.ResponseWriter, r *http.Request) bool {
		if !calls(r, "Send") {
			return false
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"jsonrpc":"2.0","id":"1","result":{"message":{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":"hi"}]}}}`+"\n\n")
		return true
	}}
	c := connect(t, rig.Map{"url": s.start(t).URL})
	want(t, c.ask("first").Answer(), "hi")
	wantError(t, c.begin("second").wait(), executor.ContextLost, "named no context")
}

func TestAnAnswerInAnotherContextIsLostHistory(t *testing.T) {
	t.Parallel()
	s := (&stock{before: func(_ http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"contextId":"`), []byte(`"contextId":"new-`))))
		return false
	}}).start(t)
	c := connect(t, rig.Map{"url": s.URL})
	c.ask("say it")
	thread := c.Thread
	wantError(t, c.begin("gate").wait(), executor.ContextLost, "")
	want(t, c.Thread, thread)
	want(t, s.canceled.Load(), 1)
}
