package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

func TestContract(t *testing.T) {
	executortest.Check(t, executor.Info{Name: "echo"}, func() echo { return echo{} }, executortest.Options{})
}

func TestItBuildsAloneAndStaysSmall(t *testing.T) {
	const pillion = "github.com/pillion-dev/pillion"
	dir := t.TempDir()
	// The same versions as Pillion's, so that nothing is downloaded.
	mod := strings.Replace(rig.ReadFile(t, rig.Root(t, "go.mod")), pillion, "example.com/echo", 1)
	rig.WriteFile(t, filepath.Join(dir, "go.mod"), mod+"require "+pillion+" v0.0.0\n")
	rig.WriteFile(t, filepath.Join(dir, "go.sum"), rig.ReadFile(t, rig.Root(t, "go.sum")))
	rig.WriteFile(t, filepath.Join(dir, "main.go"), rig.ReadFile(t, "main.go"))
	goTool := func(args ...string) string {
		cmd := exec.Command("go", args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}
	goTool("mod", "edit", "-replace", pillion+"="+rig.Root(t))
	goTool("build", "-o", "echo", ".")

	packages := goTool("list", "-deps", ".")
	if !strings.Contains(packages, pillion+"/executor\n") {
		t.Errorf("the contract is not among:\n%s", packages)
	}
	for _, heavy := range []string{"sqlite", "a2aproject", pillion + "/host", pillion + "/plugins"} {
		if strings.Contains(packages, heavy) {
			t.Errorf("a plugin pulls in %s", heavy)
		}
	}
	for _, r := range executortest.CheckProgram(t.Context(), executor.Process{Path: filepath.Join(dir, "echo")}, executortest.Options{}) {
		if r.Verdict != executortest.Passed {
			t.Error(r)
		}
	}
}

func TestTheGuideQuotesRealCode(t *testing.T) {
	var code strings.Builder
	for _, file := range []string{"main.go", "main_test.go", "../echo-js/plugin.mjs", "../../executor/example_test.go"} {
		code.WriteString(rig.ReadFile(t, file))
	}
	quoted := 0
	for block := range strings.SplitSeq(rig.ReadFile(t, rig.Root(t, "docs/plugins.md")), "```") {
		if language, snippet, _ := strings.Cut(block, "\n"); language == "go" || language == "js" {
			quoted++
			if !strings.Contains(code.String(), snippet) {
				t.Errorf("no compiled or tested file holds:\n%s", snippet)
			}
		}
	}
	if quoted == 0 {
		t.Error("the guide has no snippets")
	}
}
