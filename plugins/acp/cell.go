package acp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
	"github.com/pillion-dev/pillion/sandbox"
)

// terms are what a process is started with and cannot change.
type terms struct {
	mode sandbox.Mode
	cwd  string
	env  string // NAME=VALUE pairs, joined by NUL so that terms compare
	asks bool   // only for an agent that no mode makes ask
}

func (p *plugin) termsOf(t *executor.Turn) terms {
	env := os.Environ()
	if len(t.Env) > 0 {
		// Commands inherit the agent's environment, so it gets theirs, apart from what is its own.
		own := slices.DeleteFunc(env, func(pair string) bool { return !p.isAgents(pair) })
		env = append(slices.DeleteFunc(slices.Clone(t.Env), p.isAgents), own...)
	}
	return terms{t.Sandbox, t.Conversation.Cwd, strings.Join(env, "\x00"), t.Approvals && p.profile.govern != nil}
}

// errandTerms are for work that needs no turn. Only an operator who has chosen full access, perhaps
// because the agent cannot be confined, gets it here. The default folder is the workspace, whose
// own configuration may add models.
func (p *plugin) errandTerms(cwd string) terms {
	mode := sandbox.ReadOnly
	if p.config.Sandbox == sandbox.FullAccess {
		mode = sandbox.FullAccess
	}
	return terms{mode, cmp.Or(cwd, p.config.Workspace, home()), strings.Join(os.Environ(), "\x00"), false}
}

// isAgents reports whether a variable holds the agent's keys or settings, or locates its folders.
func (p *plugin) isAgents(pair string) bool {
	name, _, _ := strings.Cut(pair, "=")
	begins := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return name == "HOME" || begins("XDG_") && strings.HasSuffix(name, "_HOME") ||
		slices.Contains(p.config.HiddenEnv, name) || slices.ContainsFunc(p.profile.ownEnv, begins)
}

// A cell is the confinement, environment and private folder in which an agent runs.
type cell struct {
	terms
	options sandbox.Options
	environ []string
	overlay overlay
	private string // empty under full access
}

const overlayDir = "overlay"

func (p *plugin) newCell(t terms) (*cell, error) {
	c := &cell{terms: t, options: sandbox.Options{Grace: p.config.Grace}, environ: append(strings.Split(t.env, "\x00"), "PWD="+t.cwd)}
	if t.mode == sandbox.FullAccess {
		return c, nil
	}
	for _, dir := range slices.Concat(p.profile.state, p.profile.needs) {
		if _, err := os.Lstat(dir); err != nil {
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return nil, err
			}
		}
	}
	var err error
	if c.private, err = os.MkdirTemp("", "pillion-acp-"); err != nil {
		return nil, err
	}
	c.overlay = p.profile.overlay
	c.options.Confine = &sandbox.Confinement{
		Mode: t.mode, Cwd: t.cwd, Hidden: p.config.Hidden, Protected: p.config.Protected,
		Writable: append(p.writable(t), c.private),
	}
	temp := filepath.Join(c.private, "tmp")
	c.environ = append(c.environ, "TMPDIR="+temp)
	if err = os.Mkdir(temp, 0o700); err == nil && c.overlay.variable != "" {
		dir := filepath.Join(c.private, overlayDir)
		c.environ = append(c.environ, c.overlay.variable+"="+dir)
		err = c.overlay.build(dir)
	}
	if err != nil {
		c.remove(p.config.Log)
		return nil, err
	}
	return c, nil
}

// writable returns what may be written besides the working folder and the private one.
func (p *plugin) writable(t terms) []string {
	paths := slices.Clone(p.profile.state)
	if o := p.profile.overlay; o.login != "" {
		paths = append(paths, filepath.Join(o.source, o.login))
	}
	if t.mode == sandbox.WorkspaceWrite {
		paths = append(paths, p.config.WritableRoots...)
		if p.config.GitWrite {
			paths = append(paths, sandbox.GitDirs(t.cwd)...)
		}
	}
	return paths
}

func (c *cell) command(words []string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = c.cwd, c.environ
	return cmd
}

// subcommand runs the agent's program in a cell, with args in place of "acp", and returns its output.
func (p *plugin) subcommand(ctx context.Context, c *cell, args ...string) ([]byte, error) {
	at := slices.Index(p.settings.Command, "acp")
	if at < 0 {
		return nil, errors.New(`settings.command lacks the word "acp", after which the arguments would go`)
	}
	output, err := os.CreateTemp("", "pillion-acp-") // A program that exits at once may cut a pipe short.
	if err != nil {
		return nil, err
	}
	_ = os.Remove(output.Name()) // It may hold keys, so it has no name where the system allows that.
	defer os.Remove(output.Name())
	defer output.Close()
	cmd := c.command(slices.Concat(p.settings.Command[:at], args))
	cmd.Stdout = output
	tree, err := sandbox.Start(cmd, c.options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, p.settings.rpcTimeout, jsonrpc.ErrTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, tree.Kill)()
	if err := tree.Wait(); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return io.ReadAll(io.NewSectionReader(output, 0, jsonrpc.MaxLine))
}

func (c *cell) keepLogin(log hclog.Logger) {
	if err := c.overlay.keepLogin(c.private); err != nil {
		log.Warn("saving an agent's renewed login", "error", err)
	}
}

// remove deletes the private folder, once nothing runs in the cell.
func (c *cell) remove(log hclog.Logger) {
	if c.private == "" {
		return
	}
	c.keepLogin(log)
	if err := os.RemoveAll(c.private); err != nil {
		log.Warn("clearing an agent's private folder", "error", err)
	}
}
