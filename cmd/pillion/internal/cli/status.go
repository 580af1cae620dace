package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
	"github.com/pillion-dev/pillion/host/api"
)

func (a *app) status() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "status",
		Short: "Show what the running host is doing",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := client.Find(cmd.Context(), a.sources)
			if errors.Is(err, client.ErrNoHost) {
				return fmt.Errorf("%w; pillion serve starts one, and so does pillion run while it needs it", err)
			} else if err != nil {
				return err
			}
			defer c.Close()
			status, err := c.Status(cmd.Context())
			if err != nil {
				return err
			}
			if a.json {
				return display.JSON(a.out, struct {
					URL    string `json:"url"`
					Shared bool   `json:"shared"`
					api.HostStatus
				}{c.URL, c.Shared, status})
			}
			a.showStatus(c, status)
			return nil
		},
	})
}

func (a *app) showStatus(c *client.Client, status api.HostStatus) {
	kind, draining := "Host", ""
	if c.Shared {
		kind = "Shared host"
	}
	if status.Draining {
		draining = ", stopping"
	}
	a.out.Say(display.Plain, "%s at %s (process %d, up %s%s)\n", kind, c.URL, status.PID, span(time.Since(status.StartedAt)), draining)
	var rows [][]string
	for _, e := range status.Executors {
		var memory uint64
		for _, p := range e.Processes {
			memory += p.MemoryBytes
		}
		rows = append(rows, []string{
			e.ID, string(e.Readiness), fmt.Sprint(e.Tasks[api.Working]), fmt.Sprint(e.Tasks[api.InputRequired]), fmt.Sprint(e.Tasks[api.Submitted]),
			fmt.Sprint(len(e.Processes)), fmt.Sprint(memory>>20, " MiB"), fmt.Sprint(e.Restarts),
		})
	}
	a.out.Table("EXECUTOR READINESS WORKING ASKING QUEUED PROCESSES MEMORY RESTARTS", rows)
	for _, e := range status.Executors {
		if e.Readiness != catalog.Ready && e.Reason != "" {
			a.out.Say(display.Yellow, "\n%s", trouble(e.ID, e.Reason, e.Remedy))
		}
	}
	if status.ConfigError != "" {
		a.out.Say(display.Yellow, "\nThe last change to the configuration was not taken:\n%s", status.ConfigError)
	}
}
