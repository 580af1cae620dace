package core

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

const maxRename = 200

// conversation returns one of the caller's conversations that has not been deleted.
func (c *Core) conversation(who api.Caller, id string) (journal.Context, error) {
	conversation, err := c.journal.Context(who.Principal, id)
	if conversation.Deleted {
		err = journal.ErrNotFound
	}
	return conversation, storeError(err, api.Errorf(api.NotFound, "there is no context %.80q", id))
}

// withContext calls f with a conversation that nobody else changes or adds a task to meanwhile.
func (c *Core) withContext(ctx context.Context, who api.Caller, id string, f func(*journal.Context) error) error {
	unlock, err := c.locks.lock(ctx, "context", who.Principal, id)
	if err != nil {
		return err
	}
	defer unlock()
	conversation, err := c.conversation(who, id)
	if err != nil {
		return err
	}
	return f(&conversation)
}

// withIdleContext is withContext for a conversation that has no tasks.
func (c *Core) withIdleContext(ctx context.Context, who api.Caller, id string, f func(*journal.Context) error) error {
	return c.withContext(ctx, who, id, func(conversation *journal.Context) error {
		if t := c.activeTask(conversation.Key); t != nil {
			return busy(t)
		}
		return f(conversation)
	})
}

// saveContext stores a change to a conversation, and announces it.
func (c *Core) saveContext(conversation *journal.Context, write func(*journal.Tx)) error {
	if err := c.journal.Write(write); err != nil {
		return storeError(err, nil)
	}
	c.contextChanged(*conversation)
	return nil
}

func (c *Core) contextChanged(conversation journal.Context) {
	c.changes.publish(conversation.Principal, api.Change{
		Type: api.ContextChanged, Executor: conversation.Executor, ContextID: conversation.ID, Deleted: conversation.Deleted,
	})
}

// show adds to a stored conversation what it is doing now.
func (c *Core) show(conversation journal.Context) api.Context {
	if t := c.activeTask(conversation.Key); t != nil {
		conversation.ActiveTask, conversation.ActiveState = t.record.ID, t.status().State
	}
	return conversation.Context
}

// Context returns one of the caller's conversations.
func (c *Core) Context(_ context.Context, who api.Caller, id string) (api.Context, error) {
	conversation, err := c.conversation(who, id)
	return c.show(conversation), err
}

// Contexts returns one page of the caller's conversations.
func (c *Core) Contexts(ctx context.Context, who api.Caller, q api.ContextQuery) (api.ContextPage, error) {
	if len(q.Search) > 1024 {
		return api.ContextPage{}, api.Errorf(api.Invalid, "a search may take 1024 bytes; use fewer words")
	}
	found, next, err := c.journal.Contexts(ctx, who.Principal, q)
	page := api.ContextPage{Contexts: make([]api.Context, len(found)), Next: next}
	for i, conversation := range found {
		page.Contexts[i] = c.show(conversation)
	}
	return page, storeError(err, nil)
}

// UpdateContext renames, archives or unarchives a conversation. Archiving releases it.
func (c *Core) UpdateContext(ctx context.Context, who api.Caller, id string, u api.ContextUpdate) (updated api.Context, err error) {
	err = c.withContext(ctx, who, id, func(conversation *journal.Context) error {
		if u.Title != nil {
			conversation.Title = strings.TrimSpace(*u.Title)
			if n := utf8.RuneCountInString(conversation.Title); n == 0 || n > maxRename || strings.ContainsFunc(conversation.Title, unicode.IsControl) {
				return api.Errorf(api.Invalid, "a title is one line of 1 to %d characters", maxRename)
			}
		}
		if u.Archived != nil {
			conversation.Archived = *u.Archived
		}
		if t := c.activeTask(conversation.Key); conversation.Archived && t != nil {
			return busy(t)
		}
		if conversation.Archived && c.resumable(conversation) {
			if err := c.release(ctx, conversation); err != nil {
				return err
			}
		}
		updated = c.show(*conversation)
		return c.saveContext(conversation, func(tx *journal.Tx) {
			tx.SaveContext(conversation)
			tx.IndexTitle(*conversation)
		})
	})
	return updated, err
}

