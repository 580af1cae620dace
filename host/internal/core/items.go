package core

import (
	"reflect"
	"strings"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

// A text is what a task remembers of an item that is still running.
type text struct {
	item   int             // its api.Item.ID
	inline strings.Builder // backs its api.Item.Text, so that an append copies nothing else
	tail   []byte          // the end of the text, which the journal holds as separate appends
}

// An edit is one change to an item.
type edit struct {
	detail  executor.Detail     // nil keeps it
	status  executor.ItemStatus // empty keeps it
	text    string
	replace bool // else the text is appended
}

// Put implements executor.Sink. The executor.Client has checked the order of all these calls.
func (t *task) Put(item executor.Item) {
	t.edit("plugin/"+item.ID, edit{detail: item.Detail, status: item.Status, text: item.Text, replace: true})
}

// Append implements executor.Sink.
func (t *task) Append(id, text string) { t.edit("plugin/"+id, edit{text: text}) }

// End implements executor.Sink.
func (t *task) End(id string, status executor.ItemStatus, detail executor.Detail) {
	t.edit("plugin/"+id, edit{detail: detail, status: status})
}

// Bind implements executor.Sink.
func (t *task) Bind(thread string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if thread != "" && thread != t.turn.Conversation.Thread {
		_ = t.store(func(tx *journal.Tx) { tx.Bind(t.record.Context, thread) })
		t.turn.Conversation.Thread = thread
	}
}

// Report implements executor.Sink. The usage is stored with the task's end.
func (t *task) Report(usage executor.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.usage = &usage
}

func (t *task) edit(id string, e edit) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.broken != nil {
		return
	}
	if write, apply := t.prepare(id, e); t.store(write) == nil {
		apply()
	}
}

// prepare returns how to store an edit, and how to show it once it is stored. It needs t.mu.
func (t *task) prepare(id string, e edit) (write func(*journal.Tx), apply func()) {
	x, known := t.texts[id]
	var old api.Item
	if known {
		old = t.record.Items[x.item-1]
	} else {
		x = &text{item: len(t.record.Items) + 1}
		old = api.Item{ID: x.item, Kind: e.detail.Kind()}
	}
	// Agents end a streamed item by repeating its text. Only what is new in that is passed on.
	if rest, extends := strings.CutPrefix(e.text, old.Text); e.replace && extends && old.Size == len(old.Text) {
		e.text, e.replace = rest, false
	}
	if reflect.DeepEqual(e.detail, old.Detail) {
		e.detail = nil
	}
	item, tail := old, x.tail
	if e.replace {
		item.Text, item.Size, tail = "", 0, nil
	}
	at := item.Size
	item.Size += len(e.text)
	if e.detail != nil {
		item.Detail = e.detail
	}
	if e.status != "" {
		item.Status = e.status
	}
	headChanged := e.detail != nil || item.Status != old.Status
	join := item.Status != executor.Running || len(tail)+len(e.text) >= journal.ChunkSize

	write = func(tx *journal.Tx) {
		if headChanged {
			tx.SaveItem(t.record.Key, item)
		}
		if e.replace || join && len(tail) > 0 {
			tx.ReplaceText(t.record.Key, item.ID, at-len(tail), string(tail)+e.text)
		} else {
			tx.AppendText(t.record.Key, item.ID, at, e.text)
		}
	}
	return write, func() {
		shown := e.text
		if item.Kind != executor.KindAnswer {
			shown = ""
			if at == len(item.Text) { // else the text has passed the limit already
				shown = journal.Cut(e.text, api.InlineLimit-at)
			}
		}
		if e.replace {
			x.inline.Reset()
		}
		x.inline.WriteString(shown)
		item.Text = x.inline.String()
		if x.tail = nil; !join {
			x.tail = append(tail, e.text...) //nolint:gocritic // tail is x.tail, or nil.
		}
		if t.texts[id] = x; item.Status != executor.Running {
			delete(t.texts, id)
		}
		if !known {
			t.record.Items = append(t.record.Items, item)
		}
		t.record.Items[item.ID-1] = item

		justCut := old.Size == len(old.Text) && item.Size > len(item.Text)
		switch {
		case !known || e.replace || item.Kind != executor.KindAnswer && (headChanged || justCut):
			t.publishText(item, item.Detail, item.Text, false)
		case headChanged || shown != "":
			t.publishText(item, e.detail, shown, true)
		}
	}
}

// publishText publishes an item with the last part of its text, in events of a bounded size.
func (t *task) publishText(item api.Item, detail executor.Detail, text string, appended bool) {
	for {
		piece := item
		piece.Detail, piece.Text = detail, journal.Cut(text, journal.ChunkSize)
		if text = text[len(piece.Text):]; text != "" {
			piece.Status, piece.Size = executor.Running, item.Size-len(text)
		}
		t.publish(api.Event{Item: &piece, Append: appended})
		if text == "" {
			return
		}
		detail, appended = nil, true
	}
}
