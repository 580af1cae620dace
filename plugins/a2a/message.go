package a2a

import (
	"bytes"
	"encoding/json"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
)

// metadataKey holds a message's choices, and what came of a task, on a Pillion.
const metadataKey = "pillion"

func newMessage(input []executor.Part) *a2a.Message {
	m := a2a.NewMessage(a2a.MessageRoleUser)
	for _, p := range input {
		switch {
		case p.Image != nil:
			m.Parts = append(m.Parts, &a2a.Part{Content: a2a.Raw(p.Image), MediaType: p.MediaType, Filename: p.Name})
		case p.Data != nil:
			value, _ := convert[any](p.Data) // The host has checked that it is JSON.
			m.Parts = append(m.Parts, &a2a.Part{Content: a2a.Data{Value: value}, Filename: p.Name})
		default:
			m.Parts = append(m.Parts, a2a.NewTextPart(p.String()))
		}
	}
	return m
}

// choices are the metadata.pillion of a message that starts a turn.
type choices struct {
	Executor string `json:"executor"`
	catalog.Request
	Instructions string          `json:"instructions,omitempty"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
}

// choose names or resets every value, so that the remote inherits none from an earlier turn.
func choose(offer *catalog.Executor, t *executor.Turn) choices {
	exactly := func(value string) catalog.Choice { return catalog.Choice{Value: value, Reset: value == ""} }
	r := catalog.Request{
		Model: exactly(t.Model), Effort: exactly(t.Effort), Options: map[string]catalog.Choice{},
		Sandbox: string(t.Sandbox), Approvals: catalog.Decline,
	}
	model, _ := offer.Model(t.Model) // The remote refuses one that it does not know.
	for _, o := range model.Options {
		r.Options[o.ID] = exactly(t.Options[o.ID])
	}
	if t.Approvals {
		r.Approvals = catalog.Ask
	}
	return choices{offer.ID, r, t.Instructions, t.OutputSchema}
}

// convert returns a value as its JSON would decode into a V.
func convert[V any](from any) (to V, err error) {
	data, err := json.Marshal(from)
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		err = decoder.Decode(&to)
	}
	return to, err
}
