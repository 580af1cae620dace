package core

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

const (
	maxID       = 256
	maxParts    = 256
	maxMetadata = 256 << 10
	maxTitle    = 80
)

// Send starts a task or, if the message names one, steers it or answers its request. A message that
// the principal has sent before rejoins its task. Once Send returns, ctx no longer matters.
func (c *Core) Send(ctx context.Context, who api.Caller, m api.Message) (*Stream, error) {
	m.ID, m.Role = cmp.Or(m.ID, newID()), api.User
	digest, err := checkMessage(m)
	if err != nil {
		return nil, err
	}
	m.Parts = unpackLarge(m.Parts)
	unlock, err := c.locks.lock(ctx, "message", who.Principal, m.ID)
	if err != nil {
		return nil, err
	}
	defer unlock()

	switch first, err := c.journal.Receipt(who.Principal, m.ID); {
	case err == nil && sameMessage(first, m, digest):
		return c.Subscribe(ctx, who, first.TaskID)
	case err == nil:
		return nil, api.Errorf(api.Invalid, "messageId %q was already used for other content; give each new message an id of its own", m.ID)
	case !errors.Is(err, journal.ErrNotFound):
		return nil, storeError(err, nil)
	case m.TaskID != "":
		return c.join(ctx, who, m, digest)
	default:
		return c.begin(ctx, order{who: who, message: m, digest: digest})
	}
}

// checkMessage checks a message's shape, and returns the digest of its content.
func checkMessage(m api.Message) ([]byte, error) {
	for _, id := range []string{m.ID, m.ContextID, m.TaskID} {
		if len(id) > maxID || strings.ContainsFunc(id, unicode.IsControl) {
			return nil, api.Errorf(api.Invalid, "%.40q is no valid id; use at most %d bytes and no control characters", id, maxID)
		}
	}
	if len(m.Parts) == 0 || len(m.Parts) > maxParts {
		return nil, api.Errorf(api.Invalid, "a message holds 1 to %d parts, not %d", maxParts, len(m.Parts))
	}
	size := len(m.Metadata) + len(m.Choices.Instructions) + len(m.Choices.OutputSchema)
	for i, p := range m.Parts {
		if len(slices.DeleteFunc([]int{len(p.Text), len(p.Data), len(p.Bytes), len(p.URL)}, func(n int) bool { return n == 0 })) > 1 {
			return nil, api.Errorf(api.Invalid, "part %d holds more than one of text, data, bytes and a URL; give each a part of its own", i+1)
		}
		size += len(p.Metadata) + len(p.Name) + len(p.MediaType)
	}
	if size > maxMetadata {
		return nil, api.Errorf(api.Invalid, "a message's metadata may take %d KiB; send larger things as parts", maxMetadata>>10)
	}
	m.ID, m.ContextID, m.TaskID, m.Choices.Env = "", "", "", nil
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(m); err != nil {
		return nil, api.Errorf(api.Invalid, "the message holds data that is not JSON: %v", err)
	}
	return hash.Sum(nil), nil
}

// sameMessage allows a second sending to name the task and context that the first was given.
func sameMessage(first journal.Receipt, m api.Message, digest []byte) bool {
	return (len(first.Digest) == 0 || bytes.Equal(first.Digest, digest)) &&
		cmp.Or(m.TaskID, first.TaskID) == first.TaskID && cmp.Or(m.ContextID, first.ContextID) == first.ContextID
}

// An order asks for a new task.
type order struct {
	who       api.Caller
	message   api.Message
	digest    []byte
	operation *executor.Operation // in place of the message's parts
	parent    *task               // that delegates it
}

// begin checks an order, stores its task and queues it.
func (c *Core) begin(ctx context.Context, o order) (*Stream, error) {
	id := cmp.Or(o.message.ContextID, newID())
	unlock, err := c.locks.lock(ctx, "context", o.who.Principal, id)
	if err != nil {
		return nil, err
	}
	defer unlock()

	conversation, err := c.journal.Context(o.who.Principal, id)
	switch {
	case errors.Is(err, journal.ErrNotFound):
		conversation = journal.Context{Principal: o.who.Principal, Context: api.Context{ID: id, Title: title(o), CreatedAt: now()}}
	case err != nil:
		return nil, storeError(err, nil)
	case conversation.Deleted:
		return nil, api.Errorf(api.NotFound, "context %q was deleted; leave contextId out to start a new conversation", id)
	case conversation.Archived:
		return nil, api.Errorf(api.Conflict, "context %q is archived; unarchive it first", id)
	}
	t, err := c.plan(ctx, o, &conversation)
	if err != nil {
		return nil, err
	}
	if err := c.reserve(conversation.Key, t); err != nil {
		return nil, err
	}
	conversation.UpdatedAt = t.record.CreatedAt
	t.mu.Lock()
	defer t.mu.Unlock()
	err = c.journal.Write(func(tx *journal.Tx) {
		tx.SaveContext(&conversation)
		t.record.Context = conversation.Key
		tx.AddTask(&t.record)
		t.record.History = []api.Message{tx.AddMessage(t.record, o.message, o.digest)}
	})
	if err != nil {
		c.unreserve(t)
		return nil, storeError(err, nil)
	}
	c.enqueue(t)
	c.contextChanged(conversation)
	t.announce()
	go t.run()
	return t.newStream(), nil
}

// title names a new conversation after the first line of its first message.
func title(o order) string {
	if o.operation != nil {
		return o.operation.Name
	}
	for _, p := range o.message.Parts {
		line, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(p.Text, p.Name)), "\n")
		if runes := []rune(journal.Cut(strings.TrimSpace(line), 4*maxTitle+4)); len(runes) > maxTitle {
			return string(runes[:maxTitle-1]) + "…"
		} else if len(runes) > 0 {
			return string(runes)
		}
	}
	return "Untitled"
}

// newID is ordered by time, which keeps the journal's indexes compact.
func newID() string { return uuid.Must(uuid.NewV7()).String() }
