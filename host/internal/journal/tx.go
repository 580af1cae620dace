package journal

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/host/api"
)

// A Tx is a connection inside a transaction. After its first error it does nothing, and the
// transaction fails with that error.
type Tx struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	err        error
}

func connect(db *sql.DB) (*Tx, error) {
	conn, err := db.Conn(context.Background())
	return &Tx{conn: conn, statements: map[string]*sql.Stmt{}}, err
}

func (tx *Tx) close() {
	for _, s := range tx.statements {
		_ = s.Close()
	}
	clear(tx.statements)
	_ = tx.conn.Close()
}

func (tx *Tx) transact(begin string, f func(*Tx)) error {
	tx.err = nil
	tx.exec(begin)
	f(tx)
	tx.exec("COMMIT")
	if tx.err != nil {
		_, _ = tx.conn.ExecContext(context.Background(), "ROLLBACK") // SQLite may have done so already.
	}
	return tx.err
}

// statement returns query prepared, or nil after an error.
func (tx *Tx) statement(query string) *sql.Stmt {
	s := tx.statements[query]
	if tx.err == nil && s == nil {
		if s, tx.err = tx.conn.PrepareContext(context.Background(), query); tx.err == nil {
			tx.statements[query] = s
		}
	}
	if tx.err != nil {
		return nil
	}
	return s
}

// exec returns the key of the row that it inserted, if any.
func (tx *Tx) exec(query string, args ...any) (key int64) {
	if s := tx.statement(query); s != nil {
		var result sql.Result
		if result, tx.err = s.Exec(args...); tx.err == nil {
			key, tx.err = result.LastInsertId()
		}
	}
	return key
}

// rows scans each row into columns and calls next, until that returns false.
func (tx *Tx) rows(query string, args, columns []any, next func() bool) {
	s := tx.statement(query)
	if s == nil {
		return
	}
	rows, err := s.Query(args...)
	if err != nil {
		tx.err = err
		return
	}
	defer rows.Close()
	for rows.Next() {
		if err = rows.Scan(columns...); err != nil || !next() {
			break
		}
	}
	tx.err = errors.Join(tx.err, err, rows.Err())
}

// row scans the one row of a query, and fails with ErrNotFound if there is none.
func (tx *Tx) row(query string, args []any, columns ...any) {
	found := false
	tx.rows(query, args, columns, func() bool {
		found = true
		return false
	})
	if tx.err == nil && !found {
		tx.err = ErrNotFound
	}
}

// all returns what each row makes of one, whose fields are the columns.
func all[T any](tx *Tx, query string, args []any, one *T, columns ...any) (found []T) {
	tx.rows(query, args, columns, func() bool {
		found = append(found, *one)
		*one = *new(T)
		return true
	})
	return found
}

func (tx *Tx) json(v any) string {
	data, err := json.Marshal(v)
	tx.err = errors.Join(tx.err, err)
	return string(data)
}

// asJSON scans a column of JSON into the value that it points at.
type asJSON struct{ into any }

func (j asJSON) Scan(column any) error {
	text, _ := column.(string)
	return json.Unmarshal([]byte(text), j.into)
}

// asTime scans a column of microseconds.
type asTime struct{ into *time.Time }

func (t asTime) Scan(column any) error {
	micros, _ := column.(int64)
	*t.into = time.UnixMicro(micros).UTC()
	return nil
}

// A filter builds a WHERE clause from fixed conditions, with the values kept apart.
type filter struct {
	conditions []string
	args       []any
}

func (f *filter) when(applies bool, condition string, args ...any) {
	if applies {
		f.conditions, f.args = append(f.conditions, condition), append(f.args, args...)
	}
}

func (f *filter) String() string { return " WHERE " + strings.Join(f.conditions, " AND ") }

// A cursor is the place after one row of a list that is ordered by time, then key.
type cursor struct{ time, key int64 }

func (c cursor) String() string { return fmt.Sprintf("%x-%x", c.time, c.key) }

func parseCursor(text string) (c cursor, err error) {
	if _, err = fmt.Sscanf(text, "%x-%x", &c.time, &c.key); text != "" && (err != nil || c.String() != text) {
		return c, api.Errorf(api.Invalid, "%.40q is no page token of this list; pass the one from the previous page, or none", text)
	}
	return c, nil
}

// PageSize checks the size that a query asks for, and gives zero its default.
func PageSize(limit int) (int, error) {
	if limit < 0 || limit > api.MaxPage {
		return 0, api.Errorf(api.Invalid, "a page holds 1 to %d entries, not %d", api.MaxPage, limit)
	}
	if limit == 0 {
		return 50, nil
	}
	return limit, nil
}
