package browser

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/browser"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func (d desk) byKeyboard(t *testing.T) {
	wanted, effort := d.otherModel(t)
	p := d.SignIn(t, d.host, "")
	p.See(".dot.ready")
	p.Type("hello")
	p.Press(kb.Tab + kb.Tab + kb.Enter)
	p.See("[role=combobox]:focus")
	p.Audit("picker")
	p.Type("CODEX.app " + wanted.ID[:3])
	p.Gone(".group", "Work account")
	for range browser.Eval[int](p, "all('[role=option] span').findIndex((name) => name.textContent === %s)", wanted.DisplayName) {
		p.Press(kb.ArrowDown)
	}
	p.Press(kb.Enter + kb.Tab + kb.ArrowRight + kb.Escape)
	p.See(".trigger:focus", wanted.DisplayName)
	p.Press(kb.Tab+kb.Tab, chromedp.ModifierShift)
	p.Press(kb.Enter)
	want := fmt.Sprintf("model=%s effort=%s", wanted.ID, effort)
	p.See("[data-state=completed] .answer", "echo: hello | "+want)
	p.See(".facts", wanted.DisplayName, "tokens in")

	// Another window takes up the conversation's pick.
	other := d.Open(t, browser.Run(p, chromedp.Location()))
	other.Send("again")
	p.See(".answer", "echo: again | "+want+" users=2")
}

func (d desk) midTurn(t *testing.T) {
	script := steps("stream 300", "gate mid", "stream 300 1 x", "gate end")
	p := d.SignIn(t, d.host, "")
	p.Send(script)
	p.See("[data-state=working] .answer", "w000299")
	other := d.Open(t, browser.Run(p, chromedp.Location()))
	other.Write("hang")
	other.Click("button", "Queue")
	p.See("[data-state=submitted]", "Queued")
	p.Audit("working")

	p.Write("turn left")
	d.host.Model.Gate("mid").Open()
	p.Do(chromedp.Reload())
	for _, window := range []*browser.Page{p, other} {
		window.Until("find('[data-state=working] .answer').textContent.trim() === %s", strings.TrimSpace(model.Text(script)))
	}
	p.Click("button", "Steer")
	for _, window := range []*browser.Page{p, other} {
		window.See("[data-state=completed] .answer + .said", "turn left")
		window.See("[data-state=completed] .said + .answer", "echo: turn left")
		window.See("[data-state=working] .answer", "hanging")
	}
	other.Click("button", "Stop")
	p.See("[data-state=canceled]", "hanging", "Stopped")
	p.See("button", "Send")
}

