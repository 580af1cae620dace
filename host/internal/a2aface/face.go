// Package a2aface serves a host's core as an A2A agent: 1.0 over JSON-RPC, REST and gRPC, and 0.3
// over JSON-RPC and REST. The SDK's transports parse and encode; one handler converts.
package a2aface

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	sdklog "github.com/a2aproject/a2a-go/v2/log"
	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/core"
	"github.com/pillion-dev/pillion/host/internal/guard"
)

// keepAlive is well below the idle timeouts of proxies and clients.
const keepAlive = 10 * time.Second

// Options configure a Face.
type Options struct {
	Version string
	Card    func(*a2a.AgentCard) // edits each card before it is served
}

// A Face is the A2A side of a host.
type Face struct {
	core    *core.Core
	options Options
	pusher  *pusher
	sdkLog  *slog.Logger

	rpc, rest map[a2a.ProtocolVersion]http.Handler
}

// Mount adds the agent cards and every binding to mux, and resumes the push notifications that the
// last run left undelivered. The caller must Close the Face.
func Mount(mux *http.ServeMux, c *core.Core, g *guard.Guard, o Options) *Face {
	f := &Face{core: c, options: o, pusher: startPusher(c)}

	// All that the SDK logs is about one client's connection, such as that it hung up.
	debug := c.Log().Named("a2a").StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug})
	f.sdkLog = slog.New(slog.NewTextHandler(debug, nil))

	transport := []a2asrv.TransportOption{a2asrv.WithTransportKeepAlive(keepAlive), a2asrv.WithTransportPanicHandler(f.panicked)}
	f.rpc = map[a2a.ProtocolVersion]http.Handler{
		a2a.Version:   a2asrv.NewJSONRPCHandler(f, transport...),
		a2av0.Version: a2av0.NewJSONRPCHandler(f, transport...),
	}
	f.rest = map[a2a.ProtocolVersion]http.Handler{
		a2a.Version:   a2asrv.NewRESTHandler(f, transport...),
		a2av0.Version: a2av0.NewRESTHandler(f, transport...),
	}

	rpc := g.Require(f.binding(a2a.TransportProtocolJSONRPC, f.serveJSONRPC))
	rest := g.Require(f.binding(a2a.TransportProtocolHTTPJSON, f.serveREST))
	// Some clients look for the card below a URL with a path, and others at it.
	mux.HandleFunc("GET /executors/{executor}", f.serveCard)
	mux.HandleFunc("GET /executors/{executor}/{$}", f.serveCard)
	for _, root := range []string{"", "/executors/{executor}"} {
		mux.HandleFunc("GET "+root+a2asrv.WellKnownAgentCardPath, f.serveCard)
		mux.Handle("POST "+root+"/a2a", rpc)
		mux.Handle("POST "+root+"/a2a/{$}", rpc)
		for _, method := range []string{"GET ", "POST ", "DELETE "} {
			mux.Handle(method+root+"/a2a/rest/{path...}", rest)
		}
	}
	mux.Handle("POST "+guard.GRPCPath, g.Require(f.binding(a2a.TransportProtocolGRPC, f.serveGRPC)))
	return f
}

// Close gives the last push notifications a moment to leave. The rest wait for the next run.
func (f *Face) Close() { f.pusher.close() }

func (f *Face) panicked(cause any) error {
	f.core.Log().Error("an A2A call panicked", "cause", cause)
	return a2a.ErrInternalError
}

// A call is what the handler knows of a request beyond its parameters.
type call struct {
	ctx      context.Context // ends when the client leaves or its credential is revoked
	who      api.Caller
	base     string
	binding  a2a.TransportProtocol
	version  a2a.ProtocolVersion
	executor string // from the path or the tenant, if either names one
	invalid  error  // found before the SDK parsed the request

	refusal atomic.Pointer[refusal] // for REST, which writes its own errors
}

type callKey struct{}

// binding prepares a request for one of the SDK's transports.
func (f *Face) binding(name a2a.TransportProtocol, serve func(*call, http.ResponseWriter, *http.Request)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &call{
			ctx:      r.Context(),
			who:      guard.Caller(r.Context()),
			base:     guard.BaseURL(r),
			binding:  name,
			version:  a2a.Version,
			executor: r.PathValue("executor"),
		}
		if v := askedVersion(r); v != "" && v != a2a.Version && v != a2av0.Version {
			c.invalid = a2a.NewError(a2a.ErrVersionNotSupported, fmt.Sprintf("A2A-Version %.20q is not supported; valid: 1.0, 0.3", v))
		}
		for _, header := range []string{a2a.SvcParamExtensions, "X-" + a2a.SvcParamExtensions} {
			if strings.Contains(strings.Join(r.Header.Values(header), ","), turnExtension) {
				w.Header().Set(header, turnExtension)
			}
		}
		// A transport whose context ends closes its stream without a word. So only the handler
		// sees the end, and tells the client why.
		ctx := context.WithValue(context.WithoutCancel(c.ctx), callKey{}, c)
		serve(c, w, r.WithContext(sdklog.AttachLogger(ctx, f.sdkLog)))
	})
}

// askedVersion returns the major and minor version that a request names, if any.
func askedVersion(r *http.Request) a2a.ProtocolVersion {
	version := r.Header.Get(a2a.SvcParamVersion)
	if version == "" {
		version = r.URL.Query().Get(a2a.SvcParamVersion)
	}
	numbers := strings.SplitN(version, ".", 3)
	return a2a.ProtocolVersion(strings.Join(numbers[:min(2, len(numbers))], "."))
}

// choose names the call's executor, which may be named more than once but only alike.
func (c *call) choose(executor string) error {
	switch {
	case c.executor == "":
		c.executor = executor
	case executor != "" && executor != c.executor:
		return api.Errorf(api.Invalid, "the request names two executors, %.80q and %.80q; the URL, the tenant and metadata.pillion.executor must agree", c.executor, executor)
	}
	return nil
}

// admit checks what every method shares.
func (f *Face) admit(c *call, tenant string) error {
	if c.invalid != nil {
		return c.invalid
	}
	if err := c.choose(tenant); err != nil || c.executor == "" {
		return err
	}
	if _, err := f.core.Catalog(c.who).Executor(c.executor); err != nil {
		return api.Errorf(api.Invalid, "%v", err)
	}
	return nil
}

// answer runs the body of a method that has one result.
func answer[T any](ctx context.Context, f *Face, tenant string, body func(*call) (T, error)) (result T, err error) {
	c := ctx.Value(callKey{}).(*call)
	if err = f.admit(c, tenant); err == nil {
		result, err = body(c)
	}
	return result, c.refuse(err)
}
