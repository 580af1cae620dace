//go:build unix

package executor_test

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
)

func TestALaunchThatFailsSaysWhy(t *testing.T) {
	t.Parallel()
	for fault, text := range map[string]string{
		"junk":  `printed "Welcome to \x1b[31mjunk" in place of its handshake`,
		"exit":  "exit status 3, with no handshake",
		"newer": "speaks protocol 2 and this host speaks 1; upgrade Pillion",
		"older": "speaks protocol 0 and this host speaks 1; upgrade the plugin",
	} {
		_, err := executor.Launch(t.Context(), self("faulty", fault))
		wantError(t, err, executor.Unavailable, text)
	}

	missing := filepath.Join(t.TempDir(), "missing")
	_, err := executor.Launch(t.Context(), executor.Process{Path: missing})
	wantError(t, err, executor.Unavailable, "check the path "+missing)

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err = executor.Launch(ctx, self("faulty", "mute"))
	wantError(t, err, executor.Unavailable, "did not finish its handshake in time")
}

func TestAnUnaskedCertificateFailsOnlyTheLaunch(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(nil)
	server.Close()
	line := "1|1|unix|" + filepath.Join(t.TempDir(), "s") + "|grpc|" + base64.RawStdEncoding.EncodeToString(server.Certificate().Raw)
	_, err := executor.Launch(t.Context(), executor.Process{Path: "/bin/sh", Args: []string{"-c", `echo "$0"`, line}, Env: os.Environ()})
	wantError(t, err, executor.Unavailable, "offer TLS")
}

// A watchedLog calls seen when a line holds the text.
type watchedLog struct {
	text string
	seen func()
}

func (w watchedLog) Write(line []byte) (int, error) {
	if strings.Contains(string(line), w.text) {
		w.seen()
	}
	return len(line), nil
}

func TestWhatAPluginPrintsIsLogged(t *testing.T) {
	t.Parallel()
	waiting, seen := context.WithTimeout(t.Context(), time.Minute)
	defer seen()
	p := self("sound")
	p.Log = hclog.New(&hclog.LoggerOptions{Level: hclog.Debug, Output: watchedLog{"a remark", seen}})
	c := launchWith(t, p, executor.Config{})
	same(t, c.Run(t.Context(), new(executortest.Recorder).Turn(executor.Conversation{}, "print")), nil)
	if <-waiting.Done(); !errors.Is(waiting.Err(), context.Canceled) {
		t.Error("its standard output did not reach the log")
	}
}

func TestBreakingTheOrderFailsOnlyTheTurn(t *testing.T) {
	t.Parallel()
	c := launch(t, "faulty")
	for fault, text := range map[string]string{
		"unknown-item":      `"b" was never put`,
		"wait unknown-item": `"b" was never put`,
		"after-end":         `"a" had already ended`,
		"end-running":       `cannot end as "running"`,
		"new-kind":          "changed from answer to diff",
		"no-detail":         "needs an id and a detail",
		"bad-status":        `unknown status "done"`,
		"stray-steered":     "a steer that was not sent",
		"no-outcome":        "without an outcome",
	} {
		var r executortest.Recorder
		wantError(t, c.Run(t.Context(), r.Turn(executor.Conversation{}, fault)), executor.ProtocolError, text)
		same(t, r.Items()[len(r.Items())-1].Text, fault)
	}
	_, wait := begin(t.Context(), t, c, "self-cancel")
	wantError(t, wait(), executor.OutcomeUnknown, "")
	_, wait = begin(t.Context(), t, c, "fine")
	same(t, wait(), nil)
}

func TestACrashEndsEveryTurn(t *testing.T) {
	t.Parallel()
	c := launch(t, "faulty")
	_, wait := begin(t.Context(), t, c, "wait")
	crash := new(executortest.Recorder).Turn(executor.Conversation{}, "crash")
	wantError(t, c.Run(t.Context(), crash), executor.OutcomeUnknown, "")
	wantError(t, wait(), executor.OutcomeUnknown, "")
	<-c.Done()
	same(t, c.Tree().Wait().Error(), "exit status 7")
	wantError(t, c.Run(t.Context(), crash), executor.NotStarted, "")
}

// pidIn returns the process that a turn of the sound plugin named.
func pidIn(t *testing.T, turn *executor.Turn) int {
	t.Helper()
	pid, err := strconv.Atoi(turn.Sink.(*executortest.Recorder).Answer())
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func TestAFrozenPluginFailsItsPingAndCanBeClosed(t *testing.T) {
	t.Parallel()
	p := self("sound")
	p.Grace = 100 * time.Millisecond
	c := launchWith(t, p, executor.Config{})
	turn, wait := begin(t.Context(), t, c, "pid")
	same(t, syscall.Kill(pidIn(t, turn), syscall.SIGSTOP), nil)
	var err error
	for err == nil { // The signal takes a moment.
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		err = c.Ping(ctx)
		cancel()
	}
	wantError(t, err, executor.TimedOut, "")
	same(t, c.Close(), nil)
	wantError(t, wait(), executor.OutcomeUnknown, "")
	if err := syscall.Kill(pidIn(t, turn), 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the plugin is still there: %v", err)
	}
}

func TestFailKillsCommandsBeforeItEndsTurns(t *testing.T) {
	t.Parallel()
	c := launch(t, "sound")
	turn, wait := begin(t.Context(), t, c, "spawn")
	wantError(t, c.Run(t.Context(), new(executortest.Recorder).Turn(executor.Conversation{}, "fail")), executor.OutcomeUnknown, "the agent died")
	if err := syscall.Kill(pidIn(t, turn), 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the command is still there: %v", err)
	}
	wantError(t, wait(), executor.OutcomeUnknown, "the agent died")
	wantError(t, c.Err(), executor.Unavailable, "the agent died")
}

func TestCloseEndsTurnsAndThenTheExecutor(t *testing.T) {
	t.Parallel()
	dir, topics := t.TempDir(), make(chan string, 1)
	c := launchWith(t, self("sound"), executor.Config{Dir: dir, Changed: func(topic string) { topics <- topic }})
	_, wait := begin(t.Context(), t, c, "wait")
	same(t, <-topics, "waiting")
	same(t, errors.Join(c.Close(), c.Tree().Wait()), nil)
	wantError(t, wait(), executor.OutcomeUnknown, "")
	running, _ := os.ReadFile(filepath.Join(dir, "running-at-close"))
	same(t, string(running), "0")
}

func TestAPluginInheritsOnlyWhatItIsGiven(t *testing.T) {
	t.Parallel()
	p := self("sound")
	p.Env = []string{"GORACE=atexit_sleep_ms=0"}
	turn, wait := begin(t.Context(), t, launchWith(t, p, executor.Config{}), "env")
	same(t, wait(), nil)
	same(t, turn.Sink.(*executortest.Recorder).Answer(), p.Env[0])
}

func TestAPluginRunByHandSaysHowToInstallIt(t *testing.T) {
	t.Parallel()
	out, err := exec.Command(os.Args[0], "sound").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "pillion plugin install") {
		t.Errorf("got %q, %v", out, err)
	}
}
