package a2aface

import (
	"bytes"
	"encoding/json"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// Stock clients take 4 MiB in one message. These weights add up to less.
const (
	contentRoom = 3 << 20   // for what a snapshot or an event carries itself
	linkRoom    = 768 << 10 // for the links that stand in for the rest
	linkWeight  = 2 << 10   // the most of one link, with what is said of it
	overhead    = 160       // of one artifact, message or part, beyond what it holds
)

// A room is what is left of a budget.
type room int

// take spends a weight if there is room for it.
func (r *room) take(weight int) bool {
	if weight > int(*r) {
		return false
	}
	*r -= room(weight)
	return true
}

// weigh returns no less than the bytes that a value takes on any binding: JSON escapes text, and
// protobuf is the larger for numbers and small values.
func weigh(value any) int {
	const framing = 16
	weight := framing
	switch v := value.(type) {
	case string:
		weight += len(v)
		for _, r := range v {
			switch {
			case r == '"' || r == '\\' || r == '\n' || r == '\t':
				weight++
			case r < ' ' || r == '<' || r == '>' || r == '&' || r == '\u2028' || r == '\u2029' || r == '\uFFFD':
				weight += len(`\u0000`) - 1
			}
		}
	case json.Number:
		weight += len(v)
	case []any:
		for _, element := range v {
			weight += weigh(element)
		}
	case map[string]any:
		for key, element := range v {
			weight += weigh(key) + weigh(element)
		}
	case a2a.ContentParts:
		weight += overhead
		for _, p := range v {
			weight += weigh(p.Text()) + weigh(p.Data()) + weigh(string(p.URL())) + weigh(p.Filename) + weigh(p.MediaType) + weigh(p.Metadata)
			weight += overhead + 2*len(p.Raw()) // 0.3's REST has base64 twice
		}
	case *a2a.Message:
		weight += weigh(v.ID) + weigh(v.ContextID) + weigh(string(v.TaskID)) + weigh(v.Metadata) + weigh(v.Parts)
	}
	return weight
}

// plain returns a value as the maps and slices of its JSON, which is all that the SDK converts.
func plain[T any](value any) (result T) {
	data, _ := json.Marshal(value) // the core holds only what it could store as JSON
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&result)
	return result
}

type object = map[string]any
