package main

import (
	"slices"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// The marks of soundRecord.
var (
	plain, steered, nudge = mark{1, 1}, mark{1, 2}, mark{1, 3}
	yes, no, asking       = mark{1, 4}, mark{1, 5}, mark{1, 6}
	cutShort              = mark{2, 1}
)

// soundRecord has three turns that complete in one conversation, and one that a fault ends in another.
func soundRecord() *record {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	r := &record{
		turns: []*turn{
			{mark: plain},
			{mark: steered, steer: &steer{mark: nudge, accepted: true}},
			{mark: asking, commands: []*command{{yes, true}, {no, false}}},
			{mark: cutShort},
		},
		faults: []fault{{from: at(31), to: at(32)}},
		requests: []request{
			{users: []mark{plain}},
			{users: []mark{plain, steered}, answers: []mark{plain}},
			{users: []mark{plain, steered, nudge}, answers: []mark{plain}},
			{users: []mark{plain, steered, nudge, asking}, answers: []mark{plain}},
			{users: []mark{plain, steered, nudge, asking}, answers: []mark{plain}, round: 1},
			{users: []mark{cutShort}},
		},
		ran:      []mark{yes},
		endings:  map[string]int{},
		database: database{integrity: "ok", tasks: 4, counted: 4, contexts: 2},
		baseline: usage{processes: 4, goroutines: 30, "host: descriptors": 20, heapGoal: 6},
		final:    usage{processes: 4, goroutines: 30, "host: descriptors": 20, heapGoal: 8},
	}
	for i, t := range r.turns {
		t.answer = t.mark.String() + "_000000 "
		begun, ended := at(int64(10*i)), at(int64(10*i+5))
		task := api.Task{
			ID: "task of " + t.mark.String(), ContextID: t.mark.context(), CreatedAt: begun, Status: api.Status{State: api.Completed, UpdatedAt: ended},
			Items:   []api.Item{{ID: 1, Kind: executor.KindAnswer, Status: executor.Completed, Text: t.answer}},
			History: []api.Message{{ID: t.mark.String()}},
		}
		if t.steer != nil {
			task.History = append(task.History, api.Message{ID: nudge.String()})
		}
		if t.mark == cutShort {
			task.State, task.Turn.Error = api.Failed, executor.Errorf(executor.OutcomeUnknown, "the plugin ended")
		}
		early := sighting{turn: t.mark, asked: begun, at: begun, task: task.ID, context: task.ContextID, state: api.Working, items: []item{{executor.KindAnswer, "soak"}}}
		late := early
		late.at, late.state, late.items, late.history = ended, task.State, itemsOf(task), historyOf(task)
		r.stored, r.sightings, r.endings[task.ID] = append(r.stored, task), append(r.sightings, early, late), 1
	}
	return r
}

func TestEachCheckCanFail(t *testing.T) {
	if breaches := soundRecord().check(); len(breaches) > 0 {
		t.Fatalf("the sound record has breaches: %q", breaches)
	}
	for want, doctors := range map[promise]map[string]func(r *record){
		endsOnce: {
			"a task never ends":         func(r *record) { r.stored[3].State, r.sightings = api.Working, r.sightings[:7] },
			"an item never ends":        func(r *record) { r.stored[3].Items[0].Status = executor.Running },
			"the host ends it twice":    func(r *record) { r.endings[r.stored[0].ID]++ },
			"a client saw another end":  func(r *record) { r.sightings[7].state = api.Completed },
			"a stream outlasts the end": func(r *record) { r.sightings[1].afterEnd = true },
			"it works after its end": func(r *record) {
				r.sightings = append(r.sightings, r.sightings[0])
				r.sightings[8].asked = time.Unix(6, 0)
			},
		},
		truthful: {
			"a wrong answer":               func(r *record) { r.turns[0].answer += "more" },
			"a model's failure is hidden":  func(r *record) { r.turns[0].doomed = true },
			"a cancel that nobody sent":    func(r *record) { r.stored[3].State, r.sightings[7].state = api.Canceled, api.Canceled },
			"a failure without a fault":    func(r *record) { r.faults = nil },
			"a failure from a reload":      func(r *record) { r.faults[0].harmless = true },
			"a failure of the wrong kind":  func(r *record) { r.stored[3].Turn.Error.Code = executor.ContextLost },
			"not_started, though it did":   func(r *record) { r.stored[3].Turn.Error.Code = executor.NotStarted },
			"completed, without the model": func(r *record) { r.requests = r.requests[:3] },
		},
		nothingLost: {
			"text":                func(r *record) { r.sightings[6].items[0].text = r.turns[3].answer + "more" },
			"an item":             func(r *record) { r.sightings[6].items = make([]item, 2) },
			"text before the end": func(r *record) { r.sightings[1].items = r.sightings[0].items },
			"a message":           func(r *record) { r.sightings[0].history = []string{plain.String(), "another"} },
			"a task":              func(r *record) { r.sightings[0].turn = mark{9, 9} },
			"a stored steer":      func(r *record) { r.stored[1].History, r.sightings[3].history = r.stored[1].History[:1], nil },
			"an approval":         func(r *record) { r.ran = nil },
		},
		runsOnce: {
			"a second request":     func(r *record) { r.requests = append(r.requests, r.requests[0]) },
			"twice in the history": func(r *record) { r.requests[5].users = []mark{cutShort, cutShort} },
			"a second task":        func(r *record) { r.sightings[0].task = "another" },
			"stored twice":         func(r *record) { r.stored[1].History = append(r.stored[1].History, r.stored[1].History[1]) },
		},
		actsOnce: {
			"a steer twice":      func(r *record) { r.requests[3].users = []mark{plain, steered, nudge, nudge, asking} },
			"a refused steer":    func(r *record) { *r.turns[1].steer = steer{mark: nudge, refused: true} },
			"a command twice":    func(r *record) { r.ran = append(r.ran, yes) },
			"a declined command": func(r *record) { r.ran = append(r.ran, no) },
		},
		separate: {
			"in a request": func(r *record) { r.requests[0].all = []mark{plain, cutShort} },
			"in a task":    func(r *record) { r.stored[0].History[0].Parts = []api.Part{{Text: cutShort.String()}} },
			"in a stream":  func(r *record) { r.sightings[0].context = cutShort.context() },
		},
		remembers: {
			"a prompt is gone":  func(r *record) { r.requests[1].users = []mark{steered} },
			"an answer is gone": func(r *record) { r.requests[1].answers = nil },
			"a steer is gone":   func(r *record) { r.requests[3].users = []mark{plain, steered, asking} },
			"out of order":      func(r *record) { slices.Reverse(r.requests[3].users[:2]) },
		},
		sound: {
			"corrupt":         func(r *record) { r.database.integrity = "row 3 missing from index" },
			"a wrong count":   func(r *record) { r.database.counted-- },
			"an orphaned row": func(r *record) { r.database.orphaned++ },
			"a task too many": func(r *record) { r.database.tasks++ },
		},
		noLeak: {
			"a process":                 func(r *record) { r.final[processes]++ },
			"a goroutine":               func(r *record) { r.final[goroutines]++ },
			"a descriptor":              func(r *record) { r.final["host: descriptors"]++ },
			"a connection to the store": func(r *record) { r.final[storeFiles] = 13 },
			"memory":                    func(r *record) { r.final[heapGoal] *= 2 },
		},
	} {
		for name, doctor := range doctors {
			r := soundRecord()
			doctor(r)
			if breaches := r.check(); len(breaches) != 1 || len(breaches[want]) == 0 {
				t.Errorf("%s: got %q, want only a breach of %q", name, breaches, want)
			}
		}
	}
}
