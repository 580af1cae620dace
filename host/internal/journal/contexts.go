package journal

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/host/api"
)

// A Context is a stored conversation.
type Context struct {
	Key       int64 // never used again
	Principal string
	Deleted   bool
	api.Context
}

const selectContexts = `SELECT key, principal, shelf = 'deleted', shelf = 'archived', id, executor, title, cwd, model, effort,
	options_json, instructions, thread, forked_from, parent, created, updated FROM contexts`

func (c *Context) columns() []any {
	return []any{
		&c.Key, &c.Principal, &c.Deleted, &c.Archived, &c.ID, &c.Executor, &c.Title, &c.Cwd, &c.Model, &c.Effort,
		asJSON{&c.Options}, &c.Instructions, &c.Thread, &c.ForkedFrom, &c.Parent, asTime{&c.CreatedAt}, asTime{&c.UpdatedAt},
	}
}

// Context returns a principal's conversation, even a deleted one.
func (j *Journal) Context(principal, id string) (c Context, err error) {
	err = j.peek(func(tx *Tx) {
		tx.row(selectContexts+` WHERE principal = ? AND id = ?`, []any{principal, id}, c.columns()...)
	})
	return c, err
}

// Bound reports whether any conversation on that executor has that thread.
func (j *Journal) Bound(executor, thread string) (bound bool, err error) {
	err = j.peek(func(tx *Tx) {
		tx.row(`SELECT count(*) > 0 FROM contexts WHERE thread = ? AND thread != '' AND executor = ?`, []any{thread, executor}, &bound)
	})
	return bound, err
}

// Contexts returns one page of a principal's conversations, and the cursor of the next.
func (j *Journal) Contexts(ctx context.Context, principal string, q api.ContextQuery) (found []Context, next string, err error) {
	limit, err := PageSize(q.Limit)
	if err != nil {
		return nil, "", err
	}
	after, err := parseCursor(q.Cursor)
	if err != nil {
		return nil, "", err
	}
	match := matchAll(q.Search)
	if match != "" {
		if err := j.Index(ctx); err != nil {
			return nil, "", err
		}
	}
	below := strings.TrimSuffix(q.Under, string(filepath.Separator)) + string(filepath.Separator)
	err = j.read(func(tx *Tx) {
		var where filter
		where.when(true, `principal = ? AND shelf = ?`, principal, shelf(q.Archived))
		where.when(q.Executor != "", `executor = ?`, q.Executor)
		where.when(q.Cwd != "", `cwd = ?`, q.Cwd)
		where.when(q.Under != "", `(cwd = ? OR instr(cwd, ?) = 1)`, q.Under, below)
		where.when(q.Cursor != "", `(updated, key) < (?, ?)`, after.time, after.key)
		where.when(match != "", `+key IN (SELECT iif(s.rowid < 0, -s.rowid, (SELECT context FROM tasks WHERE key = s.rowid))
			FROM search s WHERE search MATCH ?)`, match)
		var c Context
		found = all(tx, selectContexts+where.String()+` ORDER BY updated DESC, key DESC LIMIT ?`, append(where.args, limit+1), &c, c.columns()...)
	})
	if len(found) > limit {
		found, next = found[:limit], cursor{found[limit-1].UpdatedAt.UnixMicro(), found[limit-1].Key}.String()
	}
	return found, next, err
}

// Unused returns the conversations that have not been used since then.
func (j *Journal) Unused(since time.Time) (found []Context, err error) {
	err = j.read(func(tx *Tx) {
		var c Context
		found = all(tx, selectContexts+` WHERE shelf != 'deleted' AND updated < ?1
			AND NOT EXISTS (SELECT 1 FROM tasks WHERE context = contexts.key AND tasks.updated >= ?1)`, []any{since.UnixMicro()}, &c, c.columns()...)
	})
	return found, err
}

func shelf(archived bool) string {
	if archived {
		return "archived"
	}
	return "open"
}

// SaveContext stores a new conversation and sets its Key, or else updates all but its thread.
func (tx *Tx) SaveContext(c *Context) {
	if c.Key != 0 {
		tx.exec(`UPDATE contexts SET title = ?, cwd = ?, model = ?, effort = ?, options_json = ?, instructions = ?, shelf = ?, updated = ? WHERE key = ?`,
			c.Title, c.Cwd, c.Model, c.Effort, tx.json(c.Options), c.Instructions, shelf(c.Archived), c.UpdatedAt.UnixMicro(), c.Key)
		return
	}
	c.Key = tx.exec(`INSERT INTO contexts (principal, id, executor, title, cwd, model, effort, options_json, instructions, thread,
		forked_from, parent, created, updated) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		c.Principal, c.ID, c.Executor, c.Title, c.Cwd, c.Model, c.Effort, tx.json(c.Options), c.Instructions, c.Thread,
		c.ForkedFrom, c.Parent, c.CreatedAt.UnixMicro(), c.UpdatedAt.UnixMicro())
}

// Bind sets a conversation's thread.
func (tx *Tx) Bind(context int64, thread string) {
	tx.exec(`UPDATE contexts SET thread = ? WHERE key = ?`, thread, context)
}

// DeleteContext erases a conversation and its tasks, and keeps only its id.
func (tx *Tx) DeleteContext(key int64) {
	tx.exec(`DELETE FROM tasks WHERE context = ?`, key)
	tx.exec(`DELETE FROM search WHERE rowid = ?`, -key)
	tx.exec(`UPDATE contexts SET shelf = 'deleted', title = '', cwd = '', model = '', effort = '', options_json = 'null',
		instructions = '', thread = '', notes = '' WHERE key = ?`, key)
}

// CopyTasks gives a conversation copies of another's tasks, under ids from newID.
func (tx *Tx) CopyTasks(from, to int64, newID func() string) {
	var key int64
	for _, old := range all(tx, `SELECT key FROM tasks WHERE context = ? ORDER BY key`, []any{from}, &key, &key) {
		copied := tx.exec(`INSERT INTO tasks (id, principal, context, executor, state, created, updated, text_only, turn_json, request_json)
			SELECT ?, principal, ?, executor, state, created, updated, text_only, turn_json, request_json FROM tasks WHERE key = ?`, newID(), to, old)
		tx.exec(`INSERT INTO messages (task, principal, message_json) SELECT ?, principal, message_json FROM messages WHERE task = ? ORDER BY key`, copied, old)
		tx.exec(`INSERT INTO files SELECT ?, n, name, media_type, content FROM files WHERE task = ?`, copied, old)
		tx.exec(`INSERT INTO items SELECT ?, n, kind, status, detail_json FROM items WHERE task = ?`, copied, old)
		tx.exec(`INSERT INTO chunks SELECT ?, item, at, text FROM chunks WHERE task = ?`, copied, old)
	}
}

// Notes returns a conversation's notes.
func (j *Journal) Notes(context int64) (n api.Notes, err error) {
	err = j.peek(func(tx *Tx) {
		tx.row(`SELECT notes, notes_version FROM contexts WHERE key = ?`, []any{context}, &n.Text, &n.Version)
	})
	return n, err
}

// SetNotes replaces a conversation's notes.
func (tx *Tx) SetNotes(context int64, n api.Notes) {
	tx.exec(`UPDATE contexts SET notes = ?, notes_version = ? WHERE key = ?`, n.Text, n.Version, context)
}
