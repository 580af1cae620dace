package a2aface

import (
	"context"
	"net/http"

	a2agrpc "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/grpc"

	"github.com/pillion-dev/pillion/host/api"
)

// serveGRPC makes a server for each call. One that never listens is only a table of methods, and
// so it always has the current limit.
func (f *Face) serveGRPC(c *call, w http.ResponseWriter, r *http.Request) {
	wire := new(codec)
	server := grpc.NewServer(
		grpc.MaxRecvMsgSize(int(f.core.Config().Limits.BodyBytes)),
		grpc.ForceServerCodec(wire),
		grpc.UnaryInterceptor(func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (_ any, err error) {
			defer f.survive(&err)
			if wire.refusal != nil {
				return nil, wire.refusal
			}
			return next(ctx, req)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) (err error) {
			defer f.survive(&err)
			return next(service, checkedStream{stream, wire})
		}),
	)
	defer server.Stop()
	a2apb.RegisterA2AServiceServer(server, grpcService{a2agrpc.NewHandler(f), c})
	server.ServeHTTP(w, r)
}

// survive keeps a panic to its call, as net/http does. gRPC would let it end the host.
func (f *Face) survive(err *error) {
	if cause := recover(); cause != nil {
		*err = f.panicked(cause)
	}
}

// A grpcService refuses the data that the SDK would turn into an empty object.
type grpcService struct {
	*a2agrpc.Handler
	call *call
}

func (s grpcService) SendMessage(ctx context.Context, req *a2apb.SendMessageRequest) (*a2apb.SendMessageResponse, error) {
	s.checkData(req)
	return s.Handler.SendMessage(ctx, req)
}

func (s grpcService) SendStreamingMessage(req *a2apb.SendMessageRequest, stream grpc.ServerStreamingServer[a2apb.StreamResponse]) error {
	s.checkData(req)
	return s.Handler.SendStreamingMessage(req, stream)
}

func (s grpcService) checkData(req *a2apb.SendMessageRequest) {
	for i, part := range req.GetMessage().GetParts() {
		if data := part.GetData(); data != nil && data.GetStructValue() == nil {
			s.call.invalid = api.Errorf(api.UnsupportedContent, "part %d: over gRPC, data must be an object; put the value in one", i+1)
		}
	}
}
