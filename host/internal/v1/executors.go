package v1

import (
	"context"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

type threadQuery struct {
	ByID
	Paging
	Search string `query:"search"`
}

type threadRef struct {
	ByID
	Thread string `path:"thread"`
}

type operationRequest struct {
	ByID
	Name string `path:"name"`
	Body *api.OperationCall
}

func (f *face) executorRoutes() {
	route(f, "GET /v1/executors/{id}/threads", "listThreads", "List the agent's own threads that no conversation holds (owner)",
		func(ctx context.Context, who api.Caller, q *threadQuery) (executor.ThreadPage, error) {
			return f.core.Threads(ctx, who, q.ID, executor.ThreadQuery{Search: q.Search, Cursor: q.Cursor, Limit: q.Limit})
		})
	route(f, "POST /v1/executors/{id}/threads/{thread}/adopt", "adoptThread", "Make a conversation of such a thread (owner)",
		func(ctx context.Context, who api.Caller, in *threadRef) (api.Context, error) {
			return f.core.Adopt(ctx, who, in.ID, in.Thread)
		})
	route(f, "POST /v1/executors/{id}/operations/{name}", "operate", "Run an operation that the catalog lists; a long one answers with its task",
		func(ctx context.Context, who api.Caller, in *operationRequest) (api.OperationResult, error) {
			var call api.OperationCall
			if in.Body != nil {
				call = *in.Body
			}
			return f.core.Operate(ctx, who, in.ID, in.Name, call)
		})
}
