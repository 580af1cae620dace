package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
)

func (a *app) models() *cobra.Command {
	var only string
	var hidden bool
	cmd := a.withJSON(&cobra.Command{Use: "models", Short: "List each executor's models and efforts", Args: cobra.NoArgs})
	cmd.Flags().StringVarP(&only, "executor", "e", "", "only those of the executor with this `id`")
	cmd.Flags().BoolVar(&hidden, "all", false, "list hidden models too")
	a.completeFlag(cmd, "executor", executorIDs)
	cmd.RunE = a.withHost(func(ctx context.Context, c *client.Client, _ []string) error {
		all, err := c.Executors(ctx)
		if err != nil {
			return err
		}
		if only != "" {
			e, err := all.Executor(only)
			if err != nil {
				return exit{exitUsage, err}
			}
			all.Executors = []catalog.Executor{e}
		}
		if a.json {
			return display.JSON(a.out, all)
		}
		var rows [][]string
		for _, e := range all.Executors {
			for _, m := range e.Models {
				if !m.Hidden || hidden || m.ID == e.DefaultModel {
					rows = append(rows, modelRow(e, m))
				}
			}
		}
		if len(rows) > 0 {
			a.out.Table("EXECUTOR MODEL EFFORTS INPUT", rows)
			a.err.Say(display.Dim, "* is the default.")
		}
		for _, e := range all.Executors {
			switch {
			case e.Readiness != catalog.Ready || e.Stale:
				a.err.Say(display.Yellow, "%s", trouble(e.ID, e.Reason, e.Remedy))
			case len(e.Models) == 0:
				a.err.Say(display.Dim, "%s has no models to pick from.", e.ID)
			}
		}
		return nil
	})
	return cmd
}

func modelRow(e catalog.Executor, m catalog.Model) []string {
	star := func(id, preset string) string {
		if id == preset {
			return id + "*"
		}
		return id
	}
	picked, _ := e.Resolve(catalog.Request{Model: catalog.Pick(m.ID)}, catalog.Selection{}) // without it nothing gets a star
	var efforts, inputs []string
	for _, effort := range m.Efforts {
		efforts = append(efforts, star(effort.ID, picked.Effort))
	}
	for _, mode := range m.InputModes {
		kind, _, _ := strings.Cut(mode, "/")
		inputs = append(inputs, kind)
	}
	return []string{e.ID, star(m.ID, e.DefaultModel), strings.Join(efforts, " "), strings.Join(slices.Compact(inputs), ", ")}
}

// trouble says why an executor is not ready, and what to do.
func trouble(id, reason, remedy string) string {
	return strings.TrimSuffix(id+": "+reason+"; "+remedy, "; ")
}
