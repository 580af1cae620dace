package guard

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"reflect"
	"strings"

	"github.com/pillion-dev/pillion/host/api"
)

// ErrRevoked is the cause with which a request's context ends when its credential is removed or
// its rights change.
var ErrRevoked = api.Errorf(api.Forbidden, "this credential has been changed or revoked")

// A digest stands for a secret, so that comparing takes the same time whatever the lengths.
type digest [sha256.Size]byte

func digestOf(username, secret string) digest {
	return sha256.Sum256([]byte(username + ":" + secret))
}

// A visit is an authenticated request in progress.
type visit struct {
	proof digest
	who   api.Caller
	end   context.CancelCauseFunc
}

type visitKey struct{}

// Caller returns who sent a request that passed [Guard.Require].
func Caller(ctx context.Context) api.Caller {
	if v, ok := ctx.Value(visitKey{}).(*visit); ok {
		return v.who
	}
	return api.Caller{}
}

// Require goes around the routes that need a credential. Only then does it read the body and check
// its nesting, so that a stranger costs no memory.
func (g *Guard) Require(next http.Handler) http.Handler {
	next = g.readBody(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, end := context.WithCancelCause(r.Context())
		defer end(nil)
		v := &visit{proof: proofOf(r), end: end}
		if !g.enter(v) {
			// No Basic challenge: a browser would ask for a password, and then send it unasked.
			w.Header().Set("WWW-Authenticate", `Bearer realm="pillion"`)
			problem := "the credential is not valid"
			if r.Header.Get("Authorization") == "" {
				problem = "a credential is required"
			}
			g.refuse(w, r, http.StatusUnauthorized, `%s; send "Authorization: Bearer TOKEN" with the host's token`, problem)
			return
		}
		defer g.leave(v)
		next.ServeHTTP(w, r.WithContext(context.WithValue(ctx, visitKey{}, v)))
	})
}

func proofOf(r *http.Request) digest {
	if username, password, ok := r.BasicAuth(); ok && username != "" {
		return digestOf(username, password)
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return digestOf("", strings.TrimSpace(token))
	}
	return digest{}
}

// enter identifies a visit under the lock, so that no reload can miss it.
func (g *Guard) enter(v *visit) (ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if v.who, ok = g.identify(v.proof); ok {
		g.visits[v] = struct{}{}
	}
	return ok
}

func (g *Guard) leave(v *visit) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.visits, v)
}

// identify compares a proof with every credential, whichever matches. It needs g.mu.
func (g *Guard) identify(proof digest) (who api.Caller, ok bool) {
	try := func(username, secret string, caller api.Caller) {
		want := digestOf(username, secret)
		if subtle.ConstantTimeCompare(proof[:], want[:]) == 1 && secret != "" {
			who, ok = caller, true
		}
	}
	if _, ok = g.sessions[proof]; ok {
		who = api.Owner()
	}
	cfg := g.options.Config()
	try("", g.options.OwnerToken, api.Owner())
	try("", cmp.Or(cfg.Token, g.options.Token), api.Caller{Principal: api.DefaultPrincipal, MayApprove: true, MayOperate: true})
	for id, c := range cfg.Credentials {
		caller, _ := cfg.Caller(id)
		try(c.Username, c.Secret, caller)
	}
	return who, ok
}

// Reloaded ends the requests whose credential the new configuration has removed or changed.
func (g *Guard) Reloaded() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.endRevoked()
}

func (g *Guard) endRevoked() {
	for v := range g.visits {
		if who, ok := g.identify(v.proof); !ok || !reflect.DeepEqual(who, v.who) {
			v.end(ErrRevoked)
		}
	}
}
