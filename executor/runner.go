package executor

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-plugin"

	"github.com/pillion-dev/pillion/sandbox"
)

// keeperRunner has go-plugin run a plugin in a process tree of its own.
type keeperRunner struct {
	process        Process
	launching      context.Context
	stopWatching   func() bool
	socketDir      string
	tree           *sandbox.Tree
	stdout, stderr *os.File
}

func (k *keeperRunner) Start(context.Context) error {
	cmd := exec.Command(k.process.Path, k.process.Args...)
	cmd.Env = k.process.Env
	stdout, stdoutWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdoutWriter.Close()
	k.stdout = stdout
	stderr, stderrWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stderrWriter.Close()
	k.stderr = stderr
	cmd.Stdout, cmd.Stderr = stdoutWriter, stderrWriter
	if k.tree, err = sandbox.Start(cmd, sandbox.Options{Grace: k.process.Grace}); err != nil {
		return err
	}
	k.stopWatching = context.AfterFunc(k.launching, k.tree.Kill)
	return nil
}

func (k *keeperRunner) launched() {
	if k.stopWatching != nil {
		k.stopWatching()
	}
}

// dispose ends the tree first: go-plugin's own way to stop has no deadline.
func (k *keeperRunner) dispose(launcher *plugin.Client, graceful bool) {
	if graceful {
		k.tree.Stop()
	} else if k.tree != nil {
		k.tree.Kill()
	}
	// Let the last words through, but do not wait for a process that escaped with the pipe.
	cut := time.AfterFunc(time.Second, k.closePipes)
	launcher.Kill()
	cut.Stop()
	k.closePipes()
}

func (k *keeperRunner) closePipes() {
	_ = k.stdout.Close()
	_ = k.stderr.Close()
}

// explain turns go-plugin's account of a failed handshake into one for users.
func (k *keeperRunner) explain(ctx context.Context, err error) error {
	const guide = "check that it is a Pillion plugin, with: pillion plugin check %s"
	path := k.process.Path
	line, _, _ := strings.Cut(err.Error(), "\n")
	junk, unrecognized := strings.CutPrefix(line, "Unrecognized remote plugin message: ")
	_, versions, mismatch := strings.Cut(line, "incompatible API version with plugin. Plugin version: ")
	switch {
	case k.tree == nil:
		return Errorf(Unavailable, "the plugin cannot be started: %v", err).WithRemedy("check the path %s", path)
	case ctx.Err() != nil:
		return Errorf(Unavailable, "the plugin did not finish its handshake in time").WithRemedy(guide, path)
	case mismatch:
		var theirs int
		_, _ = fmt.Sscanf(versions, "%d", &theirs)
		e := Errorf(Unavailable, "the plugin speaks protocol %d and this host speaks %d", theirs, Protocol)
		if theirs > Protocol {
			return e.WithRemedy("upgrade Pillion")
		}
		return e.WithRemedy("upgrade the plugin")
	case unrecognized && junk != "":
		return Errorf(Unavailable, "the plugin printed %.120q in place of its handshake", junk).WithRemedy(guide, path)
	case unrecognized || strings.Contains(line, "exited before"):
		return Errorf(Unavailable, "%v, with no handshake", exited(k.tree.Wait())).WithRemedy(guide, path)
	default:
		return Errorf(Unavailable, "the plugin's handshake failed: %.200s", line).WithRemedy(guide, path)
	}
}

func (k *keeperRunner) Wait(context.Context) error { return k.tree.Wait() }

func (k *keeperRunner) Kill(context.Context) error {
	k.tree.Kill()
	return nil
}

func (k *keeperRunner) ID() string {
	if k.tree == nil {
		return ""
	}
	return strconv.Itoa(k.tree.Pid())
}

func (k *keeperRunner) Name() string                    { return "plugin" }
func (k *keeperRunner) Stdout() io.ReadCloser           { return k.stdout }
func (k *keeperRunner) Stderr() io.ReadCloser           { return k.stderr }
func (k *keeperRunner) Diagnose(context.Context) string { return "" }

func (k *keeperRunner) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (k *keeperRunner) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
