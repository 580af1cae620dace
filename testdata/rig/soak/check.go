package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// A promise is what a campaign checks.
type promise string

const (
	endsOnce    promise = "every task ends exactly once"
	truthful    promise = "every task ends truthfully"
	nothingLost promise = "nothing seen is lost"
	runsOnce    promise = "no message runs twice"
	actsOnce    promise = "no steer or approval acts twice, or unasked"
	separate    promise = "no text crosses contexts"
	remembers   promise = "a conversation keeps its history"
	sound       promise = "the database is sound"
	noLeak      promise = "usage returns to its baseline"
)

var promises = []promise{endsOnce, truthful, nothingLost, runsOnce, actsOnce, separate, remembers, sound, noLeak}

// A judge finds the breaches of each promise in a record.
type judge struct {
	*record
	tasks    map[string]api.Task // by the id of the first message
	breaches map[promise][]string
}

func (r *record) check() map[promise][]string {
	j := judge{r, map[string]api.Task{}, map[promise][]string{}}
	j.checkStore()
	j.checkSightings()
	for _, t := range r.turns {
		j.checkOutcome(t)
	}
	j.checkModel()
	j.checkCommands()
	for _, excess := range r.final.beyond(r.baseline) {
		j.breach(noLeak, "%s", excess)
	}
	return j.breaches
}

func (j judge) breach(p promise, format string, args ...any) {
	j.breaches[p] = append(j.breaches[p], fmt.Sprintf(format, args...))
}

func (j judge) task(m mark) api.Task { return j.tasks[m.String()] }

func (j judge) checkStore() {
	contexts, messages := map[string]bool{}, map[string]bool{}
	for _, task := range j.stored {
		contexts[task.ContextID] = true
		if len(task.History) == 0 {
			j.breach(nothingLost, "task %s has no message", task.ID)
			continue
		}
		j.tasks[task.History[0].ID] = task
		for _, m := range task.History {
			if messages[m.ID] {
				j.breach(runsOnce, "message %s is stored twice", m.ID)
			}
			messages[m.ID] = true
		}
		running := slices.ContainsFunc(task.Items, func(i api.Item) bool { return i.Status == executor.Running })
		if !task.State.Final() || running || j.endings[task.ID] > 1 {
			j.breach(endsOnce, "task %s is %s; it ended %d times; an item still runs: %v", task.ID, task.State, j.endings[task.ID], running)
		}
		whole, _ := json.Marshal(task)
		for _, m := range marksIn(markPattern, string(whole)) {
			if m.context() != task.ContextID {
				j.breach(separate, "task %s of %s holds %v", task.ID, task.ContextID, m)
			}
		}
	}
	n := len(j.turns)
	if want := (database{"ok", n, n, len(contexts), 0}); j.database != want || len(j.stored) != n {
		j.breach(sound, "it lists %d tasks and has %+v, want %+v", len(j.stored), j.database, want)
	}
}

func (j judge) checkSightings() {
	ends := map[mark]time.Time{}
	for _, s := range j.sightings {
		task := j.task(s.turn)
		switch end, ended := ends[s.turn]; {
		case task.ID == "":
			j.breach(nothingLost, "%v: task %s is not stored", s.turn, s.task)
			continue
		case s.task != task.ID:
			j.breach(runsOnce, "%v became the tasks %s and %s", s.turn, s.task, task.ID)
			continue
		case s.context != s.turn.context():
			j.breach(separate, "%v was seen in %s", s.turn, s.context)
		case s.afterEnd, s.state.Final() && s.state != task.State:
			j.breach(endsOnce, "%v was seen as %s and is stored as %s; its stream went past the end: %v", s.turn, s.state, task.State, s.afterEnd)
		case ended && !s.state.Final() && s.asked.After(end):
			j.breach(endsOnce, "%v was %s after its end", s.turn, s.state)
		case !ended && s.state.Final():
			ends[s.turn] = s.at
		}
		if !holds(task, s) {
			j.breach(nothingLost, "%v: a client had %v and %v when it was %s; the store has %v and %v", s.turn, s.items, s.history, s.state, itemsOf(task), historyOf(task))
		}
	}
}

// holds reports whether a stored task has all that was seen of it and, if its end was seen, no more output.
func holds(task api.Task, s sighting) bool {
	items, history := itemsOf(task), historyOf(task)
	if len(s.items) > len(items) || len(s.history) > len(history) || !slices.Equal(s.history, history[:len(s.history)]) {
		return false
	}
	if s.state.Final() {
		return slices.Equal(s.items, items)
	}
	return slices.EqualFunc(s.items, items[:len(s.items)], func(seen, stored item) bool {
		return seen.kind == stored.kind && strings.HasPrefix(stored.text, seen.text)
	})
}

func itemsOf(task api.Task) (items []item) {
	for _, i := range task.Items {
		if i.Kind != executor.KindAnswer {
			i.Text = ""
		}
		items = append(items, item{i.Kind, i.Text})
	}
	return items
}

func historyOf(task api.Task) (ids []string) {
	for _, m := range task.History {
		ids = append(ids, m.ID)
	}
	return ids
}

func (j judge) checkOutcome(t *turn) {
	switch task := j.task(t.mark); task.State {
	case api.Completed:
		if t.steer != nil && !t.steer.refused {
			return // A steer cuts the answer short.
		}
		if items := itemsOf(task); t.doomed || len(items) == 0 || items[0].text != t.answer {
			j.breach(truthful, "%v completed with %v, want %q; the model failed it: %v", t.mark, items, t.answer, t.doomed)
		}
	case api.Canceled:
		if !t.canceled {
			j.breach(truthful, "%v was cancelled unasked", t.mark)
		}
	case api.Failed:
		if e := task.Turn.Error; e == nil || !j.excused(t, task) {
			j.breach(truthful, "%v (task %s) failed with no fault to blame: %+v", t.mark, task.ID, e)
		}
	}
}

// silence is how a task fails when a process has missed its deadline, as it can on a busy machine.
var silence = regexp.MustCompile(`froze|not answer|no answer|did not stop`)

// excused reports whether the script or a fault explains a task's failure.
func (j judge) excused(t *turn, task api.Task) bool {
	if task.Turn.Error.Code == executor.ModelError {
		return t.doomed
	}
	if !slices.Contains([]executor.Code{executor.OutcomeUnknown, executor.NotStarted, executor.Unavailable}, task.Turn.Error.Code) {
		return false
	}
	return j.metFault(task) || silence.MatchString(task.Turn.Error.Message)
}

func (r *record) metFault(task api.Task) bool {
	return slices.ContainsFunc(r.faults, func(f fault) bool {
		const noticing = time.Second
		return !f.harmless && task.UpdatedAt.After(f.from) && task.CreatedAt.Before(f.to.Add(noticing))
	})
}
