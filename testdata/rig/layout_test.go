package rig_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/testdata/rig"
)

const module = "github.com/pillion-dev/pillion/"

// sources returns the Go files below a top folder, by path, without tests and their data.
func sources(t *testing.T, folder string) map[string]string {
	t.Helper()
	files := map[string]string{}
	rig.Check(t, fs.WalkDir(os.DirFS(rig.Root(t)), folder, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
			files[path] = rig.ReadFile(t, rig.Root(t, path))
		}
		return nil
	}))
	if len(files) == 0 {
		t.Fatalf("%s has no Go files", folder)
	}
	return files
}

func TestImportRules(t *testing.T) {
	for folder, allowed := range map[string][]string{
		"catalog":  nil,
		"sandbox":  nil,
		"executor": {"catalog", "sandbox"},
		"plugins":  {"catalog", "sandbox", "executor"},
		"host":     {"catalog", "sandbox", "executor"},
		"cmd":      {"catalog", "sandbox", "executor", "plugins", "host"},
	} {
		t.Run(folder, func(t *testing.T) {
			for path, source := range sources(t, folder) {
				file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.ImportsOnly)
				rig.Check(t, err)
				for _, spec := range file.Imports {
					imported, err := strconv.Unquote(spec.Path.Value)
					rig.Check(t, err)
					rest, ours := strings.CutPrefix(imported, module)
					if top, _, _ := strings.Cut(rest, "/"); ours && top != folder && !slices.Contains(allowed, top) {
						t.Errorf("%s imports %s, but %s may use only %q", path, rest, folder, allowed)
					}
				}
			}
		})
	}
}

func TestHostNamesNoAgent(t *testing.T) {
	agent := regexp.MustCompile(`(?i).*(codex|opencode|gemini|claude|openai|\bacp\b).*`)
	for path, source := range sources(t, "host") {
		for _, line := range agent.FindAllString(source, -1) {
			t.Errorf("%s names an agent: %s", path, strings.TrimSpace(line))
		}
	}
}

func TestTopLevel(t *testing.T) {
	allowed := []string{
		"catalog", "sandbox", "executor", "plugins", "host", "cmd", "examples", "testdata", "docs",
		"README.md", "CHANGELOG.md", "Makefile", "go.mod", "go.sum",
	}
	ignored := strings.Fields(strings.ReplaceAll(rig.ReadFile(t, rig.Root(t, ".gitignore")), "/", ""))
	entries, err := os.ReadDir(rig.Root(t))
	rig.Check(t, err)
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && !slices.Contains(allowed, name) && !slices.Contains(ignored, name) {
			t.Errorf("%s does not belong at the top level", name)
		}
	}
}

func TestModuleReplacesNothing(t *testing.T) {
	if strings.Contains(rig.ReadFile(t, rig.Root(t, "go.mod")), "=>") {
		t.Error("go.mod has a replace directive, which breaks go install")
	}
}
