package a2aface

import (
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/pillion-dev/pillion/host/internal/guard"
)

// A codec serves one gRPC call.
type codec struct {
	refusal error // of a request that was left undecoded; from Unmarshal, gRPC would make it INTERNAL
}

func (*codec) Name() string { return "proto" }

// Marshal sorts maps, as JSON does, so that an event has the same bytes on every stream.
func (*codec) Marshal(v any) ([]byte, error) {
	return proto.MarshalOptions{Deterministic: true}.Marshal(v.(proto.Message))
}

func (c *codec) Unmarshal(data []byte, v any) error {
	message := v.(proto.Message)
	if countValues(data, message.ProtoReflect().Descriptor(), protowire.DefaultRecursionLimit) > guard.MaxValues {
		c.refusal = status.Errorf(codes.InvalidArgument, "the request has more than %d values; send large data as text or as a file", guard.MaxValues)
		return nil
	}
	return proto.Unmarshal(data, message)
}

// countValues counts the elements of a message's lists and maps, down to that depth. It passes over
// what decoding will refuse.
func countValues(data []byte, message protoreflect.MessageDescriptor, depth int) (values int) {
	for len(data) > 0 && depth > 0 && values <= guard.MaxValues {
		number, kind, length := protowire.ConsumeField(data)
		if length < 0 {
			break
		}
		field := message.Fields().ByNumber(number)
		if field != nil && field.Cardinality() == protoreflect.Repeated {
			values++
		}
		if field != nil && field.Message() != nil && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(data)
			inner, _ := protowire.ConsumeBytes(data[tag:])
			below := depth - 1
			if field.IsMap() { // its entries are no level of their own
				below = depth
			}
			values += countValues(inner, field.Message(), below)
		}
		data = data[length:]
	}
	return values
}

// A checkedStream reports its codec's refusal.
type checkedStream struct {
	grpc.ServerStream
	codec *codec
}

func (s checkedStream) RecvMsg(m any) error {
	if err := s.ServerStream.RecvMsg(m); err != nil {
		return err
	}
	return s.codec.refusal
}
