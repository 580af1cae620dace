// Package guard decides which HTTP requests reach a host's routes, and on whose behalf.
package guard

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/rs/cors"

	"github.com/pillion-dev/pillion/host/config"
)

// Options configure a Guard.
type Options struct {
	Config     func() *config.Config // the current one, resolved
	Token      string                // the default principal's, unless the configuration names one
	OwnerToken string
	Log        hclog.Logger
}

// A Guard is safe for concurrent use.
type Guard struct {
	options  Options
	patience time.Duration // with a client that neither sends nor reads

	mu       sync.Mutex
	visits   map[*visit]struct{}
	codes    map[digest]time.Time // to their expiry
	sessions map[digest]string    // the tokens that codes were traded for, to their browser
}

// New returns a Guard.
func New(o Options) *Guard {
	if o.Log == nil {
		o.Log = hclog.NewNullLogger()
	}
	return &Guard{
		options:  o,
		patience: 30 * time.Second,
		visits:   map[*visit]struct{}{},
		codes:    map[digest]time.Time{},
		sessions: map[digest]string{},
	}
}

// Wrap goes around every route. It refuses a foreign Host or Origin, a body that is not JSON and
// one that is too long; answers CORS; and drops a client that stops reading.
func (g *Guard) Wrap(next http.Handler) http.Handler {
	admitted := cors.New(cors.Options{
		AllowOriginFunc: func(string) bool { return true }, // any other has been refused by now
		AllowedMethods:  []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"},
		AllowedHeaders:  []string{"*"},
		ExposedHeaders:  []string{"*"},
		MaxAge:          600,
	}).Handler(g.limitBody(next))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cfg := g.options.Config()
		out := newWriter(w, g.patience)
		defer out.arm() // for what the server has yet to flush

		if r.ContentLength != 0 && r.ProtoMajor == 1 { // the server reads the body even of a request that is refused
			_ = out.control.SetReadDeadline(time.Now().Add(g.patience))
		}
		out.Header().Set("X-Content-Type-Options", "nosniff")
		switch origin := r.Header.Get("Origin"); {
		case !knownHost(cfg, r):
			g.refuse(out, r, http.StatusForbidden, "the host name %.100q is not this server's; add it to allowed_hosts, or set public_url", r.Host)
		case origin != "" && !knownOrigin(cfg, r, origin):
			g.refuse(out, r, http.StatusForbidden, "pages from %.100q may not call this server; add that origin to allowed_origins", origin)
		default:
			admitted.ServeHTTP(out, r.WithContext(context.WithValue(r.Context(), baseKey{}, baseURL(cfg, r))))
		}
	})
}

type baseKey struct{}

// BaseURL returns the address at which a request's client reaches the host, with no trailing slash.
// The request must have passed [Guard.Wrap].
func BaseURL(r *http.Request) string {
	base, _ := r.Context().Value(baseKey{}).(string)
	return base
}

func baseURL(cfg *config.Config, r *http.Request) string {
	if cfg.PublicURL != "" {
		return strings.TrimRight(cfg.PublicURL, "/")
	}
	base := url.URL{Scheme: "http", Host: r.Host}
	if r.TLS != nil || cfg.TLS.ByProxy && r.Header.Get("X-Forwarded-Proto") == "https" {
		base.Scheme = "https"
	}
	// An embedder may have mounted the host below a prefix, and stripped it.
	if sent, err := url.ParseRequestURI(r.RequestURI); err == nil {
		if prefix, ok := strings.CutSuffix(sent.Path, r.URL.Path); ok {
			base.Path = prefix
		}
	}
	return base.String()
}

// IsGRPC reports whether r is a gRPC call.
func IsGRPC(r *http.Request) bool {
	kind := r.Header.Get("Content-Type")
	return r.ProtoMajor == 2 && (kind == "application/grpc" || strings.HasPrefix(kind, "application/grpc+"))
}
