package rig

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	a2agrpc "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// A Binding is one way for a2a-go's client to reach a host.
type Binding string

// The values of Binding.
const (
	JSONRPC   Binding = "JSON-RPC"
	REST      Binding = "REST"
	GRPC      Binding = "gRPC"
	JSONRPC03 Binding = "JSON-RPC 0.3"
	REST03    Binding = "REST 0.3"
)

// Bindings lists all of them, and Bindings10 those of A2A 1.0.
var (
	Bindings   = []Binding{JSONRPC, REST, GRPC, JSONRPC03, REST03}
	Bindings10 = []Binding{JSONRPC, REST, GRPC}
)

// Client is [API.Client] on this binding.
func (b Binding) Client(t T, a API) Client {
	t.Helper()
	return a.Client(t, map[Binding]a2aclient.FactoryOption{
		JSONRPC:   a2aclient.WithJSONRPCTransport(a.HTTP()),
		REST:      a2aclient.WithRESTTransport(a.HTTP()),
		GRPC:      a.GRPC(insecure.NewCredentials()),
		JSONRPC03: a2av0.WithJSONRPCTransport(a2av0.JSONRPCTransportConfig{Client: a.HTTP()}),
		REST03:    a2av0.WithRESTTransport(a2av0.RESTTransportConfig{Client: a.HTTP()}),
	}[b])
}

// GRPC returns a2a-go's gRPC transport, sending the token.
func (a API) GRPC(security credentials.TransportCredentials) a2aclient.FactoryOption {
	return a2agrpc.WithGRPCTransport(grpc.WithTransportCredentials(security), grpc.WithPerRPCCredentials(bearer(a.Token)), grpc.WithNoProxy())
}

func (bearer) RequireTransportSecurity() bool { return false }

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}
