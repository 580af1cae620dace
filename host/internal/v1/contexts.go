package v1

import (
	"context"

	"github.com/pillion-dev/pillion/host/api"
)

type contextQuery struct {
	Paging
	Search   string `query:"search" doc:"Words that must all begin a word of the title, or of one turn's prompt and answer."`
	Executor string `query:"executor"`
	Cwd      string `query:"cwd" doc:"Exactly this folder."`
	Under    string `query:"under" doc:"This folder, or one below it."`
	Archived bool   `query:"archived" doc:"List the archived ones instead."`
}

type transcriptQuery struct {
	ByID
	Paging
}

// A conversation is a context with one page of its transcript: the newest task first.
type conversation struct {
	api.Context
	api.TaskPage
}

// withBody is a request that sends a Body to one thing.
type withBody[Body any] struct {
	ByID
	Body Body
}

func (f *face) contextRoutes() {
	route(f, "GET /v1/contexts", "listContexts", "List or search conversations, the most recently used first",
		func(ctx context.Context, who api.Caller, q *contextQuery) (api.ContextPage, error) {
			return f.core.Contexts(ctx, who, api.ContextQuery{
				Search: q.Search, Executor: q.Executor, Cwd: q.Cwd, Under: q.Under, Archived: q.Archived, Cursor: q.Cursor, Limit: q.Limit,
			})
		})
	route(f, "GET /v1/contexts/{id}", "getContext", "Read a conversation with a page of its tasks, the newest first",
		func(ctx context.Context, who api.Caller, q *transcriptQuery) (c conversation, err error) {
			if c.Context, err = f.core.Context(ctx, who, q.ID); err != nil {
				return c, err
			}
			c.TaskPage, err = f.core.Tasks(ctx, who, api.TaskQuery{
				ContextID: q.ID, Cursor: q.Cursor, Limit: q.Limit, ByCreation: true, Items: true, History: true,
			})
			return c, err
		})
	route(f, "PATCH /v1/contexts/{id}", "updateContext", "Rename, archive or unarchive a conversation",
		func(ctx context.Context, who api.Caller, in *withBody[api.ContextUpdate]) (api.Context, error) {
			return f.core.UpdateContext(ctx, who, in.ID, in.Body)
		})
	action(f, "DELETE /v1/contexts/{id}", "deleteContext", "Delete a conversation and its tasks",
		func(ctx context.Context, who api.Caller, in *ByID) error { return f.core.Delete(ctx, who, in.ID) })
	route(f, "POST /v1/contexts/{id}/fork", "forkContext", "Copy a conversation with its history",
		func(ctx context.Context, who api.Caller, in *ByID) (api.Context, error) {
			return f.core.Fork(ctx, who, in.ID)
		})
	action(f, "POST /v1/contexts/{id}/release", "releaseContext", "Make the agent let go of a conversation until its next turn",
		func(ctx context.Context, who api.Caller, in *ByID) error { return f.core.Release(ctx, who, in.ID) })
	route(f, "GET /v1/contexts/{id}/notes", "getNotes", "Read a client's notes on a conversation",
		func(ctx context.Context, who api.Caller, in *ByID) (api.Notes, error) {
			return f.core.Notes(ctx, who, in.ID)
		})
	route(f, "PUT /v1/contexts/{id}/notes", "setNotes", "Replace the notes, naming the version that was read",
		func(ctx context.Context, who api.Caller, in *withBody[api.Notes]) (api.Notes, error) {
			return f.core.SetNotes(ctx, who, in.ID, in.Body)
		})
}
