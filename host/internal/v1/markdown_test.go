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
		var got strings.Builder
		if err := newMarkdown().Convert([]byte(source), &got); err != nil || strings.TrimSpace(got.String()) != want {
			t.Errorf("%q gives %s(%v), want %s", source, &got, err, want)
		}
	}
}
