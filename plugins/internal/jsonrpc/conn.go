// Package jsonrpc speaks JSON-RPC to a child process, one message per line.
package jsonrpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"
)

// Config describes one connection.
//
// Its functions run on the one goroutine that reads, in the order of the peer's lines and before
// any later response is delivered. They must not block, and so must not make a call.
type Config struct {
	Versioned bool          // write "jsonrpc":"2.0" in each message
	Timeout   time.Duration // of a Call; zero means 30 s
	InFlight  int           // the most Calls outstanding; zero means 64
	MaxLine   int           // zero means MaxLine

	// Notification gets each notification. Its params are valid only until it returns.
	Notification func(method string, params Raw)

	// Request gets each request of the peer, to answer now or later. If nil, all are refused.
	Request func(*Request)

	// Dropped learns of a notification past MaxLine. Ends holds its first and last few kilobytes,
	// to tell whom it concerned. A response past MaxLine fails its call with ErrTooLong, and a
	// request is refused.
	Dropped func(method string, ends []byte)
}

// MaxLine is the default limit on a line from the peer, in bytes.
const MaxLine = 64 << 20

// The ways in which a call fails, other than by the peer's [*Error] or the caller's context.
var (
	ErrClosed  = errors.New("the connection is closed")
	ErrTimeout = errors.New("no answer in time")
	ErrTooLong = errors.New("the message is too long")
)

// A Conn is safe for concurrent use.
type Conn struct {
	config Config
	slots  chan struct{}
	done   chan struct{}
	out    *outbox

	mu      sync.Mutex
	lastID  int64
	pending map[int64]*Pending
}

// New starts a connection, which lasts until r ends. Closing r and w is up to the caller.
func New(r io.Reader, w io.Writer, config Config) *Conn {
	config.Timeout = cmp.Or(config.Timeout, 30*time.Second)
	config.MaxLine = cmp.Or(config.MaxLine, MaxLine)
	c := &Conn{
		config:  config,
		slots:   make(chan struct{}, cmp.Or(config.InFlight, 64)),
		done:    make(chan struct{}),
		out:     newOutbox(),
		pending: map[int64]*Pending{},
	}
	go c.out.run(w, c.done)
	go func() {
		defer close(c.done)
		c.read(r)
	}()
	return c
}

// Done is closed once the peer's output has ended and all of it has been delivered.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Call sends a request and decodes its answer into result, unless that is nil. It gives up after
// Config.Timeout, even if the peer does not read.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.config.Timeout, ErrTimeout)
	defer cancel()
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", method, context.Cause(ctx))
	}
	return c.Go(method, params).Wait(ctx, result)
}

// Go sends a request that may take any time, such as a whole prompt. It does not block, and counts
// against neither Timeout nor InFlight. Whatever is sent afterwards follows it on the wire.
func (c *Conn) Go(method string, params any) *Pending {
	p := &Pending{conn: c, method: method, answer: make(chan answer, 1)}
	c.mu.Lock()
	c.lastID++
	p.id = c.lastID
	c.pending[p.id] = p
	c.mu.Unlock()

	var err error
	p.line, err = c.send(outgoing{ID: strconv.AppendInt(nil, p.id, 10), Method: method, Params: params})
	if err != nil {
		c.settle(p.id, answer{err: err})
	}
	return p
}

// Notify sends a notification. It does not block.
func (c *Conn) Notify(method string, params any) error {
	_, err := c.send(outgoing{Method: method, Params: params})
	return err
}

func (c *Conn) send(m outgoing) (*line, error) {
	if c.config.Versioned {
		m.Version = "2.0"
	}
	data, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	return c.out.add(append(data, '\n')), nil
}

// settle gives a pending call its answer. An unknown id is one that was given up.
func (c *Conn) settle(id int64, a answer) {
	c.mu.Lock()
	p := c.pending[id]
	delete(c.pending, id)
	c.mu.Unlock()
	if p != nil {
		p.answer <- a
	}
}

// A Pending is a request that awaits its answer.
type Pending struct {
	conn   *Conn
	id     int64
	method string
	line   *line
	answer chan answer
}

type answer struct {
	result Raw
	err    error
}

// Wait decodes the answer into result, unless that is nil. It must be called exactly once. If ctx
// ends first, a request that is still unwritten is never sent.
func (p *Pending) Wait(ctx context.Context, result any) error {
	var a answer
	select {
	case a = <-p.answer:
	case <-p.conn.done:
		p.conn.settle(p.id, answer{err: ErrClosed})
		a = <-p.answer
	case <-ctx.Done():
		p.conn.out.withdraw(p.line)
		p.conn.settle(p.id, answer{err: context.Cause(ctx)})
		a = <-p.answer
	}
	if a.err == nil && result != nil {
		a.err = a.result.Decode(result)
	}
	if a.err != nil {
		return fmt.Errorf("%s: %w", p.method, a.err)
	}
	return nil
}
