package executortest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/sandbox"
)

// Options fit a check to one agent. The zero value tries what any agent can do.
type Options struct {
	// Config is what the executor is started with: as a rule just Settings. By default it works
	// read-only, in an empty folder.
	Config executor.Config

	Prompts Prompts

	// Timeout bounds each check; zero means a minute.
	Timeout time.Duration
}

// Prompts make the agent do what the checks need to see. Answer and Long have defaults. A
// capability whose prompt is empty is not exercised.
type Prompts struct {
	Answer       string `json:"answer,omitempty"`       // is answered at once; a word of the check's own is added
	Long         string `json:"long,omitempty"`         // starts an item, then runs until it is cancelled
	Ask          string `json:"ask,omitempty"`          // makes a request, and ends whatever the answer
	Structured   string `json:"structured,omitempty"`   // is answered with {"ok": true}
	Instructions string `json:"instructions,omitempty"` // is answered with the conversation's instructions
	Tool         string `json:"tool,omitempty"`         // calls the tool check_tool with {}, and tells its result
	Env          string `json:"env,omitempty"`          // shows the variable CHECK_VALUE, as its commands see it
}

// A Result is what one check found.
type Result struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail,omitempty"` // why it did not pass; may quote the plugin
}

// A Verdict says whether a check passed.
type Verdict string

// The values of Verdict.
const (
	Passed       Verdict = "passed"
	Failed       Verdict = "failed"
	NotExercised Verdict = "not exercised" // nothing is known either way
)

func (r Result) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", r.Name, r.Verdict, r.Detail), ": ")
}

// Check serves an executor in this process, over gRPC, and fails the test once for each promise of
// the contract that it breaks. It calls create again wherever a host would restart the plugin.
func Check[E executor.Executor](t T, info executor.Info, create func() E, o Options) []Result {
	t.Helper()
	return Report(t, check(t.Context(), o, func(ctx context.Context) (*executor.Client, error) {
		return executor.Connect(ctx, info, create(), o.Config.Log)
	}))
}

// CheckProgram checks a plugin in any language, and leaves nothing of it running. It runs real
// turns, which may cost tokens. A zero p.Grace means five seconds. The caller's program must have
// called sandbox.Main.
func CheckProgram(ctx context.Context, p executor.Process, o Options) []Result {
	p.Grace = cmp.Or(p.Grace, 5*time.Second)
	return check(ctx, o, func(ctx context.Context) (*executor.Client, error) { return executor.Launch(ctx, p) })
}

// Report fails the test for each failed result, logs those not exercised, and returns them all.
func Report(t T, results []Result) []Result {
	t.Helper()
	for _, r := range results {
		switch r.Verdict {
		case Failed:
			t.Errorf("%v", r)
		case NotExercised:
			t.Logf("%v", r)
		}
	}
	return results
}

// unexercised is the error of a check that could not see what it looks for.
type unexercised string

func (u unexercised) Error() string { return string(u) }

type step struct {
	name string
	run  func(context.Context) error
}

func check(ctx context.Context, o Options, open func(context.Context) (*executor.Client, error)) []Result {
	o.Timeout = cmp.Or(o.Timeout, time.Minute)
	c := &o.Config
	c.ID, c.Sandbox, c.Grace = cmp.Or(c.ID, "check"), cmp.Or(c.Sandbox, sandbox.ReadOnly), cmp.Or(c.Grace, time.Second)
	if c.Workspace == "" {
		dir, err := os.MkdirTemp("", "pillion-check-")
		if err == nil {
			defer os.RemoveAll(dir)
			c.Workspace, err = filepath.EvalSymlinks(dir)
		}
		if err != nil {
			return []Result{{"workspace", Failed, err.Error()}}
		}
	}
	s := &subject{Options: o, open: open}
	defer s.kill(errors.New("the check is over"))

	var results []Result
	var blocked error
	run := func(step step) bool {
		err := blocked
		if err == nil {
			err = s.within(ctx, step.run)
		}
		results = append(results, result(step.name, err))
		return err == nil
	}
	for _, step := range []step{{"handshake", s.handshake}, {"settings", s.settings}, {"start", s.start}} {
		if !run(step) && blocked == nil {
			blocked = unexercised(fmt.Sprintf("it needs %q to pass", step.name))
		}
	}
	for _, step := range s.steps() {
		// A plugin that one check has killed gets a fresh start, so that each fault shows by itself.
		if blocked == nil && s.client.Err() != nil {
			if err := s.within(ctx, s.restart); err != nil {
				results = append(results, result("restart", err))
				blocked = unexercised("the plugin did not start again")
			}
		}
		run(step)
	}
	return results
}

func (s *subject) steps() []step {
	steps := []step{
		{"status", s.offers},
		{"secret", s.secret},
		{"order", s.order},
		{"concurrency", s.concurrency},
		{"cancel", s.cancel},
		{"release", s.release},
	}
	return append(append(steps, s.claims()...), step{"exit", s.exit})
}

func result(name string, err error) Result {
	if err == nil {
		return Result{Name: name, Verdict: Passed}
	}
	if _, ok := errors.AsType[unexercised](err); ok {
		return Result{name, NotExercised, err.Error()}
	}
	return Result{name, Failed, err.Error()}
}
