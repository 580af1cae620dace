package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
	"github.com/pillion-dev/pillion/host/api"
)

func (a *app) tasks() *cobra.Command {
	oneTask := func(use, short string, body func(context.Context, *client.Client, string) error) *cobra.Command {
		return a.withJSON(&cobra.Command{
			Use: use + " TASK", Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeTasks,
			RunE: a.withHost(func(ctx context.Context, c *client.Client, args []string) error { return body(ctx, c, args[0]) }),
		})
	}
	list := a.listTasks("list", "List tasks, the last updated first")
	// By itself, pillion tasks lists them.
	cmd := a.listTasks("tasks", "List, show, follow and cancel tasks")
	cmd.AddCommand(list,
		oneTask("show", "Show a task as it stands", a.showTask),
		oneTask("follow", "Show a task until it ends; Ctrl-C leaves it running", a.followTask),
		oneTask("cancel", "Cancel a task, and wait until it has stopped", a.cancelTask))
	return cmd
}

func (a *app) listTasks(use, short string) *cobra.Command {
	var q api.TaskQuery
	var limit int
	cmd := a.withJSON(&cobra.Command{Use: use, Short: short, Args: cobra.NoArgs})
	cmd.Flags().StringVar(&q.ContextID, "context", "", "only those of the conversation with this `id`")
	cmd.Flags().StringVar((*string)(&q.State), "state", "", "only those in this `state`, such as working or failed")
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "list at most this `many`")
	cmd.RunE = a.withHost(func(ctx context.Context, c *client.Client, _ []string) error {
		if limit < 1 {
			return usagef("--limit must be at least 1")
		}
		all := api.TaskPage{Tasks: []api.Task{}}
		for q.History = true; len(all.Tasks) < limit; {
			q.Limit = min(limit-len(all.Tasks), api.MaxPage)
			page, err := c.Tasks(ctx, q)
			if err != nil {
				return err
			}
			all.Tasks, all.Total = append(all.Tasks, page.Tasks...), page.Total
			if q.Cursor = page.Next; q.Cursor == "" {
				break
			}
		}
		if a.json {
			return display.JSON(a.out, all)
		}
		var rows [][]string
		for _, t := range all.Tasks {
			rows = append(rows, []string{t.ID, string(t.State), ago(t.UpdatedAt), t.Turn.Executor, display.Line(prompt(t), 60)})
		}
		if len(rows) == 0 {
			a.err.Say(display.Plain, "No tasks.")
			return nil
		}
		a.out.Clipping().Table("TASK STATE UPDATED EXECUTOR PROMPT", rows)
		if more := all.Total - len(rows); more > 0 {
			a.err.Say(display.Dim, "%d more; raise --limit to see them.", more)
		}
		return nil
	})
	return cmd
}

// prompt returns what started a task.
func prompt(t api.Task) string {
	if len(t.History) == 0 {
		return t.Turn.Operation
	}
	var texts []string
	for _, p := range t.History[0].Parts {
		texts = append(texts, cmp.Or(p.Text, "["+cmp.Or(p.Name, p.MediaType, "data")+"]"))
	}
	return strings.Join(texts, "\n")
}

func ago(t time.Time) string { return span(time.Since(t)) + " ago" }

func span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(0, d/time.Second))
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

func (a *app) showTask(ctx context.Context, c *client.Client, id string) error {
	t, err := c.Task(ctx, id)
	if err != nil {
		return err
	}
	if a.json {
		return display.JSON(a.out, taskJSON{t, t.Answer()})
	}
	rows := [][]string{{"Task", t.ID}, {"Context", t.ContextID}, {"State", string(t.State) + ", " + ago(t.UpdatedAt)}}
	if t.Turn.Cwd != "" {
		rows = append(rows, []string{"Folder", t.Turn.Cwd})
	}
	if t.Turn.Error != nil {
		rows = append(rows, []string{"Error", fmt.Sprintf("%v (%s)", t.Turn.Error, t.Turn.Error.Code)})
	}
	a.out.Table("", rows)
	a.out.Say(display.Bold, "\n%s\n", prompt(t))
	// Told that it has a terminal, the view also writes an answer that is not finished.
	out := a.out
	out.Terminal = true
	view := display.Turn{Answer: out, Activity: out}
	err = view.Show(t)
	if view.EndLine(); t.Request != nil {
		a.out.Say(display.Yellow, "%sAnswer it with: pillion tasks follow %s", display.Exact(api.Describe(*t.Request)), t.ID)
	}
	return err
}

func (a *app) followTask(ctx context.Context, c *client.Client, id string) error {
	f := a.newFollower(ctx)
	defer f.close()
	f.local = true
	return f.follow(c, func(ctx context.Context) (*client.Stream, error) { return c.Subscribe(ctx, id) })
}

func (a *app) cancelTask(ctx context.Context, c *client.Client, id string) error {
	t, err := c.Cancel(ctx, id)
	if err != nil {
		return err
	}
	if a.json {
		return a.showTask(ctx, c, id)
	}
	a.out.Say(display.Plain, "Task %s is %s.", t.ID, t.State)
	return nil
}
