package host_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
)

// check runs a property on the same cases each time, unless -rapid.seed asks for others.
func check(t *testing.T, property func(*rapid.T)) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		must(t, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "40")))
	}
	rapid.Check(t, property)
}

// A reader follows a task from whenever it gets to subscribe.
type reader struct {
	task   api.Task
	states []api.State
	err    error
}

func (r *reader) follow(ctx context.Context, h *host.Host, id string) {
	_, r.err = h.Follow(ctx, id, func(e api.Event) {
		if r.task.Apply(e); e.Status != nil {
			r.states = append(r.states, e.Status.State)
		}
	})
}

// Whatever a plugin puts, appends and ends, readers that join at any moment and the store all come
// to hold the same items, and the whole text is what a plain model of the edits says.
func TestReadersAndTheStoreAgree(t *testing.T) {
	steps := make(chan func(*executor.Turn))
	a := newAgent("agent")
	a.scripts["steps"] = func(ctx context.Context, turn *executor.Turn) error {
		for step := <-steps; step != nil; step = <-steps {
			step(turn)
		}
		return ctx.Err()
	}
	h := start(t, host.Config{StateDir: t.TempDir()}, host.Options{}, a)
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.SampledFrom([]string{"a", "é\x00", "語🙂"}).Draw(t, "unit"), rapid.SampledFrom([]int{0, 1, 1, 3, 3, 9_000, 45_000}).Draw(t, "times"))
	})
	details := rapid.SampledFrom([]executor.Detail{executor.Answer{}, executor.Answer{}, executor.Reasoning{}, executor.Command{Command: "ls"}})

	check(t, func(r *rapid.T) {
		task := send(t, h, api.Text("steps"))
		var model []*executor.Item
		var readers []*reader
		var reading sync.WaitGroup
		for range rapid.IntRange(1, 16).Draw(r, "steps") {
			open := slices.DeleteFunc(slices.Clone(model), func(i *executor.Item) bool { return i.Status != "" })
			action, piece := rapid.IntRange(0, 7).Draw(r, "action"), text.Draw(r, "text")
			if action == 0 || len(open) == 0 {
				item := executor.Item{ID: strconv.Itoa(len(model)), Detail: details.Draw(r, "detail"), Text: piece}
				model = append(model, new(item))
				steps <- func(t *executor.Turn) { t.Put(item) }
				continue
			}
			switch item := rapid.SampledFrom(open).Draw(r, "item"); action {
			case 1, 2: // a retry that starts over, or an end that repeats the text
				if item.Text = strings.Repeat(item.Text, action-1) + piece; action == 2 {
					item.Status = executor.Completed
				}
				put := *item
				steps <- func(t *executor.Turn) { t.Put(put) }
			case 3:
				item.Status = executor.Failed
				steps <- func(t *executor.Turn) { t.End(item.ID, executor.Failed, nil) }
			case 4:
				late := new(reader)
				readers = append(readers, late)
				reading.Go(func() { late.follow(t.Context(), h, task.ID) })
			default:
				item.Text += piece
				steps <- func(t *executor.Turn) { t.Append(item.ID, piece) }
			}
		}
		steps <- nil
		reading.Wait()

		stored := until(t, h, task, ended)
		if len(stored.Items) != len(model) {
			r.Fatalf("stored %d items of %d", len(stored.Items), len(model))
		}
		for i, item := range stored.Items {
			text, err := h.Text(t.Context(), task.ID, item.ID)
			must(t, err)
			whole, err := io.ReadAll(text)
			cut := item.Kind != executor.KindAnswer && item.Size > api.InlineLimit && len(item.Text) > api.InlineLimit-4
			if want := model[i].Text; err != nil || string(whole) != want || item.Size != len(want) || item.Status == executor.Running ||
				!strings.HasPrefix(want, item.Text) || item.Text != want && !cut {
				r.Fatalf("item %d is %s with %d bytes inline and %d stored, of %d: %v", item.ID, item.Status, len(item.Text), len(whole), len(want), err)
			}
		}
		for _, late := range readers {
			if late.err != nil || !cmp.Equal(late.task.Items, stored.Items) || !cmp.Equal(late.task.Status, stored.Status) {
				r.Fatalf("a reader ended with %v and differs from the store: %.500s", late.err, cmp.Diff(stored.Items, late.task.Items))
			}
		}
	})
}

// However sends, repeats, replies, steers and cancels race, each message runs at most once and in
// arrival order, and each task moves only along the state machine, to one end.
func TestEveryTaskEndsOnce(t *testing.T) {
	moves := map[api.State][]api.State{
		api.Submitted:     {api.Working, api.Canceled},
		api.Working:       {api.InputRequired, api.Completed, api.Failed, api.Canceled},
		api.InputRequired: {api.Working, api.Canceled},
	}
	a := askingAgent()
	a.scripts["fail"] = func(context.Context, *executor.Turn) error { return executor.Errorf(executor.ModelError, "no") }
	h := start(t, only(config.Executor{Approvals: "ask"}), host.Options{}, a)
	round := 0

	check(t, func(r *rapid.T) {
		round++
		var sent []api.Task
		var readers []*reader
		var racing, reading sync.WaitGroup
		for i := range rapid.IntRange(1, 8).Draw(r, "messages") {
			m := in(fmt.Sprint(round, rapid.IntRange(0, 1).Draw(r, "context")), rapid.SampledFrom([]string{"hello", "hang", "fail", oneCommand, twoCommands}).Draw(r, "prompt"))
			m.ID = fmt.Sprint(round, "-", i)
			task, watcher := send(t, h, m), new(reader)
			sent, readers = append(sent, task), append(readers, watcher)
			reading.Go(func() { watcher.follow(t.Context(), h, task.ID) })
			for _, act := range rapid.SliceOfN(rapid.SampledFrom([]string{"again", "cancel", "yes", "no", "go on"}), 0, 4).Draw(r, "acts") {
				racing.Go(func() {
					switch act {
					case "again":
						if again, err := h.Send(t.Context(), m); err != nil || again.ID != task.ID {
							t.Errorf("sending again gave task %s for %s: %v", again.ID, task.ID, err)
						}
					case "cancel":
						_, _ = h.Cancel(t.Context(), task.ID)
					default:
						_, _ = h.Send(t.Context(), on(task, act)) // Refusals are part of the race.
					}
				})
			}
		}
		racing.Wait()
		for _, task := range sent {
			_, _ = h.Cancel(t.Context(), task.ID)
		}
		reading.Wait()

		turns, _, _ := a.seen()
		last := map[string]int{}
		for i, task := range sent {
			states := readers[i].states
			for j := 1; j < len(states); j++ {
				if !slices.Contains(moves[states[j-1]], states[j]) {
					r.Fatalf("a task went through %v", states)
				}
			}
			if stored := until(t, h, task, ended); readers[i].err != nil || stored.State != states[len(states)-1] {
				r.Fatalf("a task went through %v and is stored as %s: %v", states, stored.State, readers[i].err)
			}
			isIt := func(turn executor.Turn) bool { return turn.ID == task.ID }
			if at := slices.IndexFunc(turns, isIt); at >= 0 {
				if at < last[task.ContextID] || slices.ContainsFunc(turns[at+1:], isIt) {
					r.Fatalf("task %d ran out of order, or twice", i)
				}
				last[task.ContextID] = at
			}
		}
	})
}
