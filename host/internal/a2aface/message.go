package a2aface

import (
	"encoding/json"
	"maps"
	"mime"
	"reflect"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/guard"
)

// metadataKey holds a message's choices, and a task's api.Turn.
const metadataKey = "pillion"

// readMessage converts a client's message. nesting is checked here for gRPC, whose requests the
// guard cannot read.
func readMessage(c *call, req *a2a.SendMessageRequest, nesting int) (m api.Message, err error) {
	in := req.Message
	switch {
	case in == nil:
		return m, api.Errorf(api.Invalid, "the request has no message")
	case in.ID == "":
		return m, api.Errorf(api.Invalid, "the message has no messageId; give each message a unique one")
	case in.Role == a2a.MessageRoleUnspecified:
		return m, api.Errorf(api.Invalid, "the message has no role; give it the user's")
	case len(in.Parts) == 0:
		return m, api.Errorf(api.Invalid, "the message has no parts")
	}
	deepest := 0
	encode := func(value any) json.RawMessage {
		data, failed := json.Marshal(value)
		if failed != nil {
			err = api.Errorf(api.Invalid, "the message holds a value that is not JSON: %v", failed)
		}
		deepest = max(deepest, guard.Nesting(data))
		return data
	}

	m = api.Message{ID: in.ID, ContextID: in.ContextID, TaskID: string(in.TaskID)}
	for i, p := range in.Parts {
		if p == nil || p.Content == nil {
			return m, api.Errorf(api.Invalid, "part %d of the message holds no text, data, file or URL that can be read", i+1)
		}
		part := api.Part{Text: p.Text(), Bytes: p.Raw(), URL: string(p.URL()), Name: p.Filename, MediaType: p.MediaType}
		if data, ok := p.Content.(a2a.Data); ok {
			part.Data = encode(data.Value)
		}
		if len(p.Metadata) > 0 {
			part.Metadata = encode(p.Metadata)
		}
		m.Parts = append(m.Parts, part)
	}

	metadata := map[string]any{}
	maps.Copy(metadata, in.Metadata)
	maps.Copy(metadata, req.Metadata)
	if own, ok := in.Metadata[metadataKey]; ok && !reflect.DeepEqual(own, metadata[metadataKey]) {
		return m, api.Errorf(api.Invalid, "the request and its message each have their own metadata.pillion; keep the message's")
	}
	choices := encode(metadata[metadataKey])
	if delete(metadata, metadataKey); len(metadata) > 0 {
		m.Metadata = encode(metadata)
	}
	if err != nil {
		return m, err
	}
	if deepest > nesting {
		return m, api.Errorf(api.Invalid, "the message's data is nested deeper than %d levels (limits.nesting)", nesting)
	}
	if m.Choices, err = api.ParseChoices(choices); err != nil {
		return m, err
	}
	err = c.choose(m.Choices.Executor)
	m.Choices.Executor = c.executor
	return m, err
}

// readOutputModes reports whether a client takes only text. No modes at all means any.
func readOutputModes(modes []string) (textOnly bool, err error) {
	text, data := len(modes) == 0, len(modes) == 0
	for _, mode := range modes {
		switch kind, _, _ := mime.ParseMediaType(mode); kind {
		case "text/plain", "text/*", "text": // the last is common among 0.3 clients
			text = true
		case "application/json", "application/*":
			data = true
		case "*/*":
			text, data = true, true
		}
	}
	if !text {
		return false, api.Errorf(api.UnsupportedContent, "answers are text/plain, which acceptedOutputModes (%.200s) leaves out; add it", strings.Join(modes, ", "))
	}
	return !data, nil
}
