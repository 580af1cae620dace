//go:build linux

package main

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/pillion-dev/pillion/testdata/rig"
)

// A page is what can be checked of a Markdown file.
type page struct {
	anchors, links []string
	snippets       []snippet
}

type snippet struct{ language, code string }

func readPage(t *testing.T, path string) (p page) {
	source := []byte(rig.ReadFile(t, path))
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	rig.Check(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading: // as GitHub names it
			words := punctuation.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), "")
			p.anchors = append(p.anchors, strings.ReplaceAll(words, " ", "-"))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.FencedCodeBlock:
			p.snippets = append(p.snippets, snippet{string(node.Language(source)), string(node.Lines().Value(source))})
		case *ast.CodeBlock:
			p.snippets = append(p.snippets, snippet{"", string(node.Lines().Value(source))})
		}
		return ast.WalkContinue, nil
	}))
	return p
}

// matching returns the repository's files that match the patterns, each of which must have some.
func matching(t *testing.T, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, err := filepath.Glob(rig.Root(t, pattern))
		if len(found) == 0 {
			t.Fatalf("no file is like %s (%v)", pattern, err)
		}
		paths = append(paths, found...)
	}
	return paths
}

func TestTheManual(t *testing.T) {
	t.Parallel()
	u := served(t, rig.Options{})
	index := readPage(t, rig.Root(t, "README.md")).links
	for _, path := range matching(t, "README.md", "docs/*.md") {
		name, home := filepath.Base(path), rig.Dir(t) // The host may run a plugin from there after the page is done.
		parallel(t, name, func(t *testing.T) {
			if name != "README.md" && !slices.Contains(index, "docs/"+name) {
				t.Error("the README does not link to it")
			}
			p, r := readPage(t, path), newReader(t, u, home)
			for _, link := range p.links {
				checkLink(t, path, link)
			}
			for _, s := range p.snippets {
				t.Run(s.language, func(t *testing.T) { r.check(t, s) })
			}
		})
	}
}

func checkLink(t *testing.T, from, link string) {
	to, err := url.Parse(link)
	rig.Check(t, err)
	path := from
	if to.Path != "" {
		path = filepath.Join(filepath.Dir(from), to.Path)
	}
	if !to.IsAbs() && (!exists(path) || to.Fragment != "" && !slices.Contains(readPage(t, path).anchors, to.Fragment)) {
		t.Errorf("the link %s leads nowhere", link)
	}
}

// A reader follows one page from its top, at home with the files that the manual speaks of.
type reader struct {
	user
	home string
}

func newReader(t *testing.T, u user, home string) reader {
	for name, content := range map[string]string{
		"code/app/README": "An app.\n", "code/app/key.txt": "sk-dummy\n", "code/app/app.yaml": "workspaces: [.]\n",
		"code/jobs/.keep": "", "srv/a/.keep": "", "srv/b/.keep": "", ".npm/.keep": "",
		"agents.token": u.Token, "ci.token": "a-secret-of-the-manual-0123456789", "build-box.token": "another",
		".gitconfig":                       "[user]\nname = Test\nemail = test@example.com\n",
		"code/app/executor/executor.proto": rig.ReadFile(t, rig.Root(t, "executor/executor.proto")),
	} {
		rig.WriteFile(t, filepath.Join(home, name), content)
	}
	u = u.in(filepath.Join(home, "code/app")).with("HOME="+home, "APP_DATA="+home, "PATH="+filepath.Dir(u.binary)+":"+os.Getenv("PATH"))
	rig.Check(t, os.CopyFS(filepath.Join(u.dir, "examples/echo-js"), os.DirFS(rig.Root(t, "examples/echo-js"))))
	r := reader{u, home}
	r.bash(t, "git init -q && git add . && git commit -qm Start && echo Changed. >>README")
	return r
}

func (r reader) bash(t *testing.T, script string) (output string) {
	t.Helper()
	r.binary = "bash"
	s := r.begin(t, "-c", script)
	return s.exits(t, 0) + s.err.String()
}

func (r reader) check(t *testing.T, s snippet) {
	switch s.language {
	case "go":
		quotes(t, s.code, "examples/*/*.go", "*/example_test.go")
	case "js":
		quotes(t, s.code, "examples/*/*.mjs")
	case "html":
		for line := range strings.Lines(s.code) {
			quotes(t, strings.TrimSpace(line), "examples/picker/index.html")
		}
	case "nginx":
		// That test has its own addresses.
		theirs := strings.NewReplacer("/agents/", "/agents/ours/", "http://127.0.0.1:7420", "%s")
		directives := strings.Fields(regexp.MustCompile("#.*").ReplaceAllString(theirs.Replace(s.code), ""))
		quotes(t, strings.Join(directives, " "), "cmd/pillion/internal/e2e/a2a_network_test.go")
	case "json":
		decode[json.RawMessage](t, s.code)
	case "yaml":
		r.ok(t, "config", "check", rig.WriteFile(t, filepath.Join(r.home, "config.yaml"), s.code))
	case "sh":
		r.follow(t, s.code)
	case "text": // a diagram, or what a program prints
	default:
		t.Errorf("nothing checks a snippet in the language %q:\n%s", s.language, s.code)
	}
}

// quotes requires that the code is part of one of those files, which other tests run.
func quotes(t *testing.T, code string, patterns ...string) {
	if !slices.ContainsFunc(matching(t, patterns...), func(path string) bool { return strings.Contains(rig.ReadFile(t, path), code) }) {
		t.Errorf("no file like %q holds:\n%s", patterns, code)
	}
}

// follow runs a shell snippet against the test's host. See testdata/reader.sh for what is only checked.
func (r reader) follow(t *testing.T, script string) {
	script = strings.NewReplacer("http://127.0.0.1:7420", r.URL, "https://agents.example.com", r.URL, "/srv/", r.home+"/srv/").Replace(script)
	if strings.Contains(strings.ReplaceAll(script, r.URL, ""), "://") {
		t.Fatalf("this would call some other host:\n%s", script)
	}
	if strings.HasPrefix(script, "PILLION_") {
		script += "pillion config check\n"
	}
	r.user = r.with("CLONE="+rig.Root(t), "ECHO="+rig.Build(t, "./examples/echo"), "GRPC="+rig.NPM(t, "grpc"))
	lacks(t, r.bash(t, `. "$CLONE/cmd/pillion/testdata/reader.sh"`+"\n"+script), "SNIPPET FAILED", "TASK_STATE_FAILED")
}
