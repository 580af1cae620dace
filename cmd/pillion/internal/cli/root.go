// Package cli is pillion's command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/daemon"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/plugins/codex/manifest"
)

const codexPlugin = "codex.app-server"

// Exit codes. Zero is a turn that completed, or any other success.
const (
	exitFailed   = 1
	exitUsage    = 2 // the command line or the message was refused, so nothing ran
	exitDeclined = 3 // the turn completed, but without something that it asked for
	exitCanceled = 130
)

// An exit ends the program with a code, and with a message if it has an error.
type exit struct {
	code int
	err  error
}

func (e exit) Error() string { return fmt.Sprint(cmp.Or[any](e.err, e.code)) }

func usagef(format string, args ...any) error { return exit{exitUsage, fmt.Errorf(format, args...)} }

// app holds what all commands share.
type app struct {
	version  string
	sources  config.Sources
	out, err display.Output
	json     bool
}

// Main runs a command line and returns its exit code.
func Main(version string, args []string) int {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		version = info.Main.Version
	}
	a := &app{
		version: cmp.Or(version, "dev"),
		sources: config.Sources{Environ: os.Environ(), DefaultExecutor: codexPlugin},
		out:     display.To(os.Stdout),
		err:     display.To(os.Stderr),
	}
	root := a.root()
	root.SetArgs(args)
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateFlagGroups()
		parsed = err == nil
		return err
	}

	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	end, ok := errors.AsType[exit](err)
	switch {
	case !parsed:
		end = exit{exitUsage, fmt.Errorf("%w\nSee %s --help", err, cmd.CommandPath())}
	case refused(err):
		end = exit{exitUsage, err}
	case !ok:
		end = exit{exitFailed, err}
	}
	if end.err != nil {
		a.err.Say(display.Plain, "pillion: %v", end.err)
	}
	return end.code
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "pillion",
		Short:         "Pillion hosts coding agents behind one API, and runs them from your terminal.",
		Example:       `  pillion run "What does this project do?"`,
		Version:       a.version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.sources.File, "config", "", "the configuration `file` (default: pillion/config.* in your configuration folder)")
	flags.StringVar(&a.sources.Flags.StateDir, "state-dir", "", "the `folder` that holds the host's tasks and tokens")
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Work:", a.run(), a.open(), a.tasks(), a.models(), a.mcp())
	group("Host:", a.serve(), a.status(), a.token())
	group("Set up:", a.login(), a.doctor(), a.config(), a.plugin())
	root.AddCommand(a.showVersion())
	return root
}

func (a *app) daemon() daemon.Daemon { return daemon.Daemon{Sources: a.sources, Version: a.version} }

func refused(err error) bool {
	return slices.Contains([]api.Code{api.Invalid, api.UnsupportedContent, api.Unsupported, api.Forbidden, api.NotFound, api.TaskNotFound}, api.CodeOf(err))
}

// withHost makes a command's body from one that needs the host, which it starts if none is running.
func (a *app) withHost(body func(ctx context.Context, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := client.Connect(cmd.Context(), a.sources)
		if err != nil {
			return err
		}
		defer c.Close()
		return body(cmd.Context(), c, args)
	}
}

// withJSON gives a command the flag --json.
func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON, for programs")
	return cmd
}

// parent returns a command that only holds others, and refuses a word that is none of them.
func parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

func (a *app) showVersion() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform, tested := runtime.GOOS+"/"+runtime.GOARCH, manifest.Get().Version
			if a.json {
				return display.JSON(a.out, map[string]any{"version": a.version, "platform": platform, "protocol": executor.Protocol, "codex": tested})
			}
			a.out.Say(display.Plain, "pillion %s (%s, plugin protocol %d, tested with Codex %s)", a.version, platform, executor.Protocol, tested)
			return nil
		},
	})
}
