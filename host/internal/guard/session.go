package guard

import (
	"context"
	"crypto/rand"
	"maps"
	"time"
)

const codeLifetime = 2 * time.Minute

// NewCode returns a sign-in code for the console, good for one use in the next two minutes.
func (g *Guard) NewCode() string {
	code, now := rand.Text(), time.Now()
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.codes, func(_ digest, expiry time.Time) bool { return now.After(expiry) })
	g.codes[digestOf("", code)] = now.Add(codeLifetime)
	return code
}

// Redeem trades a code for an owner's token that lasts until it is signed out or the host stops.
// browser, unless empty, names who gets it.
func (g *Guard) Redeem(code, browser string) (token string, ok bool) {
	key := digestOf("", code)
	g.mu.Lock()
	defer g.mu.Unlock()
	expiry := g.codes[key]
	delete(g.codes, key)
	if time.Now().After(expiry) {
		return "", false
	}
	token = rand.Text()
	g.sessions[digestOf("", token)] = browser
	return token, true
}

// SignOut revokes a browser's tokens, and the request's own if that came from [Guard.Redeem] too.
// The request must have passed [Guard.Require].
func (g *Guard) SignOut(ctx context.Context, browser string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.sessions, ctx.Value(visitKey{}).(*visit).proof)
	maps.DeleteFunc(g.sessions, func(_ digest, holder string) bool { return holder == browser && browser != "" })
	g.endRevoked()
}