func (d desk) requests(t *testing.T) {
	p := d.SignIn(t, d.host, "")
	p.Send(steps("escalate touch approved", "escalate touch declined", "patch edited"))
	p.See(".request", "touch approved", "outside the sandbox")
	p.Do(chromedp.Reload())
	p.See("nav", "Needs you")
	p.See(".request")
	p.Audit("approval")
	p.Click(".request button", "Approve")
	p.See(".request", "touch declined")
	p.Click(".request button", "Decline")
	p.See(".request .added", "+patched")
	p.Resize(390, 760)
	p.Audit("narrow")
	p.Click(".request button", "Approve")
	p.See("[data-state=completed]", "You approved", "Declined")
	for name, want := range map[string]bool{"approved": true, "declined": false, "edited": true} {
		if _, err := os.Stat(filepath.Join(d.host.Workspace, name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}

	p.Send(call("request_user_input", rig.Map{"questions": []rig.Map{{
		"id": "store", "header": "Store", "question": "Which store?",
		"options": []rig.Map{{"label": "SQLite", "description": "One file"}, {"label": "Postgres", "description": "A server"}},
	}}}))
	p.Click(".choice", "Postgres")
	p.Audit("question")
	p.Click(".request button", "Answer")
	p.Until("/tool said.*Postgres/.test(find('.answer').textContent)")

	p.Click("button", "Conversations")
	p.Audit("drawer")
	p.Click("nav a", "New conversation")
	p.Click(".trigger", "")
	p.Audit("narrow-picker")
}

func (d desk) staysText(t *testing.T) {
	const markup = "<img src=x onerror=alert(1)>"
	p := d.SignIn(t, d.host, "")
	p.Click(".trigger", "")
	p.Click(".chip", "Edit folder")
	p.Click("button", "Done")
	p.Send(steps(
		"think About "+markup,
		call("update_plan", rig.Map{"plan": []rig.Map{{"step": "Read " + markup, "status": "completed"}, {"step": "Write", "status": "in_progress"}}}),
		"exec echo '"+markup+"'; exit 3",
		"patch "+markup,
		"say # Title\n\n"+markup+" <script>alert(1)</script> ![far](http://127.0.0.1:1/a.png) [run](javascript:alert(1))\n\n- [x] done\n\n| a | b |\n|--|--:|\n| 1 | 2 |\n\n```html\n"+markup+"\n```",
	))
	p.See("[data-state=completed] .answer td", "2")
	p.Click(".reasoning summary", "")
	for _, where := range []string{".reasoning .markdown", ".plan .completed", ".command .output", ".file_change summary", ".answer p", ".answer pre", ".said"} {
		p.See(where, markup)
	}
	p.See(".command", "exit 3")
	p.See(".file_change .lines .added", "+patched")
	p.See(".answer a[href^=http]", "far")
	if made := browser.Eval[[]string](p, "all('body img:not(.logo), body script, [href^=javascript]').map((e) => e.outerHTML)"); len(made) > 0 {
		t.Errorf("output became elements: %q", made)
	}
	p.Audit("transcript")

	p.Send("status 429")
	p.See("[data-state=failed] .failure", "Rate limited")
}

func (d desk) longOutput(t *testing.T) {
	// It is rendered in sections, which must not cut the code in two.
	prose := strings.Repeat("Some **bold** words.\n\n", 170)
	code := strings.Repeat("line\n\n", 200)
	p := d.SignIn(t, d.host, "")
	p.Send(steps("exec seq 40000", "say "+prose+"```\n"+code+"```\n\n"+prose, "next", "unicode 3000"))
	p.See("[data-state=completed]")
	p.Until("all('.answer strong').length === 340 && all('.answer pre').map((e) => e.textContent).join() === %s", code)
	p.Until("all('.answer').at(-1).textContent.trim() === %s", strings.TrimSpace(model.Text("unicode 3000")))
	p.Until("(({scrollHeight, scrollTop, clientHeight}) => scrollHeight - scrollTop - clientHeight < 2)(find('.transcript'))")
	p.Click(".command summary", "")
	if whole := p.Download(".command button", "Download all", "command.txt"); strings.Count(whole, "\n") != 40000 {
		t.Errorf("the download has %d lines", strings.Count(whole, "\n"))
	}
}

func (d desk) attachments(t *testing.T) {
	picture := func(side int) []byte {
		var file bytes.Buffer
		rig.Check(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, image.NewGray(image.Rect(0, 0, side, side))))
		return file.Bytes()
	}
	const carrying = "((data) => (data.items.add(new File([Uint8Array.fromBase64(%s)], %s, {type: %s})), data))(new DataTransfer)"
	const paste = "find('textarea').dispatchEvent(new ClipboardEvent('paste', {clipboardData: " + carrying + "}))"
	const drop = "document.body.dispatchEvent(new DragEvent('drop', {bubbles: true, dataTransfer: " + carrying + "}))"

	p := d.SignIn(t, d.host, "")
	browser.Eval[bool](p, paste, picture(8), "shot.png", "image/png")
	browser.Eval[bool](p, paste, picture(300), "large.png", "image/png") // too large for the history to carry
	browser.Eval[bool](p, drop, []byte("let dropped"), "<b>.ts", "video/mp2t")
	browser.Eval[bool](p, drop, []byte{0, 1, 2}, "a.bin", "")
	p.See(".composer .attachment", "shot.png", "large.png", "<b>.ts", "a.bin")
	p.Write("tag attached")
	p.Press(kb.Enter)
	p.See(".composer .problem", "a.bin")
	p.Audit("attachments")
	p.Click("button", "Remove a.bin")
	p.Press(kb.Enter)
	p.See("[data-state=completed] .attachment", "<b>.ts")
	p.Until("find('[alt=\"shot.png\"]').naturalWidth === 8 && find('[alt=\"large.png\"]').naturalWidth === 300")
	if got := d.host.Model.Last("tag attached"); len(got.Images) != 2 || !bytes.Contains(got.Body, []byte("let dropped")) {
		t.Errorf("the model got %d images, or not the text file", len(got.Images))
	}
}
