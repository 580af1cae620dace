package journal

import (
	"context"
	"strings"
	"unicode"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// Index makes the tasks that have ended searchable. It is kept off the path of a turn, and works in
// small transactions, so that it delays no other write for long.
func (j *Journal) Index(ctx context.Context) error {
	for ctx.Err() == nil {
		var batch []Task
		var words []string
		err := j.read(func(tx *Tx) {
			var t Task
			batch = all(tx, selectTasks+` WHERE indexed = 0 AND `+ended+` LIMIT 16`, nil, &t, t.columns()...)
			for _, t := range batch {
				words = append(words, tx.words(t))
			}
		})
		if err != nil || len(batch) == 0 {
			return err
		}
		err = j.Write(func(tx *Tx) {
			for i, t := range batch {
				// The task may have been deleted meanwhile.
				tx.exec(`INSERT OR REPLACE INTO search (rowid, words) SELECT key, ? FROM tasks WHERE key = ? AND id = ?`, words[i], t.Key, t.ID)
				tx.exec(`UPDATE tasks SET indexed = 1 WHERE key = ? AND id = ?`, t.Key, t.ID)
			}
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// words returns what a task can be found by: its prompts, and its answers up to api.InlineLimit each.
func (tx *Tx) words(t Task) string {
	var texts []string
	history, _ := tx.history(t)
	for _, m := range history {
		for _, p := range m.Parts {
			if m.Role == api.User {
				texts = append(texts, p.Text)
			}
		}
	}
	var n int
	for _, item := range all(tx, `SELECT n FROM items WHERE task = ? AND kind = ?`, []any{t.Key, string(executor.KindAnswer)}, &n, &n) {
		texts = append(texts, Cut(tx.text(t.Key, item, api.InlineLimit), api.InlineLimit))
	}
	return spaced(strings.Join(texts, "\n"))
}

// IndexTitle makes a conversation searchable by a title that none of its prompts holds.
func (tx *Tx) IndexTitle(c Context) {
	tx.exec(`INSERT OR REPLACE INTO search (rowid, words) VALUES (?, ?)`, -c.Key, spaced(c.Title))
}

// matchAll returns the query for text that holds each word of search, or a word that begins so.
// Quoting keeps the user's words from being read as operators.
func matchAll(search string) string {
	words := strings.FieldsFunc(search, func(r rune) bool { return unicode.IsSpace(r) || r == '"' || r == 0 })
	for i, word := range words {
		words[i] = `"` + spaced(word) + `"*`
	}
	return strings.Join(words, " ")
}

// spaced makes a word of each character in the scripts that are written without spaces.
func spaced(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) {
			b.WriteString(" " + string(r) + " ")
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
