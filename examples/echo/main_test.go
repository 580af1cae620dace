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
	binary := rig.BuildAlone(t, "echo")
	list := exec.Command("go", "list", "-deps", ".")
	list.Dir = filepath.Dir(binary)
	out, err := list.Output()
	rig.Check(t, err)

	packages := string(out)
	if !strings.Contains(packages, rig.Module+"/executor\n") {
		t.Errorf("the contract is not among:\n%s", packages)
	}
	for _, heavy := range []string{"sqlite", "a2aproject", rig.Module + "/host", rig.Module + "/plugins"} {
		if strings.Contains(packages, heavy) {
			t.Errorf("a plugin pulls in %s", heavy)
		}
	}
	for _, r := range executortest.CheckProgram(t.Context(), executor.Process{Path: binary}, executortest.Options{}) {
		if r.Verdict != executortest.Passed {
			t.Error(r)
		}
	}
}
