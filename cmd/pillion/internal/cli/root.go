// Package cli is pillion's command line.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/daemon"
	"github.com/pillion-dev/pillion/host/config"
)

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
	version string
	sources config.Sources
}

// Main runs a command line and returns its exit code.
func Main(version string, args []string) int {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		version = info.Main.Version
	}
	a := &app{cmp.Or(version, "dev"), config.Sources{Environ: os.Environ(), DefaultExecutor: "codex.app-server"}}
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
	case !ok:
		end = exit{exitFailed, err}
	}
	if end.err != nil {
		fmt.Fprintln(os.Stderr, "pillion:", end.err)
	}
	return end.code
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "pillion",
		Short:         "Pillion hosts coding agents behind one API, and runs them from your terminal.",
		Version:       a.version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.sources.File, "config", "", "the configuration `file` (default: pillion/config.* in your configuration folder)")
	flags.StringVar(&a.sources.Flags.StateDir, "state-dir", "", "the `folder` that holds the host's tasks and tokens")
	root.AddCommand(a.serve())
	return root
}

func (a *app) daemon() daemon.Daemon { return daemon.Daemon{Sources: a.sources, Version: a.version} }
