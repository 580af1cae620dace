package executor_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
)

type runFunc func(context.Context, *executor.Turn) error

func (f runFunc) Run(ctx context.Context, t *executor.Turn) error { return f(ctx, t) }

func echo(ctx context.Context, t *executor.Turn) error { return t.Say(ctx, t.Prompt()) }

func start(t *testing.T, e executor.Executor) *executor.Client {
	return executortest.Start(t, executor.Info{Name: "test"}, e, executor.Config{})
}

func runOnce(t *testing.T, f runFunc) (*executortest.Recorder, error) {
	r := new(executortest.Recorder)
	return r, start(t, f).Run(t.Context(), r.Turn(executor.Conversation{}, ""))
}

// begin returns a turn once it has said something, and a function that waits for its end.
func begin(ctx context.Context, t *testing.T, c *executor.Client, prompt string) (*executor.Turn, func() error) {
	t.Helper()
	r, ended := new(executortest.Recorder), make(chan error, 1)
	turn := r.Turn(executor.Conversation{}, prompt)
	go func() { ended <- c.Run(ctx, turn) }()
	patience, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := r.Wait(patience, executortest.Match(executor.KindAnswer, "")); err != nil {
		t.Fatal(err)
	}
	return turn, func() error { return <-ended }
}

func wantError(t *testing.T, err error, code executor.Code, text string) {
	t.Helper()
	if !errors.Is(err, &executor.Error{Code: code}) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %#v, want %s with %q", err, code, text)
	}
}

// tape is a Sink that writes down each byte with its item, and so is blind to how appends are joined.
type tape struct {
	executortest.Recorder
	text    strings.Builder
	appends int
}

func (s *tape) Put(item executor.Item) { s.text.WriteString("<" + item.ID + item.Text + ">") }

func (s *tape) Append(id, text string) {
	s.appends++
	for _, c := range text {
		s.text.WriteString(id + string(c))
	}
}

func TestPacingLosesAndReordersNothing(t *testing.T) {
	t.Parallel()
	play := func(sink executor.Sink, seed int) {
		random, id := rand.New(rand.NewPCG(uint64(seed), 0)), "a"
		sink.Put(executor.Item{ID: "a", Detail: executor.Answer{}})
		sink.Put(executor.Item{ID: "b", Detail: executor.Reasoning{}})
		for i := range 10000 {
			switch n := random.IntN(1000); {
			case n < 20:
				id = []string{"a", "b"}[n%2]
			case n < 25:
				sink.Put(executor.Item{ID: "a", Detail: executor.Answer{}, Text: fmt.Sprint(i)})
			case n < 27:
				time.Sleep(time.Duration(random.IntN(10)) * time.Millisecond)
			}
			sink.Append(id, fmt.Sprint(i, "é"))
		}
	}
	c := start(t, runFunc(func(_ context.Context, t *executor.Turn) error {
		play(t, len(t.ID))
		return nil
	}))
	var turns sync.WaitGroup
	for seed := range 6 {
		turns.Go(func() {
			var got, want tape
			play(&want, seed)
			err := c.Run(t.Context(), &executor.Turn{ID: strings.Repeat("x", seed), Sink: &got})
			if err != nil || got.text.String() != want.text.String() {
				t.Errorf("seed %d: got %d bytes and %v, want %d", seed, got.text.Len(), err, want.text.Len())
			}
			if got.appends >= want.appends {
				t.Errorf("seed %d: none of %d appends was joined", seed, want.appends)
			}
		})
	}
	turns.Wait()
}

func TestHeldTextArrivesWhileTheTurnIsQuiet(t *testing.T) {
	t.Parallel()
	var r executortest.Recorder
	c := start(t, runFunc(func(ctx context.Context, t *executor.Turn) error {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		for i := range 30 {
			word := fmt.Sprint("[", i, "]")
			_ = t.Say(ctx, word)
			if i%10 == 9 {
				if _, err := r.Wait(ctx, executortest.Match(executor.KindAnswer, word)); err != nil {
					return err
				}
			}
		}
		return nil
	}))
	if err := c.Run(t.Context(), r.Turn(executor.Conversation{}, "")); err != nil {
		t.Error(err)
	}
}

// inbox takes steers until its turn ends, as an author would first write it.
type inbox struct {
	input chan string
	taken atomic.Int32
	run   func(*inbox)
}

func (b *inbox) Run(ctx context.Context, t *executor.Turn) error {
	_ = t.Say(ctx, "running")
	b.run(b)
	return nil
}

func (b *inbox) Steer(ctx context.Context, _ *executor.Turn, input []executor.Part) error {
	select {
	case b.input <- input[0].Text:
		return nil
	case <-ctx.Done():
		return executor.ErrTurnEnded
	}
}

