package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/google/go-cmp/cmp"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/browser"
)

func (d desk) conversations(t *testing.T) {
	var prompts []string
	for i := range 22 { // more than a page
		prompts = append(prompts, fmt.Sprintf("say zebra%d.", i))
	}
	p := d.SignIn(t, d.host, d.begin(t, prompts...))
	p.See(".answer", "zebra21.")
	p.Gone(".answer", "zebra0.")
	p.Until("(find('.transcript').scrollTop = 0, all('.said').map((e) => e.textContent).join() === %s)", strings.Join(prompts, ","))

	p.Click("button", "Rename")
	p.Audit("rename")
	p.Type("Stripes")
	p.Press(kb.Enter)
	p.See("nav [aria-current]", "Stripes")

	original := browser.Run(p, chromedp.Location())
	p.Click("button", "Fork")
	p.Until("location.href !== %s", original)
	p.Send("forked")
	p.See(".answer", "zebra21.", "users=23")

	p.Press("k", chromedp.ModifierCtrl)
	p.Type("zebr")
	p.Until("all('nav li').length === 2")
	p.Click(".bar button", "Archive")
	p.Until("all('nav li').length === 1")
	p.Click("button", "Show archived")
	p.See("nav [aria-current]")
	other := d.Open(t, browser.Run(p, chromedp.Location()))
	other.See(".answer")
	p.Click(".bar button", "Delete")
	p.Click("dialog button", "Delete")
	other.See("h1", "gone")
	p.See("nav", "Nothing matches")

	folder := rig.Dir(t)
	p.Click("input[name=cwd]", "")
	p.Press("a", chromedp.ModifierCtrl)
	p.Type(folder)
	p.Send("exec pwd")
	p.See(".command .output", folder)
	p.See(".bar .path", filepath.Base(folder))
}

func (d desk) executors(t *testing.T) {
	p := d.SignIn(t, d.host, "&status")
	p.See(".card", "Login needed", "Ready")
	p.See(".processes", "codex", "MB")
	p.Audit("status")
	p.Click(".card:has(.pill.warn) button", "Log in")
	p.Until("(find('dialog select').value = [...find('dialog select').options].find((o) => /key/i.test(o.value)).value)")
	p.Click("dialog [type=password]", "")
	p.Type("sk-dummy")
	p.Audit("login")
	p.Press(kb.Enter)
	p.See("nav", "2 of 2 ready")

	p = d.SignIn(t, d.host, d.begin(t, "first"))
	p.Write("carried over")
	p.Click(".trigger", "")
	p.Type("work account")
	p.See(".group", "Starts a new conversation")
	p.Press(kb.Enter)
	p.See(".settings", "Switch to Work account?")
	p.Audit("switch")
	p.Click("button", "Stay")
	p.Until("find('pillion-picker').value.executor === %s && find('.turn')", rig.CodexID)
	p.Press(kb.Enter)
	p.Click("button", "Start new conversation")
	p.See(".welcome")
	p.Press(kb.Enter)
	p.See(".answer", "echo: carried over", "users=1")
	p.See("nav [aria-current]", "Work account")
}

func (d desk) pickerAlone(t *testing.T) {
	page := strings.ReplaceAll(rig.ReadFile(t, rig.Root(t, "examples/picker/index.html")), "http://127.0.0.1:7420", d.host.URL)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
	t.Cleanup(site.Close)
	d.host.Configure(t, rig.Map{"allowed_origins": []string{site.URL}})
	rig.Wait(t, "the origin to be allowed", func() bool {
		return d.host.Do(t, http.MethodGet, "/healthz", nil, "Origin", site.URL).Status == http.StatusOK
	})

	p := d.Open(t, site.URL)
	p.See(".trigger", "Unavailable")
	p.Click("main input", "")
	p.Type(d.host.Token)
	wanted, effort := d.otherModel(t)
	p.Click(".trigger", "Read only")
	p.Gone(".chip", "Edit folder") // beyond this token's rights
	p.Click("[role=group]:first-child [role=option]", wanted.DisplayName+wanted.Description)
	p.Click("[name=effort][value="+effort+"]", "")
	d.host.Configure(t, rig.Map{"executors": rig.Map{rig.CodexID: rig.Map{"max_sandbox": "workspace-write"}}})
	p.Click(".chip", "Edit folder")
	p.Click("button", "Done")
	p.Audit("example")

	emitted := browser.Eval[rig.Map](p, "JSON.parse(sent.textContent)")
	ran := rig.Meta(t, d.host.Client(t).Ask(t, "hi", rig.Pick(emitted)))
	if got, want := []string{ran.Executor, ran.Model, ran.Effort, ran.Sandbox}, []string{rig.CodexID, wanted.ID, effort, "workspace-write"}; !cmp.Equal(got, want) {
		t.Errorf("%v ran as %q, want %q", emitted, got, want)
	}

	// A page that gets the catalog some other way.
	browser.Eval[bool](p, "(picker.replaceWith(window.picker = document.createElement('pillion-picker')), true)")
	p.See(".trigger", "Loading")
	give := func(e catalog.Executor) {
		e.ID, e.DisplayName, e.Sandboxes, e.Approvals = "e", "Echo", []string{}, []string{}
		browser.Eval[bool](p, "(picker.catalog = %s, true)", catalog.Catalog{DefaultExecutor: "e", Executors: []catalog.Executor{e}})
	}
	give(catalog.Executor{Readiness: catalog.Ready, Stale: true, DefaultModel: wanted.ID, Models: []catalog.Model{wanted, {ID: "secret", Hidden: true}}})
	p.Click(".trigger", "Stale")
	p.Gone("[role=option]", "secret")
	give(catalog.Executor{Readiness: catalog.Unavailable, Reason: "not installed", Remedy: "install it", Models: []catalog.Model{}})
	p.See(".group", "Unavailable", "not installed; install it")
	p.See("[role=option][aria-disabled]")
}
