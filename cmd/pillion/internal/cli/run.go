package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
)

// runner is pillion run with its flags.
type runner struct {
	*app
	choices        api.Choices
	contextID      string
	resume         bool
	attach         []string
	standalone     bool
	url, tokenFile string
}

func (a *app) run() *cobra.Command {
	r := &runner{app: a}
	cmd := a.withJSON(&cobra.Command{
		Use:   "run [PROMPT]",
		Short: "Run one turn in this folder",
		Long: `Run one turn in this folder. Piped input is the prompt, or is appended to it. The answer goes to
standard output, and what the agent does to standard error. Ctrl-C cancels the turn.

At a terminal you are asked for approvals. In a pipe they are declined.

Exit codes: 0 completed, 1 failed, 2 refused (nothing ran), 3 completed with declined requests,
130 cancelled.`,
		Example: `  pillion run "What does this project do?"
  git diff | pillion run "Review this change"
  pillion run --continue --sandbox workspace-write "Fix what you found"`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return r.run(cmd.Context(), strings.Join(args, " ")) },
	})
	flags := cmd.Flags()
	flags.StringVarP(&r.choices.Executor, "executor", "e", "", "the `id` of the agent to use")
	flags.StringVarP(&r.choices.Model.Value, "model", "m", "", "the model's `id`; see pillion models")
	flags.StringVar(&r.choices.Effort.Value, "effort", "", "the reasoning `effort`")
	flags.StringVarP(&r.choices.Sandbox, "sandbox", "s", "", "the `mode`: read-only, workspace-write or danger-full-access")
	flags.StringVarP(&r.choices.Cwd, "cwd", "C", "", "the `folder` to work in (default: this one)")
	flags.StringVar(&r.contextID, "context", "", "continue the conversation with this `id`")
	flags.BoolVarP(&r.resume, "continue", "c", false, "continue this folder's latest conversation")
	flags.StringArrayVarP(&r.attach, "attach", "a", nil, "send a `file` with the prompt; repeat it for more")
	flags.BoolVar(&r.standalone, "standalone", false, "use a private host that ends with this command and stores no task")
	flags.StringVar(&r.url, "url", "", "call the A2A agent at this `address` instead")
	flags.StringVar(&r.tokenFile, "token-file", "", "the `file` that holds the token for --url")
	cmd.MarkFlagsMutuallyExclusive("context", "continue", "standalone")
	cmd.MarkFlagsMutuallyExclusive("url", "continue", "standalone")
	r.complete(cmd)
	return cmd
}

func (r *runner) run(ctx context.Context, prompt string) (err error) {
	if r.tokenFile != "" && r.url == "" {
		return usagef("--token-file goes with --url")
	}
	m := api.Message{ContextID: r.contextID, Choices: r.choices}
	if m.Parts, err = r.input(prompt); err != nil {
		return exit{exitUsage, err}
	}

	f := r.newFollower(ctx)
	defer f.close()
	f.owns, f.local, f.forgets = true, r.url == "", r.standalone
	c, stop, err := r.connect(f.interrupted)
	if err == nil {
		defer stop()
		defer c.Close()
		if r.url == "" {
			m, err = r.prepare(f.interrupted, c, m, f.keyboard != nil)
		}
	}
	if f.interrupted.Err() != nil {
		return exit{code: exitCanceled}
	} else if err != nil {
		return err
	}
	return f.follow(c, func(ctx context.Context) (*client.Stream, error) { return c.Send(ctx, m) })
}

// connect returns the client that the flags ask for, and what stops its host if that is private.
func (r *runner) connect(ctx context.Context) (c *client.Client, stop func(), err error) {
	stop = func() {}
	switch {
	case r.url != "":
		var token string
		if r.tokenFile != "" {
			if token, err = config.ReadSecret(r.tokenFile); err != nil {
				return nil, nil, exit{exitUsage, err}
			}
		}
		c, err = client.Dial(ctx, r.url, token)
	case r.standalone:
		var at api.HostFile
		if at, stop, err = r.daemon().Private(ctx); err != nil {
			return nil, nil, err
		}
		if c, err = client.New(ctx, at); err != nil {
			stop()
		}
	default:
		c, err = client.ConnectAsCaller(ctx, r.sources)
	}
	return c, stop, err
}

// prepare makes the turn this caller's: its conversation, folder and environment, and its approvals.
func (r *runner) prepare(ctx context.Context, c *client.Client, m api.Message, canAsk bool) (api.Message, error) {
	cwd, noFolder := folder(r.choices.Cwd)
	var conversation api.Context
	var err error
	switch {
	case r.resume && noFolder != nil:
		return m, noFolder
	case r.resume:
		conversation, err = latest(ctx, c, cwd, r.choices.Executor)
	case r.contextID != "":
		conversation, err = c.Context(ctx, r.contextID)
	}
	if err != nil {
		return m, err
	}
	e, err := c.Executor(ctx, cmp.Or(r.choices.Executor, conversation.Executor))
	if err != nil {
		return m, err
	}
	m.ContextID, m.Choices.Executor = conversation.ID, e.ID
	if !e.Capabilities.Remote {
		if m.Choices.Cwd = cwd; noFolder != nil {
			return m, noFolder
		}
	}
	if e.Capabilities.Env {
		m.Choices.Env = map[string]string{}
		for _, entry := range os.Environ() {
			if name, value, _ := strings.Cut(entry, "="); name != "" {
				m.Choices.Env[name] = value
			}
		}
	}
	if m.Choices.Approvals = catalog.Decline; canAsk && slices.Contains(e.Approvals, catalog.Ask) {
		m.Choices.Approvals = catalog.Ask
	}
	return m, nil
}

// folder returns a folder's absolute, link-free path. Empty means the working directory.
func folder(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", usagef("the current folder is gone: %w", err)
	}
	real, err := filepath.EvalSymlinks(abs)
	if info, notThere := os.Stat(real); errors.Join(err, notThere) != nil || !info.IsDir() {
		return "", usagef("%s is not a folder", abs)
	}
	return real, nil
}

// latest returns the conversation last used in a folder, leaving out those that agents delegated.
func latest(ctx context.Context, c *client.Client, cwd, executor string) (api.Context, error) {
	for q := (api.ContextQuery{Cwd: cwd, Executor: executor}); ; {
		page, err := c.Contexts(ctx, q)
		if err != nil {
			return api.Context{}, err
		}
		if i := slices.IndexFunc(page.Contexts, func(c api.Context) bool { return c.Parent == "" }); i >= 0 {
			return page.Contexts[i], nil
		}
		if q.Cursor = page.Next; q.Cursor == "" {
			return api.Context{}, usagef("%s has no conversation to continue; leave out --continue to start one", cwd)
		}
	}
}
