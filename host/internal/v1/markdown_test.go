package v1

import (
	"strings"
	"testing"
)

func TestMarkdownRunsNothingAndLoadsNothing(t *testing.T) {
	const away = ` target="_blank" rel="noopener noreferrer">`
	for source, want := range map[string]string{
		"**b** ~~s~~":                       `<p><strong>b</strong> <del>s</del></p>`,
		"<script>alert(1)</script>":         `<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>`,
		"a Vec<T> <img src=x onerror=y>":    `<p>a Vec&lt;T&gt; &lt;img src=x onerror=y&gt;</p>`,
		"```\"><b>\n<b>\n```":               `<pre><code class="language-&quot;&gt;&lt;b&gt;">&lt;b&gt;` + "\n</code></pre>",
		`[a](https://example.com/?q="&r)`:   `<p><a href="https://example.com/?q=%22&amp;r"` + away + `a</a></p>`,
		"![cat](https://example.com/c.png)": `<p><a href="https://example.com/c.png"` + away + `cat</a></p>`,
		"![](data:image/png,x)":             `<p><span title="data:image/png,x">data:image/png,x</span></p>`,
		"see www.example.com":               `<p>see <a href="http://www.example.com"` + away + `www.example.com</a></p>`,
		"<me@example.com>":                  `<p><a href="mailto:me@example.com"` + away + `me@example.com</a></p>`,
		"[a](JavaScript:alert(1))":          `<p><span title="JavaScript:alert(1)">a</span></p>`,
		"[a](java&#115;cript:x)":            `<p><span title="java&amp;#115;cript:x">a</span></p>`,
		"<vscode://file/x>":                 `<p><span title="vscode://file/x">vscode://file/x</span></p>`,
		"[main.go](/src/main.go:12)":        `<p><span title="/src/main.go:12">main.go</span></p>`,
		"[a](#code=x) [b](//example.com)":   `<p><span title="#code=x">a</span> <span title="//example.com">b</span></p>`,
		"| a |\n|--:|":                      "<table>\n<thead>\n<tr>\n<th align=\"right\">a</th>\n</tr>\n</thead>\n</table>",
	} {
		if got := render(newMarkdown(), source); strings.TrimSpace(got) != want {
			t.Errorf("%q gives %s, want %s", source, got, want)
		}
	}
}

func TestMarkdownThatWouldCostTooMuchStaysPlain(t *testing.T) {
	times := strings.Repeat
	for name, c := range map[string]struct {
		source string
		plain  bool
	}{
		"a table of padding": {"a\r\n" + times("|-", 500) + "\r\n" + times("<\r\n", 500), true},
		"a long reference":   {"[a]: http://example.com/" + times("x", 5000) + "\n\n" + times("[a]\n\n", 1000), true},
		"open links":         {times("[a](", 5000), true},
		"open emphasis":      {times("*a_ ", 5000), true},
		"deep quotes":        {times(">", 1000) + "a", true},
		"deep lists":         {times("- 1. ", 1000) + "a" + times("\n", 1000), true},
		"a long table":       {"| a | b |\n|---|---|\n" + times("| `a` | **b** |\n", 500), false},
		"a long text":        {times("- > A [link](http://example.com), `code` and *stress*.\n\n", 1000), false},
		"rules and numbers":  {times("-", 200) + "\n\n```\n" + times("1 2.5 ", 200) + "\n```", false},
	} {
		got := render(newMarkdown(), c.source)
		if plain := got == "<pre>"+strings.NewReplacer("<", "&lt;", ">", "&gt;").Replace(c.source)+"</pre>\n"; plain != c.plain {
			t.Errorf("%s: %d bytes give %d: %.80s", name, len(c.source), len(got), got)
		}
	}
}
