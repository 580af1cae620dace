package jsonrpc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"
)

// A peer is the other end of a Conn, driven line by line.
type peer struct {
	*Conn
	t   *testing.T
	in  *bufio.Reader
	out *io.PipeWriter
}

func newPeer(t *testing.T, config Config) peer {
	fromPeer, out := io.Pipe()
	in, toPeer := io.Pipe()
	t.Cleanup(func() { out.Close(); in.Close() })
	return peer{New(fromPeer, toPeer, config), t, bufio.NewReader(in), out}
}

func (p peer) say(lines ...string) { fmt.Fprintln(p.out, strings.Join(lines, "\n")) }

func (p peer) expect(want string) {
	p.t.Helper()
	if got, _ := p.in.ReadString('\n'); !strings.HasPrefix(got, want) {
		p.t.Fatalf("the peer read %q, want %q", got, want)
	}
}

func TestTrafficKeepsItsOrder(t *testing.T) {
	var heard []string
	p := newPeer(t, Config{
		Versioned:    true,
		Notification: func(method string, params Raw) { heard = append(heard, method+string(params)) },
		Request:      func(r *Request) { r.Reply(nil); r.Refuse(InternalError, "too late") },
	})
	call := p.Go("ask", []int{7})
	p.expect(`{"jsonrpc":"2.0","id":1,"method":"ask","params":[7]}`)
	p.say(`a banner`, ``, `[]`, strings.Repeat("[", 1<<20), `{"method":"a","params":1}`+"\r",
		`{"id":1,"method":"same id"}`, `{"id":"x","method":"text id"}`, `{"id":9,"result":0}`,
		`{"params":2,"id":null,"method":"b"}`, `{"id":1,"result":"yes"}`)
	p.expect(`{"jsonrpc":"2.0","id":1,"result":null}`)
	p.expect(`{"jsonrpc":"2.0","id":"x","result":null}`)

	var result string
	if err := call.Wait(t.Context(), &result); err != nil || result != "yes" || !slices.Equal(heard, []string{"a1", "b2"}) {
		t.Errorf("got %q, %v after %q", result, err, heard)
	}
}

func TestCallsFail(t *testing.T) {
	p := newPeer(t, Config{})
	refused, cut := p.Go("a", nil), p.Go("b", nil)
	p.say(`{"id":1,"error":{"code":-32600,"message":"no"}}`)
	p.out.Close()
	if e, ok := errors.AsType[*Error](refused.Wait(t.Context(), nil)); !ok || e.Code != InvalidRequest {
		t.Errorf("a refusal gave %v", e)
	}
	if err := cut.Wait(t.Context(), nil); !errors.Is(err, ErrClosed) {
		t.Errorf("the end of the output gave %v", err)
	}
}

func TestAnErrorInAnotherFormStillEndsItsCall(t *testing.T) {
	p := newPeer(t, Config{})
	calls := []*Pending{p.Go("a", nil), p.Go("b", nil), p.Go("c", nil)}
	p.say(`{"id":1,"error":"no luck"}`, `{"error":{"code":"E_BAD","message":"no luck"},"id":2}`, `{"id":3,"result":1,"error":null}`)
	p.out.Close()
	for _, call := range calls[:2] {
		if err := call.Wait(t.Context(), nil); !strings.Contains(fmt.Sprint(err), "no luck") {
			t.Errorf("got %v", err)
		}
	}
	if err := calls[2].Wait(t.Context(), nil); err != nil {
		t.Errorf("a null error gave %v", err)
	}
}

func TestAPeerThatDoesNotRead(t *testing.T) {
	p := newPeer(t, Config{Timeout: 20 * time.Millisecond})
	_ = p.Notify("stuck", nil)
	if err := p.Call(t.Context(), "given up", nil, nil); !errors.Is(err, ErrTimeout) {
		t.Fatalf("got %v", err)
	}
	_ = p.Notify("later", nil)
	p.expect(`{"method":"stuck"}`)
	p.expect(`{"method":"later"}`)
}

func TestCallsInFlightAreCapped(t *testing.T) {
	p := newPeer(t, Config{InFlight: 1})
	first := make(chan error)
	go func() { first <- p.Call(t.Context(), "first", nil, nil) }()
	p.expect(`{"id":1,`)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := p.Call(ctx, "held back", nil, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	p.Go("long", nil)
	p.expect(`{"id":2,"method":"long"}`)
	p.say(`{"id":1,"result":{}}`)
	if err := <-first; err != nil {
		t.Error(err)
	}
}

func TestLongLines(t *testing.T) {
	var heard []string
	p := newPeer(t, Config{
		MaxLine:      1 << 20,
		Notification: func(method string, params Raw) { heard = append(heard, fmt.Sprint(method, len(params))) },
		Dropped: func(method string, ends []byte) {
			heard = append(heard, fmt.Sprint("dropped ", method, " ", strings.Contains(string(ends), "mine")))
		},
	})
	idFirst, idLast := p.Go("a", nil), p.Go("b", nil)
	p.expect(`{"id":1,`)
	p.expect(`{"id":2,`)
	fits, long := `"`+strings.Repeat("x", 999_998)+`"`, `"`+strings.Repeat("x", 2<<20)+`"`
	p.say(`{"method":"fits","params":`+fits+`}`, `{"method":"n","params":{"text":`+long+`,"owner":"mine","id":1}}`,
		`{"method":"r","id":0,"params":`+long+`}`, `{"id":1,"result":`+long+`}`, `{"result":`+long+`,"id":2}`)
	p.expect(`{"id":0,"error":{"code":-32600`)
	for _, call := range []*Pending{idFirst, idLast} {
		if err := call.Wait(t.Context(), nil); !errors.Is(err, ErrTooLong) {
			t.Errorf("got %v", err)
		}
	}
	if want := []string{"fits1000000", "dropped n true"}; !slices.Equal(heard, want) {
		t.Errorf("heard %q, want %q", heard, want)
	}
}
