package a2aface

import (
	"bytes"
	"slices"
	"strconv"
	"testing"

	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/guard"
)

func TestAnEventHasTheSameBytesEachTime(t *testing.T) {
	metadata := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for i := range 100 {
		metadata.Fields[strconv.Itoa(i)] = structpb.NewNullValue()
	}
	first, _ := new(codec).Marshal(&a2apb.Task{Metadata: metadata})
	second, _ := new(codec).Marshal(&a2apb.Task{Metadata: metadata})
	if len(first) == 0 || !bytes.Equal(first, second) {
		t.Errorf("got %x and then %x", first, second)
	}
}

func TestDataThatGRPCWouldLoseIsRefused(t *testing.T) {
	service := grpcService{call: &call{}}
	part := &a2apb.Part{Content: &a2apb.Part_Data{Data: structpb.NewNumberValue(1)}}
	service.checkData(&a2apb.SendMessageRequest{Message: &a2apb.Message{Parts: []*a2apb.Part{part}}})
	if api.CodeOf(service.call.invalid) != api.UnsupportedContent {
		t.Errorf("got %v", service.call.invalid)
	}
}

func TestARequestOfTinyValuesIsNotDecoded(t *testing.T) {
	for _, values := range []int{guard.MaxValues, guard.MaxValues + 1} {
		list := &structpb.ListValue{Values: slices.Repeat([]*structpb.Value{{}}, values-2)} // with the part and the key
		data := structpb.NewStructValue(&structpb.Struct{Fields: map[string]*structpb.Value{"a": structpb.NewListValue(list)}})
		var c codec
		var got a2apb.SendMessageRequest
		wire, _ := c.Marshal(&a2apb.SendMessageRequest{Message: &a2apb.Message{Parts: []*a2apb.Part{{Content: &a2apb.Part_Data{Data: data}}}}})
		err := c.Unmarshal(wire, &got)
		if over := values > guard.MaxValues; err != nil || (c.refusal != nil) != over || (got.GetMessage() == nil) != over {
			t.Errorf("%d values: %v, refused with %v", values, err, c.refusal)
		}
	}
}
