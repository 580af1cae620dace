package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/sandbox"
)

// fromHost completes a word from the host, if one is running. A key press starts none.
func (a *app) fromHost(cmd *cobra.Command, words func(context.Context, *client.Client) []string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	c, err := client.Find(ctx, a.sources)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer c.Close()
	return words(ctx, c), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeFlag(cmd *cobra.Command, flag string, words func(catalog.Catalog) []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return a.fromHost(cmd, func(ctx context.Context, c *client.Client) (lines []string) {
			all, _ := c.Catalog(ctx)
			for _, word := range words(all) {
				lines = append(lines, display.Line(word, 200))
			}
			return lines
		})
	}))
}

func (a *app) completeTasks(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.fromHost(cmd, func(ctx context.Context, c *client.Client) (ids []string) {
		page, _ := c.Tasks(ctx, api.TaskQuery{Limit: 20, History: true})
		for _, t := range page.Tasks {
			ids = append(ids, cobra.CompletionWithDesc(t.ID, display.Line(prompt(t), 40)))
		}
		return ids
	})
}

func executorIDs(all catalog.Catalog) (ids []string) {
	for _, e := range all.Executors {
		ids = append(ids, e.ID)
	}
	return ids
}

func (r *runner) complete(cmd *cobra.Command) {
	r.completeFlag(cmd, "executor", executorIDs)
	r.completeFlag(cmd, "model", func(all catalog.Catalog) (ids []string) {
		e, _ := all.Executor(r.choices.Executor)
		for _, m := range e.Models {
			if !m.Hidden {
				ids = append(ids, m.ID)
			}
		}
		return ids
	})
	r.completeFlag(cmd, "effort", func(all catalog.Catalog) (ids []string) {
		e, _ := all.Executor(r.choices.Executor)
		m, _ := e.Model(cmp.Or(r.choices.Model.Value, e.DefaultModel))
		for _, effort := range m.Efforts {
			ids = append(ids, effort.ID)
		}
		return ids
	})
	var modes []string
	for _, mode := range sandbox.Modes() {
		modes = append(modes, string(mode))
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("sandbox", cobra.FixedCompletions(modes, cobra.ShellCompDirectiveNoFileComp)))
	cobra.CheckErr(cmd.MarkFlagDirname("cwd"))
}
