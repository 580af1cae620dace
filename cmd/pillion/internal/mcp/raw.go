package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// An event is all that has changed in one item, with its deltas joined.
type event struct {
	ID      int                 `json:"id"`
	Kind    executor.Kind       `json:"kind" enum:"answer,reasoning,command,file_change,tool_call,web_search,plan,diff,declined"`
	Status  executor.ItemStatus `json:"status" enum:"running,completed,failed,declined,interrupted,background"`
	Detail  json.RawMessage     `json:"detail,omitempty" jsonschema:"If it has changed."`
	At      int                 `json:"at" jsonschema:"The byte from which text replaces the item's text."`
	Text    string              `json:"text,omitempty"`
	Omitted int                 `json:"omitted,omitempty"`
}

// rawViewer adds events until the room is used up. A long text goes on in the next result.
func (o *observation) rawViewer(room int) viewer {
	return func(item api.Item, seen mark) (mark, bool) {
		e := event{ID: item.ID, Kind: item.Kind, Status: item.Status, Omitted: item.Size - len(item.Text)}
		if seen.size <= len(item.Text) && sum(item.Text[:seen.size]) == seen.text {
			e.At = seen.size
		}
		now := headSum(item)
		switch detail := encode(item.Detail); {
		case now == seen.head && e.At == seen.size && e.At == len(item.Text):
			return seen, false
		case len(detail) > rawRoom/2:
			e.Omitted += len(detail)
		case now != seen.head && len(detail) > len("{}"):
			e.Detail = detail
		}
		if room -= len(encode(e)) + len(`,"text":"",`); room < 0 {
			return seen, true
		}
		e.Text = head(item.Text[e.At:], room)
		room -= len(encode(e.Text))
		o.Events = append(o.Events, e)
		size := e.At + len(e.Text)
		return mark{item.ID, now, size, sum(item.Text[:size])}, size < len(item.Text)
	}
}

// A page is part of an item or a request, as text.
type page struct {
	Text       string `json:"text"`
	Size       int    `json:"size" jsonschema:"Of the whole, in bytes."`
	NextOffset int    `json:"nextOffset,omitempty"`
}

// read returns a page of what a digest or an event has cut. It moves no cursor.
func (c *call) read(ctx context.Context, task api.Task, in observeInput) (o observation, err error) {
	var lead string // comes before the item's stored text
	var item api.Item
	switch {
	case (in.Item == 0) == (in.RequestID == ""):
		return o, api.Errorf(api.Invalid, "to read from an offset, name either item or requestId")
	case in.Item > len(task.Items):
		return o, api.Errorf(api.NotFound, "the task has no item %d", in.Item)
	case in.Item > 0:
		item = task.Items[in.Item-1]
		if title, diffs := describe(task, item); title != "" {
			lead = title + "\n" + diffs
		}
	case in.RequestID != cmp.Or(task.Request, &executor.Request{}).ID:
		return o, api.Errorf(api.Conflict, "the task does not wait on request %q", in.RequestID)
	default:
		lead = api.Describe(*task.Request)
	}
	const room = rawRoom - 1000
	size := len(lead) + item.Size
	if in.Offset > size {
		return o, api.Errorf(api.Invalid, "offset %d is past the end; there are %d bytes", in.Offset, size)
	}
	text := lead[min(in.Offset, len(lead)):]
	if from := max(0, in.Offset-len(lead)); from < item.Size {
		stored, err := c.text(ctx, task.ID, item.ID, from, min(room+utf8.UTFMax, item.Size-from))
		if err != nil {
			return o, err
		}
		text += stored
	}
	o = observation{receipt: receiptOf(task), Page: &page{Text: head(text, room), Size: size}, Next: "That is all of it so far."}
	if end := in.Offset + len(o.Page.Text); end < size {
		o.Page.NextOffset, o.Cut, o.Next = end, fmt.Sprint(size-end, " bytes follow."), "Call again with nextOffset as offset."
	}
	return o, nil
}

func (c *call) text(ctx context.Context, taskID string, item, offset, length int) (string, error) {
	body, err := c.host.Open(ctx, http.MethodGet, fmt.Sprintf("%s?offset=%d&length=%d", api.TextPath(taskID, item), offset, length), nil)
	if err != nil {
		return "", err
	}
	defer body.Close()
	var text strings.Builder
	_, err = io.Copy(&text, body)
	return text.String(), err
}
