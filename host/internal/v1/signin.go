package v1

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/pillion-dev/pillion/host/api"
)

// A token lasts only as long as its host, so whoever takes the port afterwards learns nothing of
// use. To get a token from the next launch, a browser leaves a public key when it redeems its code,
// and later signs that launch's challenge.
const (
	signInPath = "/v1/signin"
	keyLife    = 30 * 24 * time.Hour // since its last use
)

type signInCode struct {
	Code string `json:"code"`
}

type signInChallenge struct {
	Challenge string `json:"challenge" doc:"It changes with each launch of the host."`
}

type signIn struct {
	Code      string `json:"code,omitempty"`
	Key       []byte `json:"key,omitempty" doc:"An Ed25519 public key: to remember with a code, or else to check the signature."`
	Signature []byte `json:"signature,omitempty" doc:"Of the challenge."`
}

type signInToken struct {
	Token string `json:"token" doc:"The owner's rights, until it is signed out or the host stops."`
}

type signOut struct {
	Key []byte `json:"key,omitempty"`
}

func (f *face) signInRoutes() {
	challenge := rand.Text()
	route(f, "POST /v1/signin/codes", "createSignInCode", "Make a one-time code that signs a browser in (owner)",
		func(_ context.Context, who api.Caller, _ *struct{}) (signInCode, error) {
			if !who.Owner {
				return signInCode{}, api.Errorf(api.Forbidden, "only the owner can sign a browser in; run `pillion open`")
			}
			return signInCode{f.guard.NewCode()}, nil
		})
	route(f, "GET "+signInPath, "getSignInChallenge", "Get the text that a remembered key must sign",
		func(context.Context, api.Caller, *struct{}) (signInChallenge, error) {
			return signInChallenge{challenge}, nil
		})
	route(f, "POST "+signInPath, "signIn", "Exchange a code, or a remembered key's signature, for a token",
		func(ctx context.Context, _ api.Caller, in *struct{ Body signIn }) (signInToken, error) {
			return f.signIn(ctx, in.Body, challenge)
		})
	action(f, "POST /v1/signout", "signOut", "Forget a browser's key, and revoke the tokens from signing in",
		func(ctx context.Context, _ api.Caller, in *struct{ Body signOut }) error {
			defer f.guard.SignOut(ctx, string(in.Body.Key)) // last, or the key could get a new token
			if err := os.Remove(f.keyFile(ctx, in.Body.Key)); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return nil
		})
}

func (f *face) signIn(ctx context.Context, in signIn, challenge string) (signInToken, error) {
	if len(in.Key) != 0 && len(in.Key) != ed25519.PublicKeySize {
		return signInToken{}, api.Errorf(api.Invalid, "key must be the %d bytes of an Ed25519 public key", ed25519.PublicKeySize)
	}
	file := f.keyFile(ctx, in.Key)
	if in.Code == "" {
		known, err := os.Stat(file)
		if err != nil || time.Since(known.ModTime()) > keyLife || !ed25519.Verify(in.Key, []byte(challenge), in.Signature) {
			return signInToken{}, api.Errorf(api.Forbidden, "this host does not know this browser; run `pillion open`")
		}
		in.Code = f.guard.NewCode()
	}
	token, ok := f.guard.Redeem(in.Code, string(in.Key))
	if !ok {
		return signInToken{}, api.Errorf(api.Forbidden, "the sign-in code has been used, or has expired; run `pillion open` again")
	}
	if file != "" {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte("\n"), 0o600)); err != nil {
			f.core.Log().Warn("this browser will have to sign in again after a restart", "error", err)
		}
	}
	return signInToken{token}, nil
}

// keyFile names the file whose presence admits a key, or is empty if there can be none. A key
// counts only at the address where it was left: a program that has taken that address cannot pass
// a signature on to the host at another.
func (f *face) keyFile(ctx context.Context, key []byte) string {
	dir := f.core.Config().StateDir
	if dir == "" || len(key) == 0 {
		return ""
	}
	name := sha256.Sum256(fmt.Appendf(nil, "%v %x", ctx.Value(http.LocalAddrContextKey), key))
	return filepath.Join(dir, "browsers", fmt.Sprintf("%x", name))
}
