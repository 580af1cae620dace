package main

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestDemoStreamsATurnAndExits(t *testing.T) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), rig.Build(t, "./testdata/rig/demo")).CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	for _, want := range []string{"The model is scripted", "[reasoning]", "[command]", answer, "pillion serve"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
}

func TestDemoServesAtATerminalUntilInterrupted(t *testing.T) {
	t.Parallel()
	demo := exec.CommandContext(t.Context(), rig.Build(t, "./testdata/rig/demo"))
	terminal, err := pty.Start(demo)
	rig.Check(t, err)
	defer terminal.Close()
	var url string
	lines := bufio.NewScanner(terminal)
	for lines.Scan() && !strings.Contains(lines.Text(), "pillion open") {
		t.Log(lines.Text())
		if rest, ok := strings.CutPrefix(lines.Text(), "Pillion is serving at "); ok {
			url, _, _ = strings.Cut(rest, ". ")
		}
	}
	rig.API{URL: url}.Get(t, "/healthz", nil)
	tree := rig.Tree(demo.Process.Pid)
	_, err = terminal.WriteString("\x03")
	rig.Check(t, err)
	rig.Check(t, demo.Wait())
	if left := rig.Survivors(tree, rig.Patience); len(left) > 0 {
		t.Errorf("still running: %v", left)
	}
}
