package main

import (
	"encoding/json"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/pillion-dev/pillion/testdata/rig"
)

func init() { register("run", commandLine) }

// commandLine times pillion run from its launch to its exit. Cold, it starts the shared host, and
// the floor starts Codex; against a running host, the floor is a turn in a new thread.
func commandLine(b *bench) {
	cold := samples{}
	for range b.rounds(7) {
		b.scope(func(b *bench) { cold.add(floor, ms(b.launch(floor)[0].answered)) })
		b.scope(func(b *bench) {
			h := rig.NewHost(b, rig.Options{Model: b.model})
			cold.add(pillion, timed(func() { b.command(h, "echo: hi", "run", "hi") }))
			var shared struct{ PID int }
			rig.Check(b, json.Unmarshal(b.command(h, `"shared": true`, "status", "--json"), &shared))
			time.Sleep(500 * time.Millisecond)
			tree := rig.Tree(shared.PID)
			rig.Check(b, tree[0].Signal(syscall.SIGTERM))
			rig.Survivors(tree, rig.Patience)
		})
	}
	b.row("pillion run, cold, ms", cold.median(), target{})

	took := b.race(b.launch(floor, pillion), 30, func(s *server) float64 {
		if s.host == nil {
			return timed(func() { b.ask(s.agent, "", "hi", " users=1") })
		}
		return timed(func() { b.command(s.host, " users=1", "run", "hi") })
	})
	b.row("pillion run on a running host, ms", took.median(), target{})
}

// command runs pillion with a host's configuration and state, and requires some text in its output.
func (b *bench) command(h *rig.Host, want string, args ...string) []byte {
	cmd := exec.Command(rig.Pillion(b), append(args, "--config", h.ConfigFile, "--state-dir", h.StateDir)...)
	cmd.Dir, cmd.Env = h.Workspace, h.Env
	out, err := cmd.Output()
	if err != nil || !strings.Contains(string(out), want) {
		b.Fatalf("pillion %q: error %v, output %.200q, want %q", args, err, out, want)
	}
	return out
}