func TestASteerArrivesOnceOrIsRefused(t *testing.T) {
	t.Parallel()
	var turns sync.WaitGroup
	for n := range 40 {
		turns.Go(func() {
			b := &inbox{input: make(chan string), run: func(b *inbox) {
				for range n % 5 {
					<-b.input
					b.taken.Add(1)
				}
			}}
			c := start(t, b)
			turn, wait := begin(t.Context(), t, c, "")
			var accepted atomic.Int32
			var steers sync.WaitGroup
			for range 6 {
				steers.Go(func() {
					if err := c.Steer(t.Context(), turn, []executor.Part{{Text: "more"}}); err == nil {
						accepted.Add(1)
					} else {
						wantError(t, err, executor.TurnEnded, "")
					}
				})
			}
			steers.Wait()
			if err := wait(); err != nil || accepted.Load() != b.taken.Load() {
				t.Errorf("%d steers were accepted and %d taken; the turn ended with %v", accepted.Load(), b.taken.Load(), err)
			}
			wantError(t, c.Steer(t.Context(), turn, nil), executor.TurnEnded, "")
		})
	}
	turns.Wait()
}

func TestAWithdrawnRequestEndsAtTheHost(t *testing.T) {
	t.Parallel()
	asking, withdraw := context.WithCancel(t.Context())
	defer withdraw()
	withdrawn := make(chan struct{})
	r := executortest.Recorder{OnAsk: func(ctx context.Context, r executor.Request) (executor.Reply, error) {
		if r.Title == "second" {
			return executor.Reply{Decision: executor.Accept}, errors.New("nobody is there")
		}
		withdraw()
		<-ctx.Done()
		close(withdrawn)
		return executor.Reply{Decision: executor.Accept}, nil
	}}
	c := start(t, runFunc(func(ctx context.Context, t *executor.Turn) error {
		first, err := t.Ask(asking, executor.Request{})
		<-withdrawn
		second, _ := t.Ask(ctx, executor.Request{Title: "second"})
		return t.Say(ctx, fmt.Sprint(first.Decision, ",", err, ",", second.Decision))
	}))
	same(t, c.Run(t.Context(), r.Turn(executor.Conversation{}, "")), nil)
	same(t, r.Answer(), "decline,context canceled,decline")
}

func TestAPluginThatIgnoresACancelIsEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock skips the wait
		released := make(chan struct{})
		defer close(released)
		c := start(t, runFunc(func(ctx context.Context, t *executor.Turn) error {
			_ = t.Say(ctx, "deaf")
			<-released
			return nil
		}))
		ctx, cancel := context.WithCancel(t.Context())
		_, wait := begin(ctx, t, c, "")
		cancel()
		wantError(t, wait(), executor.OutcomeUnknown, "did not stop a cancelled turn")
	})
}

func TestAPanicFailsOnlyItsTurn(t *testing.T) {
	t.Parallel()
	c := start(t, runFunc(func(context.Context, *executor.Turn) error { panic("oops") }))
	wantError(t, c.Run(t.Context(), new(executortest.Recorder).Turn(executor.Conversation{}, "")), executor.OutcomeUnknown, "oops")
	same(t, c.Ping(t.Context()), nil)
}

func TestWhatAnExecutorLacksIsUnsupported(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c := launch(t, "sound")
	status, err := c.Check(ctx)
	same(t, status, executor.Status{})
	same(t, errors.Join(err, c.Release(ctx, executor.Conversation{})), nil)
	_, err = c.Fork(ctx, executor.Conversation{})
	wantError(t, err, executor.Unsupported, "")
	_, err = c.Threads(ctx, executor.ThreadQuery{})
	wantError(t, err, executor.Unsupported, "")
	_, err = c.Operate(ctx, executor.Call{})
	wantError(t, err, executor.Unsupported, "")
	turn, wait := begin(ctx, t, c, "wait")
	wantError(t, c.Steer(ctx, turn, nil), executor.Unsupported, "cannot be steered")
	cancel()
	if err := wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled turn ended with %v", err)
	}
}

// unwilling fails with the code that also stands for a missing method.
type unwilling struct{ runFunc }

var errUnwilling = executor.Errorf(executor.Unsupported, "the agent is too old")

func (unwilling) Start(context.Context, executor.Config) error { return errUnwilling }
func (unwilling) Check(context.Context) (executor.Status, error) {
	return executor.Status{}, errUnwilling
}

func TestAFailedStartOrCheckIsNeverReady(t *testing.T) {
	t.Parallel()
	c, err := executor.Connect(t.Context(), executor.Info{}, unwilling{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	_, err = c.Check(t.Context())
	wantError(t, err, executor.Unsupported, "too old")
	wantError(t, c.Start(t.Context(), executor.Config{}), executor.Unsupported, "too old")
	<-c.Done()
}
