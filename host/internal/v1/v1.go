// Package v1 serves what A2A has no words for: the catalog, conversations, changes, operations and
// status. It is a thin face on the core, which checks every right.
package v1

import (
	"context"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/core"
	"github.com/pillion-dev/pillion/host/internal/guard"
)

type face struct {
	core  *core.Core
	guard *guard.Guard
	api   huma.API // nil until a typed route is first asked for
}

// Mount adds /v1, /healthz, /metrics and /openapi.json to mux.
func Mount(mux *http.ServeMux, c *core.Core, g *guard.Guard, version string) {
	f := &face{core: c, guard: g}
	for _, r := range f.plainRoutes() {
		var h http.Handler = r.serve
		if !r.public {
			h = g.Require(h)
		}
		mux.Handle("GET "+r.path, h)
	}
	typed := lazily(func() http.Handler { return f.typedRoutes(version) })
	mux.Handle(signInPath, typed)
	mux.Handle("/v1/", g.Require(typed))
	mux.Handle("/openapi.json", g.Require(typed))
}

// lazily keeps the cost of a handler off start-up, and off hosts that are never asked for it.
func lazily(build func() http.Handler) http.HandlerFunc {
	once := sync.OnceValue(build)
	return func(w http.ResponseWriter, r *http.Request) { once().ServeHTTP(w, r) }
}

// A plainRoute answers GET without huma, because it streams or must be ready at start-up.
type plainRoute struct {
	path, id, summary string
	mediaType         string
	body              any      // a value of the type that it serves, if that is JSON
	params            []string // each is "path name", "query name" or "header name"
	public            bool
	serve             http.HandlerFunc
}

func (f *face) typedRoutes(version string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", f.plain(func(_ http.ResponseWriter, r *http.Request, _ api.Caller) error {
		return api.Errorf(api.NotFound, "there is no route %.20s %.200q; /openapi.json lists them", r.Method, r.URL.Path)
	}))
	f.api = humago.New(mux, openAPI(version))
	f.catalogRoutes()
	f.contextRoutes()
	f.executorRoutes()
	f.taskRoutes()
	f.hostRoutes(version)
	f.signInRoutes()
	f.markdownRoute()
	f.describe(f.plainRoutes())
	return mux
}

// plain gives a handler its caller, and sends the error that it returns before it has written.
func (f *face) plain(serve func(http.ResponseWriter, *http.Request, api.Caller) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r, guard.Caller(r.Context())); err != nil {
			f.refuse(r.Context(), err).write(w)
		}
	}
}

// route registers a typed route, given as "METHOD /path", that answers with an Out.
func route[In, Out any](f *face, pattern, id, summary string, serve func(context.Context, api.Caller, *In) (Out, error)) {
	type response struct{ Body Out }
	huma.Register(f.api, f.operation(pattern, id, summary), func(ctx context.Context, in *In) (*response, error) {
		out, err := serve(ctx, guard.Caller(ctx), in)
		if err != nil {
			return nil, f.refuse(ctx, err)
		}
		return &response{out}, nil
	})
}

// action registers a typed route that answers with no content.
func action[In any](f *face, pattern, id, summary string, serve func(context.Context, api.Caller, *In) error) {
	huma.Register(f.api, f.operation(pattern, id, summary), func(ctx context.Context, in *In) (*struct{}, error) {
		if err := serve(ctx, guard.Caller(ctx), in); err != nil {
			return nil, f.refuse(ctx, err)
		}
		return nil, nil
	})
}

// Paging is the part of a query that all lists share.
type Paging struct {
	Cursor string `query:"cursor" doc:"The \"next\" of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"100" default:"50"`
}

// ByID names what a route acts on.
type ByID struct {
	ID string `path:"id"`
}
