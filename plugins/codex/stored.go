package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/executor"
)

// Fork copies the conversation's thread.
func (e *Executor) Fork(ctx context.Context, c executor.Conversation) (id string, _ error) {
	if e.config.Ephemeral {
		return "", executor.Errorf(executor.Unsupported, "Codex cannot fork an ephemeral thread").
			WithRemedy("switch settings.ephemeral_threads off")
	}
	if c.Thread == "" {
		return "", nil
	}
	err := e.use(ctx, func(s *server) error {
		setup, _, err := s.setup(ctx, &executor.Turn{Conversation: c})
		if err != nil {
			return err
		}
		fork, err := threadFork.call(context.WithoutCancel(ctx), s, threadLoadParams{threadRef{c.Thread}, setup, true})
		if err != nil {
			return s.explain(err)
		}
		id = fork.Thread.ID
		return s.explain(errors.Join(s.leaveProfile(id), s.unload(id))) // Its first turn loads it as that turn needs it.
	})
	return id, err
}

// Threads lists those in Codex's store.
func (e *Executor) Threads(ctx context.Context, q executor.ThreadQuery) (result executor.ThreadPage, _ error) {
	var found page[threadInfo]
	err := e.use(ctx, func(s *server) (err error) {
		if q.ID == "" {
			found, err = threadList.call(ctx, s, threadListParams{
				pageParams: pageParams{q.Cursor, q.Limit}, SearchTerm: q.Search, SortKey: "updated_at",
				ModelProviders: []string{}, SourceKinds: []string{"cli", "vscode", "exec", "appServer"},
			})
			return s.explain(err)
		}
		one, err := threadRead.call(ctx, s, threadRef{q.ID})
		if err = s.explain(err); err == nil {
			found.Data = []threadInfo{one.Thread}
		} else if executor.AsError(err).Code == executor.ContextLost {
			return nil
		}
		return err
	})
	result.Next = found.NextCursor
	for _, t := range found.Data {
		title, _, _ := strings.Cut(cmp.Or(t.Name, t.Preview), "\n")
		result.Threads = append(result.Threads, executor.Thread{
			ID: t.ID, Title: fmt.Sprintf("%.200s", title), Cwd: t.Cwd, UpdatedAt: time.Unix(t.UpdatedAt, 0),
		})
	}
	return result, err
}
