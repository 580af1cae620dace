package main

import (
	"fmt"
	"strings"

	"github.com/chromedp/chromedp"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/browser"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// These need Chromium on PATH.
func init() {
	register("console-stream", consoleStream)
	register("console-open", consoleOpen)
}

// consoleStream finds the longest that the page's main thread is held while an answer streams. A
// timer that is always due sees every task and every frame, also those too short for the browser to report.
func consoleStream(b *bench) {
	const script = "stream 20000"
	page := browser.Start(b).SignIn(b, b.launch(pillion)[0].host, "")
	page.Send("hi")
	page.See("[data-state=completed]")
	browser.Eval[int](page, "setInterval(() => { const now = performance.now(); window.longest = Math.max(window.longest, now - window.last); window.last = now })")
	longest := samples{}
	for round := range b.rounds(5) {
		page.Write(script)
		browser.Eval[int](page, "(window.last = performance.now(), window.longest = 0)")
		page.Press("\r")
		page.Until("all('[data-state=completed]').length === %s", round+2)
		longest.add(pillion, browser.Eval[float64](page, "await new Promise((done) => setTimeout(() => done(longest), 300))"))
		if got := browser.Eval[string](page, "all('.answer').at(-1).textContent"); strings.TrimSpace(got) != strings.TrimSpace(model.Text(script)) {
			b.Fatalf("the page shows %d bytes of the answer", len(got))
		}
	}
	b.row("Console: longest task during 20,000 deltas, worst, ms", longest.quantile(1), atMost(100))
}

// consoleOpen times a page from its navigation to the newest answer of a long conversation, rendered.
func consoleOpen(b *bench) {
	turns := 500
	if b.quick {
		turns = 25
	}
	host := b.launch(pillion)[0].host
	client := host.Client(b)
	first := client.Ask(b, "hi")
	for i := 2; i <= turns; i++ {
		client.Ask(b, fmt.Sprintf("say **Turn %d.** %s\n\n- one\n- two", i, strings.Repeat("Some `code` and words. ", 10)), rig.After(first))
	}
	page := browser.Start(b).SignIn(b, host, "")
	took := samples{}
	for range b.rounds(5) {
		page.Do(chromedp.Navigate("about:blank"))
		took.add(pillion, timed(func() {
			page.Do(chromedp.Navigate(host.URL + "/#context=" + first.ContextID))
			page.See(".answer strong", fmt.Sprintf("Turn %d.", turns))
		}))
	}
	b.row(fmt.Sprintf("Console: opening a conversation of %d turns, ms", turns), took.median(), atMost(1000))
}
