// Package browser drives Chromium as a person would: real clicks and keys, and waits on what shows.
// Selectors are CSS, and also reach into <pillion-picker>.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pillion-dev/pillion/testdata/rig"
)

// Browser is one profile of a running Chromium, which can reach only 127.0.0.1.
type Browser struct{ ctx context.Context }

// Start launches the Chromium or Chrome on PATH, until cleanup.
func Start(t rig.T) Browser {
	t.Helper()
	ctx, cancel := chromedp.NewContext(context.Background(), chromedp.WithErrorf(func(string, ...any) {}), chromedp.WithAllocatorOptions(
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Env("HOME="+rig.Dir(t)),
	))
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting Chromium, which must be on PATH: %v", err)
	}
	// It asks politely, so that the processes have gone when their folder does.
	t.Cleanup(func() { _ = chromedp.Cancel(ctx) })
	return Browser{ctx}
}

// Page is one window. An uncaught exception or a breach of the page's policy fails its test.
type Page struct {
	t   rig.T
	ctx context.Context
}

// Open opens a window, until cleanup.
func (b Browser) Open(t rig.T, url string) *Page {
	t.Helper()
	ctx, cancel := chromedp.NewContext(b.ctx, chromedp.WithNewWindow(true))
	rig.Check(t, chromedp.Do(ctx))
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Type == chromedp.ConsoleException || strings.Contains(m.Text, "Content Security Policy") {
				t.Errorf("in the page: %v", m)
			}
		}
	}()
	t.Cleanup(func() {
		cancel()
		<-read
	})
	p := &Page{t, ctx}
	p.Resize(1200, 800)
	p.Do(chromedp.Navigate(url))
	return p
}

// SignIn opens the console as pillion open does. More is added to the address, such as "&context=ID".
func (b Browser) SignIn(t rig.T, h *rig.Host, more string) *Page {
	t.Helper()
	p := b.Open(t, h.URL+"/#code="+Code(t, h)+more)
	p.See(".composer, .status")
	return p
}

// Code returns a new sign-in code.
func Code(t rig.T, h *rig.Host) string {
	t.Helper()
	var answer struct{ Code string }
	h.Owner.Post(t, "/v1/signin/codes", nil, &answer)
	return answer.Code
}

// Run runs an action of chromedp.
func Run[V any](p *Page, action chromedp.Action[V]) V {
	p.t.Helper()
	value, err := try(p, action)
	rig.Check(p.t, err)
	return value
}

func try[V any](p *Page, action chromedp.Action[V]) (V, error) {
	ctx, cancel := context.WithTimeout(p.ctx, rig.Patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

// Do runs actions that return nothing.
func (p *Page) Do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	Run(p, chromedp.Steps(actions...))
}

// helpers are in scope for every expression. find gives the last element in sight that matches a
// selector and has a text, in what it shows or in its label.
const helpers = `
const all = (selector) => [document, document.querySelector('pillion-picker')?.shadowRoot].flatMap((root) => [...root?.querySelectorAll(selector) ?? []])
const find = (selector, text = '') => all(selector).findLast((e) => e.checkVisibility() && (e.textContent + (e.ariaLabel ?? '')).includes(text))
`

func script[V any](format string, args []any) chromedp.Action[V] {
	quoted := make([]any, len(args))
	for i, arg := range args {
		quoted[i], _ = json.Marshal(arg) // the callers' are strings and numbers
	}
	return chromedp.Evaluate[V]("(async () => {"+helpers+"return ("+fmt.Sprintf(format, quoted...)+")})()", chromedp.EvalAwaitPromise)
}

// Eval returns the value of a JavaScript expression, in which each %s is an argument as JSON.
func Eval[V any](p *Page, expression string, args ...any) V {
	p.t.Helper()
	return Run(p, script[V](expression, args))
}

// Until waits for such an expression to hold, also across a reload.
func (p *Page) Until(expression string, args ...any) {
	p.t.Helper()
	rig.Wait(onFailure{p.t, p}, fmt.Sprintf("%s with %q", expression, args), func() bool {
		holds, _ := try(p, script[bool]("Boolean("+expression+")", args))
		return holds
	})
}

// onFailure adds what the page shows to a fatal message.
type onFailure struct {
	rig.T
	page *Page
}

func (t onFailure) Fatalf(format string, args ...any) {
	t.Helper()
	t.page.screenshot("failure")
	text, _ := try(t.page, chromedp.Evaluate[string]("document.body.innerText"))
	t.T.Fatalf("%s; the page shows:\n%.3000s", fmt.Sprintf(format, args...), text)
}

// See waits for an element to be in sight and, given texts, for one with each.
func (p *Page) See(selector string, texts ...string) {
	p.t.Helper()
	if len(texts) == 0 {
		texts = []string{""}
	}
	for _, text := range texts {
		p.Until("find(%s, %s)", selector, text)
	}
}

// Gone waits until no such element is in sight.
func (p *Page) Gone(selector, text string) {
	p.t.Helper()
	p.Until("!find(%s, %s)", selector, text)
}

// Click waits for an element to stand still with nothing over it, and clicks it.
func (p *Page) Click(selector, text string) {
	p.t.Helper()
	p.Until(`await (async (target) => {
		target.scrollIntoView({ block: 'nearest' })
		const before = JSON.stringify(target.getBoundingClientRect())
		await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))
		const box = target.getBoundingClientRect()
		window.spot = [box.x + box.width / 2, box.y + box.height / 2]
		return JSON.stringify(box) === before && target.contains(target.getRootNode().elementFromPoint(...spot))
	})(find(%s, %s))`, selector, text)
	spot := Eval[[2]float64](p, "spot")
	p.Do(chromedp.MouseClickXY(spot[0], spot[1]))
}

// Type enters text where the focus is.
func (p *Page) Type(text string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text})
	rig.Check(p.t, err)
}

