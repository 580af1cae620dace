package executor

//go:generate protoc --go_out=internal/pb --go_opt=paths=source_relative --go-grpc_out=internal/pb --go-grpc_opt=paths=source_relative executor.proto

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pillion-dev/pillion/executor/internal/pb"
)

// Protocol is the version of the wire. It changes only when an old plugin could not work.
const Protocol = 1

const (
	maxMessage = 256 << 20

	// A fixed window spares the pings with which gRPC would otherwise size it after each message.
	window = 1 << 20
)

var handshake = plugin.HandshakeConfig{ProtocolVersion: Protocol, MagicCookieKey: "PILLION_PLUGIN", MagicCookieValue: "executor"}

// grpcPlugin registers the service with go-plugin. The host needs only the connection.
type grpcPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	server *server
}

func pluginSet(s *server) plugin.PluginSet {
	return plugin.PluginSet{"executor": grpcPlugin{server: s}}
}

func (p grpcPlugin) GRPCServer(_ *plugin.GRPCBroker, s *grpc.Server) error {
	pb.RegisterExecutorServer(s, p.server)
	return nil
}

func (grpcPlugin) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return pb.NewExecutorClient(conn), nil
}

func errorToWire(err error) *pb.Error {
	if err == nil {
		return nil
	}
	e := AsError(err)
	return &pb.Error{Code: string(e.Code), Message: valid(e.Message), Retryable: e.Retryable, Remedy: valid(e.Remedy)}
}

func errorFromWire(e *pb.Error) error {
	if e == nil {
		return nil
	}
	code := Code(e.Code)
	if code == "" {
		code = Internal
	}
	return &Error{Code: code, Message: e.Message, Retryable: e.Retryable, Remedy: e.Remedy}
}

// toStatus makes err the result of a call.
func toStatus(err error) error {
	if err == nil {
		return nil
	}
	e := errorToWire(err)
	s, failed := status.New(codes.Unknown, e.Message).WithDetails(e)
	if failed != nil {
		return errors.Join(err, failed)
	}
	return s.Err()
}

var errHungUp = Errorf(Unavailable, "the connection to the plugin ended")

// fromStatus turns the failure of a call into an *Error.
func fromStatus(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return errHungUp
	}
	s := status.Convert(err)
	for _, detail := range s.Details() {
		if e, ok := detail.(*pb.Error); ok {
			return errorFromWire(e)
		}
	}
	switch s.Code() {
	case codes.Unimplemented:
		return Errorf(Unsupported, "the plugin does not implement this")
	case codes.DeadlineExceeded:
		return Errorf(TimedOut, "the plugin did not answer in time")
	case codes.Unavailable, codes.Canceled:
		return errHungUp
	default:
		return Errorf(Internal, "%s", s.Message())
	}
}

// raw reads a *_json field. Text that is not JSON becomes a JSON string, so that one plugin's
// mistake cannot make a stored task or the catalog impossible to encode.
func raw(text string) json.RawMessage {
	if text == "" {
		return nil
	}
	data := []byte(text)
	if !json.Valid(data) {
		data, _ = json.Marshal(text)
	}
	return data
}

func each[A, B any](all []A, convert func(A) B) []B {
	if len(all) == 0 {
		return nil
	}
	converted := make([]B, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}
