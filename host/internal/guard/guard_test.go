package guard

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pillion-dev/pillion/host/config"
)

func newGuard(cfg config.Config) *Guard {
	cfg.Limits = config.Limits{BodyBytes: 100, Nesting: 3}
	return New(Options{Config: func() *config.Config { return &cfg }, Token: "client", OwnerToken: "owner"})
}

var showBase = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, BaseURL(r)) })

func TestHostsAndOrigins(t *testing.T) {
	embedded := config.Config{AllowedOrigins: []string{"wails://wails", "http://wails.localhost"}}
	public := config.Config{PublicURL: "https://agents.test:443/ours/"}
	for _, c := range []struct {
		cfg                config.Config
		url, origin, based string // an empty base means a refusal
	}{
		{config.Config{}, "http://localhost:1/x", "http://localhost:1", "http://localhost:1"},
		{config.Config{}, "http://[::1]:1/x", "", "http://[::1]:1"},
		{config.Config{}, "http://localhost:1/x", "http://localhost:2", ""},
		{config.Config{}, "http://localhost.other.test/x", "", ""},
		{config.Config{}, "http://other.test/x", "http://other.test", ""},
		{config.Config{Listen: "box.test:1"}, "http://box.test:1/x", "", "http://box.test:1"},
		{config.Config{}, "http://localhost/mounted/x", "", "http://localhost/mounted"},
		{embedded, "http://wails/mounted/x", "wails://wails", "http://wails/mounted"},
		{embedded, "http://wails.localhost/x", "http://wails.localhost", "http://wails.localhost"},
		{embedded, "http://wails/x", "wails://other", ""},
		{public, "http://127.0.0.1/x", "https://agents.test", "https://agents.test:443/ours"},
		{public, "http://agents.test/x", "", "https://agents.test:443/ours"},
		{public, "http://127.0.0.1/x", "http://agents.test", ""},
	} {
		mux, guarded := http.NewServeMux(), newGuard(c.cfg).Wrap(showBase)
		mux.Handle("/", guarded)
		mux.Handle("/mounted/", http.StripPrefix("/mounted", guarded))
		w, r := httptest.NewRecorder(), httptest.NewRequest("GET", c.url, nil)
		r.Header.Set("Origin", c.origin)
		mux.ServeHTTP(w, r)
		if c.based == "" && w.Code != http.StatusForbidden || c.based != "" && w.Body.String() != c.based {
			t.Errorf("%s from %q: got %d %s, want %q", c.url, c.origin, w.Code, w.Body, c.based)
		}
	}
}

func TestBodiesOfUnknownLength(t *testing.T) {
	g := newGuard(config.Config{})
	for body, want := range map[string]int{
		`[[["[[[\"[[["]]]`:       http.StatusOK,
		`[[["\\", []]]]`:         http.StatusBadRequest,
		strings.Repeat("1", 100): http.StatusOK,
		strings.Repeat("1", 101): http.StatusRequestEntityTooLarge,
	} {
		w, r := httptest.NewRecorder(), httptest.NewRequest("POST", "http://localhost/", io.MultiReader(strings.NewReader(body)))
		r.Header = http.Header{"Content-Type": {"Application/A2A+JSON; charset=utf-8"}, "Authorization": {"Bearer client"}}
		if g.Wrap(g.Require(showBase)).ServeHTTP(w, r); w.Code != want {
			t.Errorf("%s: got %d %s, want %d", body, w.Code, w.Body, want)
		}
	}
}

func TestSignInCodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGuard(config.Config{})
		code, late := g.NewCode(), g.NewCode()
		token, _ := g.Redeem(code, "")
		if who, ok := g.identify(digestOf("", token)); !ok || !who.Owner {
			t.Errorf("a code's token is %+v's", who)
		}
		refused := func(code string) bool { _, ok := g.Redeem(code, ""); return !ok }
		if !refused(code) || !refused("") {
			t.Error("a used or an empty code was taken")
		}
		if time.Sleep(codeLifetime + time.Second); !refused(late) {
			t.Error("an old code was taken")
		}
	})
}

func TestPatience(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		t.Run(fmt.Sprint("HTTP/2 ", http2), func(t *testing.T) {
			t.Parallel()
			g, dropped := newGuard(config.Config{}), make(chan error, 1)
			g.patience = 500 * time.Millisecond
			server := httptest.NewUnstartedServer(g.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.ReadAll(r.Body)
				w.(http.Flusher).Flush()
				time.Sleep(2 * g.patience) // being quiet is no fault
				err := r.Context().Err()
				for block := make([]byte, 1<<20); err == nil; {
					_, err = w.Write(block)
				}
				dropped <- err
			})))
			server.EnableHTTP2 = http2
			server.StartTLS()
			defer server.Close()
			resp, err := server.Client().Post(server.URL, "application/json", strings.NewReader("{}"))
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			if _, err := resp.Body.Read(make([]byte, 1)); err != nil {
				t.Fatalf("a quiet stream was cut: %v", err)
			}
			select {
			case <-dropped:
			case <-time.After(time.Minute):
				t.Error("a client that does not read was kept")
			}
		})
	}

	t.Run("a body that stops", func(t *testing.T) {
		t.Parallel()
		g := newGuard(config.Config{})
		g.patience = 500 * time.Millisecond
		server := httptest.NewServer(g.Wrap(g.Require(showBase)))
		defer server.Close()
		for token, want := range map[string]string{"client": "did not arrive whole", "wrong": "not valid"} {
			conn, err := net.Dial("tcp", server.Listener.Addr().String())
			if err != nil {
				t.Fatal(err)
			}
			_ = conn.SetDeadline(time.Now().Add(time.Minute))
			fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{", token)
			if answer, err := io.ReadAll(conn); err != nil || !strings.Contains(string(answer), want) {
				t.Errorf("as %s: got %q, %v", token, answer, err)
			}
			conn.Close()
		}
	})
}

func TestAGRPCBodyThatStopsOrNeverEnds(t *testing.T) {
	t.Parallel()
	g := newGuard(config.Config{})
	g.patience = 500 * time.Millisecond
	server := httptest.NewUnstartedServer(g.Wrap(g.Require(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, err := io.ReadAll(r.Body)
		fmt.Fprint(w, err)
	}))))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	server.Client().Timeout = 20 * time.Second
	for want, size := range map[string]int{"timeout": 1, "too large": 1000} {
		silence, end := io.Pipe()
		r := httptest.NewRequest("POST", server.URL+GRPCPath+"SendMessage", io.MultiReader(strings.NewReader(strings.Repeat("x", size)), silence))
		r.RequestURI, r.Header = "", http.Header{"Content-Type": {"application/grpc"}, "Authorization": {"Bearer client"}}
		resp, err := server.Client().Do(r)
		if end.Close(); err != nil {
			t.Fatal(err)
		}
		if got, _ := io.ReadAll(resp.Body); !strings.Contains(string(got), want) {
			t.Errorf("%d bytes: got %q, want %q", size, got, want)
		}
		resp.Body.Close()
	}
}