// Release makes the agent let go of a conversation. The next message resumes it.
func (c *Core) Release(ctx context.Context, who api.Caller, id string) error {
	return c.withIdleContext(ctx, who, id, func(conversation *journal.Context) error {
		if !c.resumable(conversation) {
			return api.Errorf(api.Conflict, "%s could not resume this context; delete it if you are done with it", conversation.Executor)
		}
		if err := c.release(ctx, conversation); err != nil {
			return err
		}
		c.contextChanged(*conversation)
		return nil
	})
}

// Delete erases a conversation and its tasks. The agent's own record of the thread stays.
func (c *Core) Delete(ctx context.Context, who api.Caller, id string) error {
	return c.withIdleContext(ctx, who, id, func(conversation *journal.Context) error { return c.delete(ctx, conversation) })
}

func (c *Core) delete(ctx context.Context, conversation *journal.Context) error {
	if err := c.release(ctx, conversation); err != nil {
		return err
	}
	conversation.Deleted = true
	defer signal(c.untidy)
	return c.saveContext(conversation, func(tx *journal.Tx) { tx.DeleteContext(conversation.Key) })
}

// Fork starts a conversation with another's history, transcript and picks.
func (c *Core) Fork(ctx context.Context, who api.Caller, id string) (api.Context, error) {
	var fork journal.Context
	err := c.withIdleContext(ctx, who, id, func(original *journal.Context) error {
		m, entry, err := c.await(ctx, who, original.Executor)
		switch {
		case err != nil:
			return err
		case !entry.Capabilities.Fork:
			return cannot(entry, "fork a conversation")
		case original.Thread == "":
			return api.Errorf(api.Conflict, "this context has no history to fork yet; run a turn in it first")
		}
		if err := c.couldStart(who, m, api.Turn{Cwd: original.Cwd}); err != nil {
			return err
		}
		return c.withPlugin(ctx, m, func(ctx context.Context, client *executor.Client) error {
			if err := c.lend(ctx, original, m, client); err != nil {
				return err
			}
			fork = *original
			fork.Key, fork.ID, fork.ForkedFrom, fork.Parent, fork.Archived = 0, newID(), original.ID, "", false
			fork.CreatedAt, fork.UpdatedAt = now(), now()
			if fork.Thread, err = client.Fork(ctx, forPlugin(original)); err != nil {
				return err
			}
			return c.saveContext(&fork, func(tx *journal.Tx) {
				tx.SaveContext(&fork)
				tx.IndexTitle(fork)
				tx.CopyTasks(original.Key, fork.Key, newID)
			})
		})
	})
	return fork.Context, err
}

// Notes returns what clients have noted on a conversation.
func (c *Core) Notes(_ context.Context, who api.Caller, id string) (api.Notes, error) {
	conversation, err := c.conversation(who, id)
	if err != nil {
		return api.Notes{}, err
	}
	notes, err := c.journal.Notes(conversation.Key)
	return notes, storeError(err, nil)
}

// SetNotes replaces the notes of that version, and returns them with the next.
func (c *Core) SetNotes(ctx context.Context, who api.Caller, id string, notes api.Notes) (api.Notes, error) {
	if len(notes.Text) > api.MaxNotes {
		return notes, api.Errorf(api.Invalid, "notes may take %d KiB; shorten them", api.MaxNotes>>10)
	}
	err := c.withContext(ctx, who, id, func(conversation *journal.Context) error {
		current, err := c.journal.Notes(conversation.Key)
		if err != nil {
			return storeError(err, nil)
		}
		if current.Version != notes.Version {
			return api.Errorf(api.Conflict, "the notes are at version %d, not %d; read them again", current.Version, notes.Version)
		}
		notes.Version++
		return c.saveContext(conversation, func(tx *journal.Tx) { tx.SetNotes(conversation.Key, notes) })
	})
	return notes, err
}
