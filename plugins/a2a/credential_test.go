package a2a_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/plugins/a2a"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// locked is an agent with a public card that takes calls only with that header.
func locked(t *testing.T, header, value string) *stock {
	return (&stock{before: func(w http.ResponseWriter, r *http.Request) bool {
		refused := r.Method != http.MethodGet && r.Header.Get(header) != value
		if refused {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return refused
	}}).start(t)
}

func TestCredentialSources(t *testing.T) {
	url := locked(t, "Authorization", "Bearer s3cret").URL
	dir := t.TempDir()
	file := rig.WriteFile(t, filepath.Join(dir, "token"), "\uFEFFs3cret\r\n")
	t.Setenv("HOME", dir)
	t.Setenv("FAR_TOKEN", "s3cret")
	start := func(settings rig.Map) *chat {
		c := config(settings)
		c.Dir = dir
		return &chat{Client: executortest.Start(t, a2a.Info(), a2a.New(), c), t: t}
	}
	for _, settings := range []rig.Map{
		{"url": url, "token": "s3cret"},
		{"url": url + "/", "token_file": "token"},
		{"url": url, "token_file": "~/token"},
		{"url": url + "/.well-known/agent-card.json", "token_env": "FAR_TOKEN"},
		{"url": locked(t, "X-Key", "s3cret").URL, "token": "s3cret", "token_header": "X-Key"},
	} {
		want(t, start(settings).ask("say it").Answer(), "say it #1")
	}
	for text, settings := range map[string]rig.Map{
		"401":                    {"url": url, "token": "wrong"},
		"executors.far.pass_env": {"url": url, "token_env": "UNSET_TOKEN"},
		"cannot be read":         {"url": url, "token_file": "missing"},
		"one line":               {"url": url, "token": "two\nlines"},
	} {
		status := start(settings).status()
		want(t, status.Readiness, catalog.AuthRequired)
		wantText(t, status.Reason+status.Remedy, text)
	}

	rotating := start(rig.Map{"url": url, "token_file": file})
	rotating.ask("say it")
	rig.WriteFile(t, file, "revoked")
	wantError(t, rotating.begin("say it").wait(), executor.AuthRequired, "401")
}

// Start calls nobody, so these addresses are only read.
func TestSettings(t *testing.T) {
	t.Parallel()
	start := func(settings rig.Map) error {
		return a2a.New().(executor.Starter).Start(t.Context(), config(settings))
	}
	for text, settings := range map[string]rig.Map{
		"set allow_http":      {"url": "http://agent.invalid", "token": "t"},
		"localhost.invalid":   {"url": "HTTP://localhost.invalid", "token_file": "t"},
		"no user or password": {"url": "https://me:pw@agent.invalid"},
		"only one of":         {"url": "https://agent.invalid", "token": "t", "token_env": "T"},
		"an address such as":  {"url": "agent.invalid:7420"},
		"positive duration":   {"url": "https://agent.invalid", "timeout": "30"},
	} {
		wantError(t, start(settings), executor.Unavailable, text)
	}
	for _, settings := range []rig.Map{
		{"url": "http://agent.invalid", "token": "t", "allow_http": true},
		{"url": "http://agent.invalid"},
		{"url": "https://agent.invalid", "token": "t"},
		{"url": "http://LOCALHOST:7420", "token": "t"},
		{"url": "http://[::1]:7420", "token": "t"},
	} {
		want(t, start(settings), nil)
	}
}

// elsewhere is a server of the test's own that nothing may call.
func elsewhere(t *testing.T) string {
	s := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another origin got %s %s, with the credential %q", r.Method, r.URL, r.Header.Get("Authorization"))
	}))
	t.Cleanup(s.Close)
	return s.URL
}

func TestAnUntrustedCertificateGetsNoCall(t *testing.T) {
	t.Parallel()
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was called") }))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	wantError(t, connect(t, rig.Map{"url": s.URL, "token": "s3cret"}).begin("say it").wait(), executor.Unavailable, "certificate")
}

func TestNothingGoesToAnotherOrigin(t *testing.T) {
	t.Parallel()
	other := elsewhere(t)
	to := func(s *stock) *chat { return connect(t, rig.Map{"url": s.start(t).URL, "token": "s3cret"}) }
	redirect := func(method string) *stock {
		return &stock{before: func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method == method {
				http.Redirect(w, r, other+r.URL.Path, http.StatusTemporaryRedirect)
			}
			return r.Method == method
		}}
	}
	want(t, to(&stock{address: other}).ask("say it").Answer(), "say it #1")
	wantText(t, to(redirect(http.MethodGet)).status().Reason, "redirects to "+other)
	wantError(t, to(redirect(http.MethodPost)).begin("say it").wait(), executor.OutcomeUnknown, "redirects to "+other)
	linked := to(new(stock)).ask("parts "+other, func(t *turn) { t.sent.Input = append(t.sent.Input, executor.Part{Data: []byte("{}")}) })
	wantText(t, linked.Answer(), other)
}
