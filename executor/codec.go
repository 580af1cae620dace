package executor

import (
	"strings"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// valid repairs text that protobuf would refuse to send.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// repairing is a plugin's codec. Any of its strings may come from a command's output or a file's
// name, and one stray byte must not end the turn.
type repairing struct{ encoding.CodecV2 }

func (c repairing) Marshal(v any) (mem.BufferSlice, error) {
	data, err := c.CodecV2.Marshal(v)
	message, ok := v.(proto.Message)
	if err == nil || !ok {
		return data, err
	}
	message = proto.Clone(message) // Its lists are the executor's own.
	_ = protorange.Range(message.ProtoReflect(), repair)
	return c.CodecV2.Marshal(message)
}

func repair(path protopath.Values) error {
	last := path.Index(-1)
	text, ok := last.Value.Interface().(string)
	if !ok {
		return nil
	}
	repaired, parent := protoreflect.ValueOfString(valid(text)), path.Index(-2).Value
	switch last.Step.Kind() {
	case protopath.FieldAccessStep:
		parent.Message().Set(last.Step.FieldDescriptor(), repaired)
	case protopath.ListIndexStep:
		parent.List().Set(last.Step.ListIndex(), repaired)
	}
	return nil
}
