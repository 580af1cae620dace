package jsonrpc

import (
	"io"
	"slices"
	"sync"
)

// An outbox writes lines in order, so that no sender waits for a peer that does not read.
type outbox struct {
	wake chan struct{}

	mu    sync.Mutex
	lines []*line
}

type line struct{ data []byte }

func newOutbox() *outbox { return &outbox{wake: make(chan struct{}, 1)} }

func (o *outbox) add(data []byte) *line {
	l := &line{data}
	o.mu.Lock()
	o.lines = append(o.lines, l)
	o.mu.Unlock()
	select {
	case o.wake <- struct{}{}:
	default:
	}
	return l
}

// withdraw removes l unless its writing has begun.
func (o *outbox) withdraw(l *line) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lines = slices.DeleteFunc(o.lines, func(other *line) bool { return other == l })
}

func (o *outbox) next() (data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.lines) > 0 {
		data, o.lines[0].data = o.lines[0].data, nil
		o.lines = o.lines[1:]
	}
	return data
}

func (o *outbox) run(w io.Writer, done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-o.wake:
		}
		for data := o.next(); data != nil; data = o.next() {
			// A peer that takes no input shows as the end of its output, or as a call's timeout.
			_, _ = w.Write(data)
		}
	}
}
