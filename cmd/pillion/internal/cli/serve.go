package cli

import "github.com/spf13/cobra"

func (a *app) serve() *cobra.Command {
	var exitWithStdin, shared bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the host",
		Long: `Run the host. Once it listens it prints one line, {"url": …}, on standard output. Logs go to
standard error. It follows changes to its configuration.

Ctrl-C or SIGTERM lets running turns go on for drain_timeout; a second one stops them at once.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d := a.daemon()
			d.ExitWithStdin, d.Shared = exitWithStdin, shared
			return d.Serve(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&a.sources.Flags.Listen, "listen", "", "the `address`: HOST:PORT or unix:PATH (default 127.0.0.1:7420)")
	flags.StringArrayVar(&a.sources.Flags.Workspaces, "workspace", nil, "a `folder` that turns may work in; repeat it for more (default: the current one)")
	flags.StringVar(&a.sources.Flags.LogLevel, "log-level", "", "the `level`: trace, debug, info, warn, error or off (default info)")
	flags.BoolVar(&exitWithStdin, "exit-with-stdin", false, "stop when standard input ends, as it does when the parent dies")
	flags.BoolVar(&shared, "shared", false, "stop when no longer used")
	flags.StringVar(&a.sources.Dir, "started-in", "", "the `folder` where relative paths in variables start")
	flags.Lookup("shared").Hidden, flags.Lookup("started-in").Hidden = true, true
	return cmd
}
