package browser

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/browser"
)

func (d desk) signingIn(t *testing.T) {
	stranger := d.Open(t, d.host.URL)
	stranger.See(".signin", "pillion open")
	stranger.Audit("signin")

	code := browser.Code(t, d.host)
	p := d.Open(t, d.host.URL+"/#code="+code)
	p.See(".dot.ready")
	stranger.See(".composer")
	p.Audit("welcome")

	token := browser.Eval[string](p, "localStorage['pillion:/']")
	d.host.As(token).Get(t, "/v1/status", nil)
	traces := []string{d.host.Logs(), browser.Eval[string](p, "document.cookie")}
	for _, entry := range browser.Run(p, chromedp.NavigationEntries()).Entries {
		traces = append(traces, entry.URL)
	}
	for _, trace := range traces {
		if strings.Contains(trace, token) || strings.Contains(trace, code) {
			t.Errorf("the token or the code is in the log, a cookie or the history: %s", trace)
		}
	}

	p.Click("button", "Sign out")
	p.See(".signin")
	stranger.See(".signin")
	if keys, err := os.ReadDir(filepath.Join(d.host.StateDir, "browsers")); err != nil || len(keys) > 0 {
		t.Errorf("after signing out the host remembers %v (%v)", keys, err)
	}

	p = d.Open(t, d.host.URL+"/#code="+code)
	p.See(".problem", "has been used")
	p.Click("input", "")
	p.Type("not-the-token")
	p.Press(kb.Enter)
	p.See(".problem", "does not accept")
	p.Click("input", "")
	p.Type(d.host.Token)
	p.Press(kb.Enter)
	p.See(".composer")
	if kept := browser.Eval[int](p, "localStorage.length"); kept != 0 {
		t.Errorf("a typed token outlives its window")
	}
}

func (d desk) manyWindows(t *testing.T) {
	// Each window on a running turn wants two streams, and the browser has six connections.
	first := d.SignIn(t, d.host, "")
	first.Send(steps("say before", "gate windows", "say -after"))
	windows := []*browser.Page{first}
	for range 6 {
		windows = append(windows, d.Open(t, browser.Run(first, chromedp.Location())))
	}
	for _, p := range windows {
		p.See(".answer .markdown", "before")
	}
	d.host.Model.Gate("windows").Open()
	for _, p := range windows {
		p.See("[data-state=completed] .answer", "before-after")
	}
}

func (d desk) belowAPath(t *testing.T) {
	target, err := url.Parse(d.host.URL)
	rig.Check(t, err)
	proxy := httptest.NewServer(http.StripPrefix("/tools/pillion", httputil.NewSingleHostReverseProxy(target)))
	t.Cleanup(proxy.Close)
	p := d.Open(t, proxy.URL+"/tools/pillion/#code="+browser.Code(t, d.host))
	p.Send("say **through** a proxy")
	p.See(".answer strong", "through")
}

func (d desk) restart(t *testing.T) {
	p := d.SignIn(t, d.host, "")
	p.Send("hang")
	p.See(".answer", "hanging")
	before := browser.Eval[string](p, "localStorage['pillion:/']")

	d.host.Listen = strings.TrimPrefix(d.host.URL, "http://")
	d.host.Kill(t)
	p.See(".banner", "cannot be reached")
	p.Write("still here")
	p.Press(kb.Enter)
	p.See(".composer .problem", "cannot be reached")
	p.Audit("offline")

	d.host.Start(t)
	p.Gone(".banner", "cannot be reached")
	p.See("[data-state=failed]", "hanging", "Outcome unknown")
	p.Press(kb.Enter)
	p.See("[data-state=completed] .answer", "echo: still here", "users=2")
	if r := d.host.As(before).Do(t, http.MethodGet, "/v1/status", nil); r.Status != http.StatusUnauthorized {
		t.Errorf("the last launch's token gets %d", r.Status)
	}

	rig.Check(t, os.RemoveAll(filepath.Join(d.host.StateDir, "browsers")))
	d.host.Restart(t)
	p.See(".signin", "no longer signed in")
}
