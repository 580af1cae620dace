package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/upstream/schema"
)

const (
	nativeTests    = "./plugins/codex"
	installCommand = "install"
)

var errDeadline = errors.New("time ran out")

// A tree is a copy of the repository, in which each step runs under the deadline.
type tree struct {
	dir      string
	deadline time.Duration
}

// run returns what a command printed, also if it failed. Nothing that it started outlives it.
// The tests that it runs use the Codex binary given, or else the manifest's.
func (t tree) run(ctx context.Context, codex, name string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.deadline, fmt.Errorf("%w after %v", errDeadline, t.deadline))
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = t.dir, append(os.Environ(), "RIG_CODEX="+codex), &stdout, &stderr
	processes, err := sandbox.Start(cmd, sandbox.Options{})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, processes.Kill)()
	if err = processes.Wait(); ctx.Err() != nil {
		return stdout.Bytes(), context.Cause(ctx)
	} else if err != nil {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.Bytes(), err
}

// An install is one version of Codex on this machine.
type install struct {
	Binary    string
	Integrity map[string]string
}

// install runs the rig in a process of its own, because the rig knows no deadline and exits on a failure.
func (t tree) install(ctx context.Context, version string) (in install, _ error) {
	self, err := os.Executable()
	if err != nil {
		return in, err
	}
	out, err := t.run(ctx, "", self, installCommand, version)
	if err != nil {
		return in, fmt.Errorf("installing Codex %s: %w", version, err)
	}
	return in, json.Unmarshal(out, &in)
}

func printInstall(t rig.T, version string) {
	var lock struct {
		Packages map[string]struct{ Integrity string }
	}
	rig.Check(t, json.Unmarshal([]byte(rig.ReadFile(t, filepath.Join(rig.CodexInstall(t, version), "package-lock.json"))), &lock))
	in := install{rig.CodexVersion(t, version), map[string]string{}}
	for path, p := range lock.Packages {
		if name, ok := strings.CutPrefix(path, "node_modules/"); ok {
			in.Integrity[name] = p.Integrity
		}
	}
	rig.Check(t, json.NewEncoder(os.Stdout).Encode(in))
}

// outline writes that of a Codex to a file. Only the plugin's own tests know which part it uses.
func (t tree) outline(ctx context.Context, codex, file string) (schema.Outline, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	if out, err := t.run(ctx, codex, "go", "test", nativeTests, "-count=1", "-run=^TestOutline$", "-outline", file); err != nil {
		return nil, fmt.Errorf("outlining the schema: %w\n%s", err, out)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return schema.ParseOutline(string(text))
}

// test runs the native tests on a Codex.
func (t tree) test(ctx context.Context, version, codex string) suite {
	fmt.Fprintf(os.Stderr, "testing Codex %s\n", version)
	events, err := t.run(ctx, codex, "go", "test", "-json", "-count=1", "-parallel=4", "-timeout=0", nativeTests)
	return readSuite(version, events, err)
}
