package acp

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/executor"
)

// errand does work that needs no turn, in a process of its own. One runs at a time.
func (p *plugin) errand(ctx context.Context, cwd string, work func(*agent) error) error {
	select {
	case p.errands <- struct{}{}:
		defer func() { <-p.errands }()
	case <-ctx.Done():
		return ctx.Err()
	}
	a, err := p.start(ctx, p.errandTerms(cwd))
	if err == nil {
		defer a.dispose()
		err = a.explain(work(a))
	}
	if err != nil {
		return p.classify(err, executor.Unavailable)
	}
	return nil
}

func (p *plugin) Fork(ctx context.Context, c executor.Conversation) (thread string, err error) {
	err = p.errand(ctx, c.Cwd, func(a *agent) error {
		var fork sessionState
		err := a.conn.Call(ctx, "session/fork", openParams{SessionID: c.Thread, Cwd: c.Cwd}, &fork)
		if e := refusal(err); e != nil && e.Code != codeAuthRequired {
			return executor.Errorf(executor.ContextLost, "the agent cannot copy this conversation: %s", describe(e))
		}
		if err == nil && fork.SessionID == "" {
			return errors.New("session/fork: the agent named no session")
		}
		thread = fork.SessionID
		return err
	})
	return thread, err
}

// Threads reads the agent's whole list, since the protocol neither searches nor finds by id.
func (p *plugin) Threads(ctx context.Context, q executor.ThreadQuery) (page executor.ThreadPage, err error) {
	from, err := strconv.Atoi(cmp.Or(q.Cursor, "0"))
	if err != nil || from < 0 {
		return page, executor.Errorf(executor.InvalidInput, "%.40q is not a cursor of this list", q.Cursor)
	}
	var sessions []sessionInfo
	err = p.errand(ctx, "", func(a *agent) (err error) {
		sessions, err = a.list(ctx)
		return err
	})
	var threads []executor.Thread
	for _, s := range sessions {
		t := executor.Thread{ID: s.ID, Title: s.Title, Cwd: s.Cwd}
		t.UpdatedAt, _ = time.Parse(time.RFC3339, s.UpdatedAt) // it is optional
		if cmp.Or(q.ID, t.ID) == t.ID && strings.Contains(strings.ToLower(t.Title), strings.ToLower(q.Search)) {
			threads = append(threads, t)
		}
	}
	slices.SortStableFunc(threads, func(a, b executor.Thread) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	page.Threads = threads[min(from, len(threads)):]
	if q.Limit > 0 && len(page.Threads) > q.Limit {
		page.Threads, page.Next = page.Threads[:q.Limit], strconv.Itoa(from+q.Limit)
	}
	return page, err
}

func (a *agent) list(ctx context.Context) (sessions []sessionInfo, err error) {
	const maxPages = 1000
	var params listParams
	for range maxPages {
		var page listResult
		if err := a.conn.Call(ctx, "session/list", params, &page); err != nil {
			return nil, err
		}
		if sessions, params.Cursor = append(sessions, page.Sessions...), page.Next; page.Next == "" {
			return sessions, nil
		}
	}
	return nil, errors.New("session/list: the agent's list does not end")
}
