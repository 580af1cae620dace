package guard

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"maps"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/host/api"
)

const codeLifetime = 2 * time.Minute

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

type callerKey struct{}

// Caller returns who sent a request that passed [Guard.Require].
func Caller(ctx context.Context) api.Caller {
	who, _ := ctx.Value(callerKey{}).(api.Caller)
	return who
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
		next.ServeHTTP(w, r.WithContext(context.WithValue(ctx, callerKey{}, v.who)))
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

// identify compares a proof with every credential, whichever matches.
func (g *Guard) identify(proof digest) (who api.Caller, ok bool) {
	try := func(username, secret string, caller api.Caller) {
		want := digestOf(username, secret)
		if subtle.ConstantTimeCompare(proof[:], want[:]) == 1 && secret != "" {
			who, ok = caller, true
		}
	}
	cfg := g.options.Config()
	try("", g.options.OwnerToken, api.Owner())
	try("", g.consoleToken, api.Owner())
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
	for v := range g.visits {
		if who, ok := g.identify(v.proof); !ok || !reflect.DeepEqual(who, v.who) {
			v.end(ErrRevoked)
		}
	}
}

// NewCode returns a sign-in code for the console, good for one use in the next two minutes.
func (g *Guard) NewCode() string {
	code, now := rand.Text(), time.Now()
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.codes, func(_ digest, expiry time.Time) bool { return now.After(expiry) })
	g.codes[digestOf("", code)] = now.Add(codeLifetime)
	return code
}

// Redeem trades a code for an owner's token that lasts until the host stops.
func (g *Guard) Redeem(code string) (token string, ok bool) {
	key := digestOf("", code)
	g.mu.Lock()
	defer g.mu.Unlock()
	expiry := g.codes[key]
	delete(g.codes, key)
	if time.Now().After(expiry) {
		return "", false
	}
	return g.consoleToken, true
}
