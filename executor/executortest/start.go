// Package executortest tests executors over the real wire. [Check] holds a Go executor to the
// contract, and [CheckProgram] a plugin in any language. For tests of your own, [Start] serves an
// executor and a [Recorder] keeps what a turn reports.
//
// It does not import package testing, so programs can use it too.
package executortest

import (
	"context"
	"crypto/rand"

	"github.com/pillion-dev/pillion/executor"
)

// T is what this package needs of a *testing.T.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Start serves e in this process, over gRPC, and starts it with c. It stops when the test ends.
func Start(t T, info executor.Info, e executor.Executor, c executor.Config) *executor.Client {
	t.Helper()
	client, err := executor.Connect(t.Context(), info, e, c.Log)
	if err != nil {
		t.Fatalf("connect to %s: %v", info.Name, err)
	}
	t.Cleanup(func() { _ = client.Close() })
	if err := client.Start(t.Context(), c); err != nil {
		t.Fatalf("start %s: %v", info.Name, err)
	}
	return client
}

func newID() string { return rand.Text() }
