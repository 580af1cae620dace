package mcp

import (
	"context"
	"net/http"
	"net/url"

	"github.com/pillion-dev/pillion/host/api"
)

type contextRef struct {
	ContextID string `json:"contextId" range:"1..256"`
}

type checkpointInput struct {
	contextRef
	Text    string `json:"text" range:"0..65536" jsonschema:"Such as the goal, decisions, the taskId and cursor, and the next step."`
	Version int    `json:"version" range:"0..1000000000"`
}

type checkpointVersion struct {
	Version int `json:"version"`
}

// notesPath returns the route of a conversation's notes, if it is this folder's.
func (c *call) notesPath(ctx context.Context, id string) (string, error) {
	conversation, err := c.conversation(ctx, id)
	return "/v1/contexts/" + url.PathEscape(conversation.ID) + "/notes", err
}

func (c *call) readCheckpoint(ctx context.Context, in contextRef) (notes api.Notes, err error) {
	path, err := c.notesPath(ctx, in.ContextID)
	if err == nil {
		err = c.host.Call(ctx, http.MethodGet, path, nil, &notes)
	}
	return notes, err
}

func (c *call) updateCheckpoint(ctx context.Context, in checkpointInput) (stored checkpointVersion, err error) {
	path, err := c.notesPath(ctx, in.ContextID)
	if err != nil {
		return stored, err
	}
	err = c.host.Call(ctx, http.MethodPut, path, api.Notes{Text: in.Text, Version: in.Version}, &stored)
	if api.CodeOf(err) == api.Conflict {
		return stored, &failure{api.Conflict, err.Error(), fixInput, "Call pillion_checkpoint_read, merge your change, and write with that version."}
	}
	return stored, unacknowledged(err, "Call pillion_checkpoint_read, and repeat this call if the version is unchanged.")
}
