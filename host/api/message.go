// Package api holds the values that a host takes and returns. Their JSON forms are those of its
// /v1 routes and of metadata.pillion.
package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
)

// A Message starts a turn or, if it names a task, steers it or answers its request.
type Message struct {
	ID        string `json:"id"`                  // sending it again rejoins its task; empty makes one up
	ContextID string `json:"contextId,omitempty"` // empty, or new, starts a conversation
	TaskID    string `json:"taskId,omitempty"`
	Role      Role   `json:"role" enum:"user,agent"` // set by the host
	Parts     []Part `json:"parts"`

	Choices  Choices         `json:"choices,omitzero"`
	Metadata json.RawMessage `json:"metadata,omitempty"` // an object without "pillion"; kept, and read for aliases

	// After is, in a task's history, how many items the task had when the message came.
	After int `json:"after,omitempty"`

	// TextOnly limits what A2A clients see of the task to its answer.
	TextOnly bool `json:"-"`
}

// Role says who wrote a message. An agent's messages are its requests; its answers are items.
type Role string

// The values of Role.
const (
	User  Role = "user"
	Agent Role = "agent"
)

// A Part holds one of Text, Data, Bytes and URL (data: or file:).
type Part struct {
	Text      string          `json:"text,omitempty"`
	Data      json.RawMessage `json:"data,omitempty"`
	Bytes     []byte          `json:"bytes,omitempty"`
	URL       string          `json:"url,omitempty"`
	Name      string          `json:"name,omitempty"`
	MediaType string          `json:"mediaType,omitempty"`
	Metadata  json.RawMessage `json:"metadata,omitempty"`

	// File replaces content beyond InlineLimit in a task's history. See [FilePath].
	File int `json:"file,omitempty"`
}

// Text returns a message with just that text.
func Text(text string) Message { return Message{Parts: []Part{{Text: text}}} }

// ReplyTo returns the message that gives a task that reply.
func ReplyTo(taskID string, reply executor.Reply) Message {
	data, _ := json.Marshal(struct {
		Reply executor.Reply `json:"reply"`
	}{reply})
	return Message{TaskID: taskID, Parts: []Part{{Data: data}}}
}

// Choices are a message's metadata.pillion.
type Choices struct {
	Executor string `json:"executor,omitempty"`
	catalog.Request
	Cwd          string          `json:"cwd,omitempty"`
	Instructions string          `json:"instructions,omitempty"` // for the whole conversation, with its first message
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	Steer        bool            `json:"steer,omitempty"` // never read this message as an answer

	// Env is the owner's environment for the turn's commands. It is filtered, and never stored.
	Env map[string]string `json:"env,omitempty"`
}

var choiceKeys = []string{"executor", "model", "effort", "options", "cwd", "sandbox", "approvals", "instructions", "outputSchema", "steer", "env"}

// ParseChoices reads the value of metadata.pillion. Its error is an [Invalid] one.
func ParseChoices(data []byte) (Choices, error) {
	var keys map[string]json.RawMessage
	if json.Unmarshal(data, &keys) != nil {
		return Choices{}, Errorf(Invalid, "metadata.pillion must be an object; its keys: %s", strings.Join(choiceKeys, ", "))
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !slices.Contains(choiceKeys, key) {
			return Choices{}, Errorf(Invalid, "metadata.pillion has the unknown key %.80q; valid: %s", key, strings.Join(choiceKeys, ", "))
		}
	}
	var c Choices
	if err := json.Unmarshal(data, &c); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			key := strings.TrimPrefix(wrong.Field, "Request.")
			want := strings.Replace(wrong.Type.Kind().String(), "map", "JSON object", 1)
			return Choices{}, Errorf(Invalid, "metadata.pillion.%s must be a %s, not %s", key, want, wrong.Value)
		}
		return Choices{}, Errorf(Invalid, "metadata.pillion: %v", err)
	}
	if bytes.Equal(c.OutputSchema, []byte("null")) {
		c.OutputSchema = nil
	}
	return c, nil
}
