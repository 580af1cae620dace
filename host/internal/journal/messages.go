package journal

import (
	"cmp"
	"slices"

	"github.com/pillion-dev/pillion/host/api"
)

// AddMessage adds to a task's history, and returns the message as the history shows it: with large
// parts moved to files. Receipt finds a user's message again.
func (tx *Tx) AddMessage(t Task, m api.Message, digest []byte) api.Message {
	m.Choices.Env = nil
	m.TaskID, m.ContextID, m.After = t.ID, t.ContextID, len(t.Items)
	m.Parts = slices.Clone(m.Parts)
	for i, p := range m.Parts {
		if len(p.Text)+len(p.Data)+len(p.Bytes) <= api.InlineLimit {
			continue
		}
		file := api.Part{Name: p.Name, MediaType: p.MediaType, Metadata: p.Metadata}
		content := p.Bytes
		switch {
		case p.Text != "":
			content, file.MediaType = []byte(p.Text), cmp.Or(p.MediaType, "text/plain")
		case p.Data != nil:
			content, file.MediaType = p.Data, "application/json"
		}
		tx.row(`SELECT coalesce(max(n), 0) + 1 FROM files WHERE task = ?`, []any{t.Key}, &file.File)
		tx.exec(`INSERT INTO files VALUES (?, ?, ?, ?, ?)`, t.Key, file.File, file.Name, file.MediaType, content)
		m.Parts[i] = file
	}
	var id any
	if m.Role == api.User {
		id = m.ID
	}
	tx.exec(`INSERT INTO messages (task, principal, id, digest, message_json) VALUES (?, ?, ?, ?, ?)`, t.Key, t.Principal, id, digest, tx.json(m))
	return m
}

// A Receipt says where a message went.
type Receipt struct {
	TaskID, ContextID string
	Digest            []byte
}

// Receipt finds the message that a principal sent with that id.
func (j *Journal) Receipt(principal, id string) (r Receipt, err error) {
	err = j.peek(func(tx *Tx) {
		tx.row(`SELECT t.id, c.id, m.digest FROM messages m JOIN tasks t ON t.key = m.task JOIN contexts c ON c.key = t.context
			WHERE m.principal = ? AND m.id = ?`, []any{principal, id}, &r.TaskID, &r.ContextID, &r.Digest)
	})
	return r, err
}

// history also returns about how many bytes that is.
func (tx *Tx) history(t Task) (history []api.Message, size int) {
	var m api.Message
	var length int
	tx.rows(`SELECT message_json, octet_length(message_json) FROM messages WHERE task = ? ORDER BY key`, []any{t.Key}, []any{asJSON{&m}, &length}, func() bool {
		m.TaskID, m.ContextID = t.ID, t.ContextID // A fork's copy names the original.
		history, size = append(history, m), size+length
		m = api.Message{}
		return true
	})
	return history, size
}

// File returns a large part of a task's history, as bytes.
func (j *Journal) File(task int64, n int) (p api.Part, err error) {
	err = j.read(func(tx *Tx) {
		tx.row(`SELECT name, media_type, content FROM files WHERE task = ? AND n = ?`, []any{task, n}, &p.Name, &p.MediaType, &p.Bytes)
	})
	return p, err
}
