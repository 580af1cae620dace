package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/sandbox"
)

// checkedConfig is what config check reports. It holds no secret.
type checkedConfig struct {
	File            string            `json:"file"`
	Listen          string            `json:"listen"`
	StateDir        string            `json:"stateDir"`
	Workspaces      []string          `json:"workspaces"`
	DefaultExecutor string            `json:"defaultExecutor"`
	Executors       []checkedExecutor `json:"executors"`
}

type checkedExecutor struct {
	ID         string       `json:"id"`
	Plugin     string       `json:"plugin"`
	Model      string       `json:"model,omitempty"`
	Sandbox    sandbox.Mode `json:"sandbox"`
	MaxSandbox sandbox.Mode `json:"maxSandbox"`
	Approvals  string       `json:"approvals"`
}

func (a *app) config() *cobra.Command {
	return parent("config", "Check the configuration", a.withJSON(&cobra.Command{
		Use:   "check [FILE]",
		Short: "Load the configuration as serve would, and report every mistake",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				a.sources.File = args[0]
			}
			cfg, err := config.Load(a.sources)
			if err == nil {
				err = a.checkPlugins(cmd.Context(), cfg)
			}
			if err != nil {
				return err
			}
			return a.showConfig(cfg)
		},
	}))
}

func (a *app) checkPlugins(ctx context.Context, cfg config.Config) error {
	return host.Check(ctx, cfg, a.daemon().Options(nil))
}

func (a *app) showConfig(cfg config.Config) error {
	file, _, _ := a.sources.Locate() // Load has reported any error
	checked := checkedConfig{file, cfg.Listen, cfg.StateDir, append([]string{}, cfg.Workspaces...), cfg.DefaultExecutor, []checkedExecutor{}}
	var rows [][]string
	for _, id := range slices.Sorted(maps.Keys(cfg.Executors)) {
		e := cfg.Executors[id]
		checked.Executors = append(checked.Executors, checkedExecutor{id, e.Plugin, e.Model, e.Sandbox, e.MaxSandbox, e.Approvals})
		rows = append(rows, []string{id, e.Plugin, string(e.Sandbox), string(e.MaxSandbox), e.Approvals})
	}
	if a.json {
		return display.JSON(a.out, checked)
	}
	a.out.Say(display.Green, "The configuration is valid.\n")
	a.out.Table("", [][]string{
		{"file", cmp.Or(file, "none, so the defaults apply")},
		{"listen", cfg.Listen},
		{"state_dir", cfg.StateDir},
		{"workspaces", cmp.Or(strings.Join(cfg.Workspaces, ", "), "none")},
		{"default_executor", cmp.Or(cfg.DefaultExecutor, "none")},
	})
	a.out.Say(display.Plain, "")
	a.out.Table("EXECUTOR PLUGIN SANDBOX MAX_SANDBOX APPROVALS", rows)
	return nil
}
