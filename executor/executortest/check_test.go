package executortest_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/executor/internal/faulty"
	"github.com/pillion-dev/pillion/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	faulty.Main()
	if slices.Contains(os.Args, "able") {
		executor.Serve(executor.Info{Name: "able"}, able{})
	}
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0") // for the plugins and their keepers
	goleak.VerifyTestMain(m)
}

func self(args ...string) executor.Process {
	return executor.Process{Path: os.Args[0], Args: args, Env: os.Environ()}
}

func want(t *testing.T, results []executortest.Result, verdict executortest.Verdict, names string) {
	t.Helper()
	var got []string
	for _, r := range results {
		if r.Verdict == verdict {
			got = append(got, r.Name)
		}
	}
	if strings.Join(got, ",") != names {
		t.Errorf("%s: got %q, want %q, in %q", verdict, got, names, results)
	}
}

func TestASoundPluginPasses(t *testing.T) {
	t.Parallel()
	results := executortest.CheckProgram(t.Context(), self("able"), executortest.Options{Prompts: prompts})
	want(t, results, executortest.Passed, "handshake,settings,start,status,secret,order,concurrency,cancel,release,"+
		"steer,approvals,resume,fork,threads,outputSchema,instructions,tools,env,operation count,exit")
	want(t, results, executortest.NotExercised, "operation logout")
}

func TestWhatWasNotSeenDoesNotPass(t *testing.T) {
	t.Parallel()
	o := executortest.Options{Prompts: executortest.Prompts{Long: "wait"}}
	results := executortest.Check(t, executor.Info{Name: "able"}, func() able { return able{} }, o)
	want(t, results, executortest.NotExercised, "secret,approvals,outputSchema,instructions,tools,env,operation logout")

	// It answers the default long prompt at once.
	results = executortest.CheckProgram(t.Context(), self("faulty"), executortest.Options{})
	want(t, results, executortest.NotExercised, "concurrency,cancel")
	want(t, results, executortest.Failed, "")
}

func TestBrokenPluginsFail(t *testing.T) {
	t.Parallel()
	var checks sync.WaitGroup // Several of them only wait, so they need not share the cores.
	defer checks.Wait()
	for faults, failed := range map[string]string{
		"":                           "",
		"junk":                       "handshake",
		"bad-schema":                 "settings",
		"after-end":                  "order,concurrency,cancel,release",
		"no-outcome":                 "order,concurrency,cancel,release",
		"crash":                      "order,concurrency,cancel,release,exit",
		"serial":                     "concurrency",
		"deaf":                       "concurrency,cancel",
		"complete-anyway":            "cancel",
		"no-secret bad-default stay": "status,secret,exit",
		"boast":                      "steer,approvals,resume,fork,threads,outputSchema,instructions,tools,env,operation list",
	} {
		checks.Go(func() {
			t.Run(faults, func(t *testing.T) {
				p, o := self(strings.Fields("faulty "+faults)...), executortest.Options{Prompts: prompts}
				o.Prompts.Structured = "no JSON"
				if faults == "serial" || faults == "deaf" {
					o.Timeout = 4 * time.Second
				}
				results := executortest.CheckProgram(t.Context(), p, o)
				want(t, results, executortest.Failed, failed)
			})
		})
	}
}

// leaky gives each conversation the prompts of all the others.
type leaky struct {
	mu    sync.Mutex
	heard string
}

func (l *leaky) Run(ctx context.Context, t *executor.Turn) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heard += t.Prompt()
	return t.Say(ctx, l.heard)
}

// failures keeps the errors that a check reports.
type failures struct {
	*testing.T
	count int
}

func (f *failures) Errorf(string, ...any) { f.count++ }

func TestCheckFailsItsTest(t *testing.T) {
	t.Parallel()
	f := &failures{T: t}
	results := executortest.Check(f, executor.Info{Name: "leaky"}, func() *leaky { return new(leaky) }, executortest.Options{})
	want(t, results, executortest.Failed, "concurrency")
	if f.count != 1 {
		t.Errorf("the test got %d errors, want 1", f.count)
	}
}
