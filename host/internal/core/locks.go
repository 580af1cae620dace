package core

import (
	"context"
	"sync"
)

// locks orders the calls that concern one message or one conversation, first come first served.
// A message's lock is taken before its conversation's.
type locks struct {
	mu   sync.Mutex
	held map[lockKey]*lock
}

type lockKey struct{ kind, principal, id string }

type lock struct {
	token chan struct{}
	users int
}

func (l *locks) lock(ctx context.Context, kind, principal, id string) (unlock func(), err error) {
	key := lockKey{kind, principal, id}
	l.mu.Lock()
	if l.held == nil {
		l.held = map[lockKey]*lock{}
	}
	one := l.held[key]
	if one == nil {
		one = &lock{token: make(chan struct{}, 1)}
		l.held[key] = one
	}
	one.users++
	l.mu.Unlock()

	leave := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if one.users--; one.users == 0 {
			delete(l.held, key)
		}
	}
	select {
	case one.token <- struct{}{}:
		return func() {
			<-one.token
			leave()
		}, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}
