package main

import (
	"slices"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// checkModel judges by what Codex asked of the model, whatever the host says of itself.
func (j judge) checkModel() {
	turns, steers := map[int][]*turn{}, map[mark]bool{}
	for _, t := range j.turns {
		turns[t.mark.conversation] = append(turns[t.mark.conversation], t)
		if t.steer != nil {
			steers[t.steer.mark] = true
		}
	}
	twice := func(m mark) promise { return map[bool]promise{false: runsOnce, true: actsOnce}[steers[m]] }

	type call struct {
		prompt mark
		round  int
	}
	made, reached := map[call]bool{}, map[mark]bool{}
	for _, r := range j.requests {
		if len(r.users) == 0 {
			j.breach(remembers, "the model got a request without any message")
			continue
		}
		prompt := r.users[len(r.users)-1]
		if made[call{prompt, r.round}] {
			j.breach(twice(prompt), "the model was asked twice for %v", prompt)
		}
		made[call{prompt, r.round}] = true
		for i, m := range r.users {
			if reached[m] = true; slices.Contains(r.users[:i], m) {
				j.breach(twice(m), "the model saw %v twice: %v", m, r.users)
			}
		}
		if slices.ContainsFunc(r.all, func(m mark) bool { return m.conversation != prompt.conversation }) {
			j.breach(separate, "the request for %v holds %v", prompt, r.all)
		}
		j.checkHistory(r, prompt, turns[prompt.conversation])
	}
	for _, t := range j.turns {
		j.checkReach(t, reached)
	}
}

// checkHistory wants each turn that completed earlier in a request, with its steer or its answer.
func (j judge) checkHistory(r request, prompt mark, conversation []*turn) {
	if !slices.IsSortedFunc(r.users, func(a, b mark) int { return a.n - b.n }) {
		j.breach(remembers, "the model saw the messages out of order: %v", r.users)
	}
	for _, t := range conversation {
		switch {
		case t.mark.n >= prompt.n || j.task(t.mark).State != api.Completed:
		case !slices.Contains(r.users, t.mark):
			j.breach(remembers, "for %v the model saw %v, without %v", prompt, r.users, t.mark)
		case t.steer != nil && t.steer.accepted && !slices.Contains(r.users, t.steer.mark):
			j.breach(remembers, "for %v the model saw %v, without the steer %v", prompt, r.users, t.steer.mark)
		case t.steer == nil && !slices.Contains(r.answers, t.mark):
			j.breach(remembers, "for %v the model saw no answer to %v", prompt, t.mark)
		}
	}
}

// checkReach compares what the client was told of a turn's messages with what reached the model.
func (j judge) checkReach(t *turn, reached map[mark]bool) {
	task := j.task(t.mark)
	completed := task.State == api.Completed
	switch {
	case completed && !reached[t.mark]:
		j.breach(truthful, "%v completed, and never reached the model", t.mark)
	case task.Turn.Error != nil && task.Turn.Error.Code == executor.NotStarted && reached[t.mark]:
		j.breach(truthful, "%v reached the model, yet failed with %v", t.mark, task.Turn.Error)
	}
	switch s := t.steer; {
	case s == nil:
	case s.refused && reached[s.mark]:
		j.breach(actsOnce, "the steer %v was refused, yet reached the model", s.mark)
	case s.accepted && completed && !reached[s.mark]:
		j.breach(nothingLost, "the steer %v was accepted, and its turn completed without it", s.mark)
	case s.accepted && !slices.Contains(historyOf(task), s.mark.String()):
		j.breach(nothingLost, "the steer %v was accepted, and is not stored", s.mark)
	}
}

// checkCommands judges by the lines that commands left in a file.
func (j judge) checkCommands() {
	runs := map[mark]int{}
	for _, m := range j.ran {
		runs[m]++
	}
	for _, t := range j.turns {
		for _, c := range t.commands {
			if n := runs[c.mark]; n > 1 || n == 1 && !c.approved {
				j.breach(actsOnce, "the command %v ran %d times; approved: %v", c.mark, n, c.approved)
			} else if n == 0 && c.approved && j.task(t.mark).State == api.Completed {
				j.breach(nothingLost, "the command %v was approved, and its turn completed without it", c.mark)
			}
		}
	}
}
