package codex

import (
	"context"
	"slices"
	"time"
)

// exitPatience bounds the wait for Codex to report that a stopped command has ended. It kills one
// that ignores SIGTERM after two seconds, and reports nothing of a review's.
const exitPatience = 2500 * time.Millisecond

// settleCommands stops what the turn left running, which Codex does not, or else keeps it for the
// conversation.
func (r *run) settleCommands(completed bool) error {
	s, th := r.server, r.thread
	// A turn that was cut short may have started a command that it never announced.
	if completed && !r.items.ranCommand {
		return nil
	}
	// An approved command may be outside the sandbox, and that grant ends with the turn.
	if completed && s.KeepCommands && !r.granted.Load() {
		running := r.items.runningCommands()
		th.kept = append(th.kept, running...)
		r.items.background(running)
		return nil
	}
	r.items.stopping = true
	if err := s.stopCommands(th.id, th.kept); err != nil {
		return err
	}
	for deadline := time.After(exitPatience); len(r.items.runningCommands()) > 0; {
		select {
		case <-r.inbox.filled:
			r.catchUp()
		case <-deadline:
			return nil
		case <-s.life.Done():
			return context.Cause(s.life)
		}
	}
	return nil
}

// stopCommands stops a thread's commands, except those of the spared items.
func (s *server) stopCommands(id string, spared []string) error {
	ctx, thread := context.Background(), threadRef{id}
	if len(spared) == 0 || s.legacy {
		return terminalsClean.do(ctx, s, thread)
	}
	running, err := allPages(ctx, s, terminalsList, func(p pageParams) terminalsParams { return terminalsParams{thread, p} })
	for _, t := range running {
		if err == nil && !slices.Contains(spared, t.ItemID) {
			err = terminalsStop.do(ctx, s, terminalRef{thread, processRef{t.ProcessID}})
		}
	}
	return err
}
