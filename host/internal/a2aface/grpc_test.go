package a2aface

import (
	"bytes"
	"strconv"
	"testing"

	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/pillion-dev/pillion/host/api"
)

func TestAnEventHasTheSameBytesEachTime(t *testing.T) {
	metadata := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for i := range 100 {
		metadata.Fields[strconv.Itoa(i)] = structpb.NewNullValue()
	}
	first, _ := orderedCodec{}.Marshal(&a2apb.Task{Metadata: metadata})
	second, _ := orderedCodec{}.Marshal(&a2apb.Task{Metadata: metadata})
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