// Press presses keys, such as kb.Enter.
func (p *Page) Press(keys string, modifiers ...chromedp.Modifier) {
	p.t.Helper()
	for _, key := range keys {
		// chromedp sends a key's text as an event of its own, which a page cannot prevent.
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		if len(modifiers) == 0 {
			down.Text = events[1].Text
		}
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			chromedp.KeyModifiers(modifiers...)(event)
			_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, *event)
			rig.Check(p.t, err)
		}
	}
}

// Write puts text in the console's message box, once that is ready for it.
func (p *Page) Write(text string) {
	p.t.Helper()
	p.Until("find('.dot.ready') && find('.welcome, .turn') && find('textarea').value === ''")
	p.Click("textarea", "")
	p.Type(text)
}

// Send writes a message and presses Enter, and returns once the host has taken it.
func (p *Page) Send(text string) {
	p.t.Helper()
	p.Write(text)
	p.Press(kb.Enter)
	p.Until("find('.turn') && find('textarea').value === ''")
}

// Download clicks an element, and returns the content of the file of that name which it saves.
func (p *Page) Download(selector, text, name string) string {
	p.t.Helper()
	dir := rig.Dir(p.t)
	_, err := chromedp.CallBrowser(p.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	rig.Check(p.t, err)
	p.Click(selector, text)
	var content []byte
	rig.Wait(p.t, "the download of "+name, func() bool {
		content, _ = os.ReadFile(filepath.Join(dir, name)) // it gets its name, and its content, once it is whole
		return len(content) > 0
	})
	return string(content)
}

// Resize sets the size of the page.
func (p *Page) Resize(width, height int64) {
	p.t.Helper()
	p.Do(chromedp.EmulateViewport(width, height))
}

// Theme makes the system prefer "light" or "dark".
func (p *Page) Theme(scheme string) {
	p.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	rig.Check(p.t, err)
}

// Audit fails on any violation that axe-core finds, in dark and in light, and if the page is wider
// than its window. Given a folder in RIG_SCREENSHOTS, it saves what it saw there.
func (p *Page) Audit(view string) {
	p.t.Helper()
	if !Eval[bool](p, "'axe' in window") {
		Run(p, chromedp.Evaluate[bool](rig.ReadFile(p.t, filepath.Join(rig.NPM(p.t, "web"), "node_modules/axe-core/axe.min.js"))+";true"))
	}
	if Eval[bool](p, "document.body.scrollWidth > innerWidth") {
		p.t.Errorf("%s is wider than its window", view)
	}
	for _, scheme := range []string{"dark", "light"} {
		p.Theme(scheme)
		for _, violation := range Eval[[]string](p, `(await axe.run({ preload: false, resultTypes: ['violations'] })).violations
			.flatMap((rule) => rule.nodes.map((node) => [rule.id, node.html, node.failureSummary].join('\n')))`) {
			p.t.Errorf("%s, in %s: %s", view, scheme, violation)
		}
		p.screenshot(view + "-" + scheme)
	}
}

func (p *Page) screenshot(name string) {
	if dir := os.Getenv("RIG_SCREENSHOTS"); dir != "" {
		rig.WriteFile(p.t, filepath.Join(dir, name+".png"), string(Run(p, chromedp.CaptureScreenshot())))
	}
}
