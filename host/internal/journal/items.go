package journal

import (
	"database/sql"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// ChunkSize is about the most text that one row, or one event, holds.
const ChunkSize = 256 << 10

// Cut returns at most the first n bytes of text, without splitting a character.
func Cut(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// SaveItem stores all of an item but its text.
func (tx *Tx) SaveItem(task int64, item api.Item) {
	tx.exec(`INSERT INTO items VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET status = excluded.status, detail_json = excluded.detail_json`,
		task, item.ID, string(item.Kind), string(item.Status), tx.json(item.Detail))
}

// AppendText adds to an item's text, which has at bytes so far.
func (tx *Tx) AppendText(task int64, item, at int, text string) {
	for text != "" {
		n := min(len(text), ChunkSize)
		tx.exec(`INSERT INTO chunks VALUES (?, ?, ?, ?)`, task, item, at, []byte(text[:n]))
		at, text = at+n, text[n:]
	}
}

// ReplaceText replaces an item's text from an offset at which an earlier write began.
func (tx *Tx) ReplaceText(task int64, item, from int, text string) {
	tx.exec(`DELETE FROM chunks WHERE task = ? AND item = ? AND at >= ?`, task, item, from)
	tx.AppendText(task, item, from, text)
}

// InterruptItems ends the items of a task that are still running.
func (tx *Tx) InterruptItems(task int64) {
	tx.exec(`UPDATE items SET status = ? WHERE task = ? AND status = ?`, string(executor.Interrupted), task, string(executor.Running))
}

const textSize = `coalesce((SELECT at + length(text) FROM chunks WHERE task = items.task AND item = items.n ORDER BY at DESC LIMIT 1), 0)`

// items also returns about how many bytes that is.
func (tx *Tx) items(task int64) (items []api.Item, size int) {
	var item api.Item
	var detail sql.RawBytes
	tx.rows(`SELECT n, kind, status, detail_json, `+textSize+` FROM items WHERE task = ? ORDER BY n`,
		[]any{task}, []any{&item.ID, &item.Kind, &item.Status, &detail, &item.Size}, func() bool {
			item.Detail, tx.err = executor.ParseDetail(item.Kind, detail)
			items, size = append(items, item), size+len(detail)
			return tx.err == nil
		})
	for i := range items {
		item := &items[i]
		limit := item.Size
		if item.Kind != executor.KindAnswer {
			limit = min(limit, api.InlineLimit)
		}
		item.Text = Cut(tx.text(task, item.ID, limit), limit)
		size += len(item.Text)
	}
	return items, size
}

// text returns the start of an item's text: all of it, or more than n bytes.
func (tx *Tx) text(task int64, item, n int) string {
	var text strings.Builder
	if n > 0 {
		var chunk sql.RawBytes
		text.Grow(n)
		tx.rows(`SELECT text FROM chunks WHERE task = ? AND item = ? AND at <= ? ORDER BY at`, []any{task, item, n}, []any{&chunk}, func() bool {
			text.Write(chunk)
			return true
		})
	}
	return text.String()
}

// Text returns a reader of the text that an item has now, and its size. The reader holds one chunk
// at a time and no transaction, so it may be slow.
func (j *Journal) Text(task int64, item int) (io.Reader, int, error) {
	r := &textReader{journal: j, task: task, item: item}
	err := j.peek(func(tx *Tx) {
		tx.row(`SELECT `+textSize+` FROM items WHERE task = ? AND n = ?`, []any{task, item}, &r.size)
	})
	return r, r.size, err
}

type textReader struct {
	journal        *Journal
	task           int64
	item, at, size int
	chunk          []byte
}

func (r *textReader) Read(p []byte) (int, error) {
	if r.at == r.size {
		return 0, io.EOF
	}
	if len(r.chunk) == 0 {
		var start int
		err := r.journal.read(func(tx *Tx) {
			tx.row(`SELECT at, text FROM chunks WHERE task = ? AND item = ? AND at <= ? ORDER BY at DESC LIMIT 1`,
				[]any{r.task, r.item, r.at}, &start, &r.chunk)
		})
		if errors.Is(err, ErrNotFound) || err == nil && start+len(r.chunk) <= r.at {
			return 0, io.ErrUnexpectedEOF // It was replaced or deleted meanwhile.
		} else if err != nil {
			return 0, err
		}
		r.chunk = r.chunk[r.at-start : min(len(r.chunk), r.size-start)]
	}
	n := copy(p, r.chunk)
	r.chunk, r.at = r.chunk[n:], r.at+n
	return n, nil
}
