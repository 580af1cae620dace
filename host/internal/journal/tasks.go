package journal

import (
	"github.com/pillion-dev/pillion/host/api"
)

// A Task is a stored task.
type Task struct {
	Key       int64
	Context   int64 // its conversation's key
	Principal string
	api.Task
}

// pageBudget ends a page early once its tasks hold this many bytes.
const pageBudget = 8 << 20

const selectTasks = `SELECT key, context, principal, id, (SELECT id FROM contexts WHERE key = context), state, created, updated,
	text_only, turn_json, request_json FROM tasks`

func (t *Task) columns() []any {
	return []any{
		&t.Key, &t.Context, &t.Principal, &t.ID, &t.ContextID, &t.State, asTime{&t.CreatedAt}, asTime{&t.UpdatedAt},
		&t.TextOnly, asJSON{&t.Turn}, asJSON{&t.Request},
	}
}

// AddTask stores a new task, without its history, and sets its Key.
func (tx *Tx) AddTask(t *Task) {
	t.Key = tx.exec(`INSERT INTO tasks (id, principal, context, executor, state, created, updated, text_only, turn_json, request_json)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'null')`,
		t.ID, t.Principal, t.Context, t.Turn.Executor, string(t.State), t.CreatedAt.UnixMicro(), t.UpdatedAt.UnixMicro(), t.TextOnly, tx.json(t.Turn))
}

// SetStatus replaces a task's status.
func (tx *Tx) SetStatus(task int64, s api.Status) {
	tx.exec(`UPDATE tasks SET state = ?, updated = ?, turn_json = ?, request_json = ? WHERE key = ?`,
		string(s.State), s.UpdatedAt.UnixMicro(), tx.json(s.Turn), tx.json(s.Request), task)
}

// Head returns a principal's task without its items and history.
func (j *Journal) Head(principal, id string) (t Task, err error) {
	err = j.peek(func(tx *Tx) { t = tx.head(principal, id) })
	return t, err
}

func (tx *Tx) head(principal, id string) (t Task) {
	tx.row(selectTasks+` WHERE id = ? AND +principal = ?`, []any{id, principal}, t.columns()...)
	return t
}

// Task returns a principal's task, whole.
func (j *Journal) Task(principal, id string) (t Task, err error) {
	err = j.read(func(tx *Tx) {
		t = tx.head(principal, id)
		t.Items, _ = tx.items(t.Key)
		t.History, _ = tx.history(t)
	})
	return t, err
}

// Tasks returns one page of a principal's tasks.
func (j *Journal) Tasks(principal string, q api.TaskQuery) (page api.TaskPage, err error) {
	limit, err := PageSize(q.Limit)
	if err != nil {
		return page, err
	}
	after, err := parseCursor(q.Cursor)
	if err != nil {
		return page, err
	}
	var where filter
	// The context's key implies the principal. Naming that too would invite the wrong index.
	where.when(q.ContextID != "", `context = (SELECT key FROM contexts WHERE principal = ? AND id = ?)`, principal, q.ContextID)
	where.when(q.ContextID == "", `principal = ?`, principal)
	where.when(q.Executor != "", `executor = ?`, q.Executor)
	where.when(q.State != "", `state = ?`, string(q.State))
	count := `SELECT coalesce(sum(n), 0) FROM task_counts`
	if q.ContextID != "" || !q.UpdatedSince.IsZero() {
		count = `SELECT count(*) FROM tasks`
	}
	where.when(!q.UpdatedSince.IsZero(), `updated >= ?`, q.UpdatedSince.UnixMicro())
	count, countArgs := count+where.String(), where.args

	order := ` ORDER BY updated DESC, key DESC LIMIT ?`
	if q.ByCreation {
		order = ` ORDER BY key DESC LIMIT ?`
	}
	where.when(q.Cursor != "" && q.ByCreation, `key < ?`, after.key)
	where.when(q.Cursor != "" && !q.ByCreation, `(updated, key) < (?, ?)`, after.time, after.key)

	err = j.read(func(tx *Tx) {
		tx.row(count, countArgs, &page.Total)
		var t Task
		found := all(tx, selectTasks+where.String()+order, append(where.args, limit+1), &t, t.columns()...)
		page.Tasks = []api.Task{}
		for i, size := 0, 0; i < len(found); i++ {
			if i == limit || size > pageBudget {
				page.Next = cursor{found[i-1].UpdatedAt.UnixMicro(), found[i-1].Key}.String()
				break
			}
			t, items, history := found[i], 0, 0
			if q.Items {
				t.Items, items = tx.items(t.Key)
			}
			if q.History {
				t.History, history = tx.history(t)
			}
			page.Tasks, size = append(page.Tasks, t.Task), size+items+history
		}
	})
	return page, err
}

// Unfinished returns the tasks that have not ended, without their items and history.
func (j *Journal) Unfinished() (found []Task, err error) {
	err = j.peek(func(tx *Tx) {
		var t Task
		found = all(tx, selectTasks+` WHERE indexed = 0 AND NOT `+ended, nil, &t, t.columns()...)
	})
	return found, err
}

const ended = `state IN ('completed', 'failed', 'canceled')`
