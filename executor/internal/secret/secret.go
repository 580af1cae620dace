// Package secret keeps a plugin from answering anyone but the host that launched it.
package secret

import (
	"context"
	"crypto/subtle"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

// Env is the variable in which a plugin gets its secret.
const Env = "PILLION_PLUGIN_SECRET"

const key = "pillion-secret"

// A Secret belongs to one launch. It is the host's credentials.PerRPCCredentials.
type Secret string

type substitute struct{}

// Substitute makes the calls under ctx carry s, or nothing if s is empty. That is the only way to
// see whether a plugin refuses strangers, since no second connection can be made to it.
func Substitute(ctx context.Context, s Secret) context.Context {
	return context.WithValue(ctx, substitute{}, s)
}

// GetRequestMetadata adds the secret to a call.
func (s Secret) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	if other, ok := ctx.Value(substitute{}).(Secret); ok {
		s = other
	}
	if s == "" {
		return nil, nil
	}
	return map[string]string{key: string(s)}, nil
}

// RequireTransportSecurity is false: the wire is a private socket.
func (Secret) RequireTransportSecurity() bool { return false }

// Require refuses a call without the secret, before any of it is read.
func (s Secret) Require(ctx context.Context, _ *tap.Info) (context.Context, error) {
	got := strings.Join(metadata.ValueFromIncomingContext(ctx, key), "")
	if subtle.ConstantTimeCompare([]byte(got), []byte(s)) != 1 {
		return nil, status.Error(codes.Unauthenticated, "only the host that started this plugin may call it")
	}
	return ctx, nil
}
