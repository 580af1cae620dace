package journal

// A Push is a task's push notification configuration, which the journal does not read.
type Push struct {
	Principal, TaskID, ID string
	Config                []byte
}

// SavePush adds or replaces a configuration, as not yet delivered.
func (tx *Tx) SavePush(task int64, p Push) {
	tx.exec(`INSERT INTO pushes (task, id, config) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET config = excluded.config, delivered = 0`, task, p.ID, p.Config)
}

// DeletePush removes a configuration, if it is there.
func (tx *Tx) DeletePush(task int64, id string) {
	tx.exec(`DELETE FROM pushes WHERE task = ? AND id = ?`, task, id)
}

// PushDelivered takes a configuration out of PendingPushes.
func (tx *Tx) PushDelivered(p Push) {
	tx.exec(`UPDATE pushes SET delivered = 1 WHERE task = (SELECT key FROM tasks WHERE id = ?) AND id = ?`, p.TaskID, p.ID)
}

// Pushes returns a task's configurations.
func (j *Journal) Pushes(task int64) ([]Push, error) { return j.pushes(`p.task = ?`, task) }

// PendingPushes returns the configurations that have not been told of their task's end.
func (j *Journal) PendingPushes() ([]Push, error) { return j.pushes(`p.delivered = 0`) }

func (j *Journal) pushes(condition string, args ...any) (found []Push, err error) {
	err = j.peek(func(tx *Tx) {
		var p Push
		found = all(tx, `SELECT t.principal, t.id, p.id, p.config FROM pushes p JOIN tasks t ON t.key = p.task WHERE `+condition+` ORDER BY p.rowid`,
			args, &p, &p.Principal, &p.TaskID, &p.ID, &p.Config)
	})
	return found, err
}
