package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/mcp"
	"github.com/pillion-dev/pillion/sandbox"
)

func (a *app) mcp() *cobra.Command {
	var rights mcp.Rights
	var cwd, widest string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Let an MCP client supervise the agents",
		Long: `Serve MCP on standard input and output, so that a model can start, watch, steer, answer and stop
turns. It reaches only this folder, and has only the rights that the flags give it.`,
		Example: "  claude mcp add pillion -- pillion mcp --max-sandbox workspace-write",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if rights.MaxSandbox, err = sandbox.ParseMode(widest); err != nil {
				return usagef("--max-sandbox: %w", err)
			}
			if rights.Folder, err = folder(cwd); err != nil {
				return err
			}
			home, _ := os.UserHomeDir()
			home, _ = filepath.EvalSymlinks(home)
			if dir := rights.Folder; filepath.Dir(dir) == dir || sandbox.Contains(dir, home) {
				return usagef("%s is too much to give a model; start pillion mcp in a project's folder, or name one with --cwd", dir)
			}
			return mcp.Serve(cmd.Context(), a.version, a.sources, rights)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&cwd, "cwd", "C", "", "the only `folder` that the model can reach (default: this one)")
	flags.StringVar(&widest, "max-sandbox", string(sandbox.ReadOnly), "the widest `mode` that it may pick: read-only, workspace-write or danger-full-access")
	flags.BoolVar(&rights.Approve, "approve", false, "let it answer requests; what it approves may run outside the sandbox")
	flags.BoolVar(&rights.Remote, "remote", false, "let it use executors that work on other machines")
	return cmd
}
