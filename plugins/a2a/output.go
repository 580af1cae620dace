package a2a

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
)

// output remembers what the host has been shown, so that a snapshot adds only what was missed.
type output struct {
	executor.Sink
	items map[string]*shown
}

type shown struct {
	detail executor.Detail
	text   strings.Builder
	ended  bool
}

func newOutput(sink executor.Sink) *output { return &output{sink, map[string]*shown{}} }

// show brings an item up to date with its whole state.
func (o *output) show(item executor.Item) {
	s := o.items[item.ID]
	if s == nil {
		s = new(shown)
		o.items[item.ID] = s
	}
	if s.ended {
		return
	}
	if rest, extends := strings.CutPrefix(item.Text, s.text.String()); extends && reflect.DeepEqual(item.Detail, s.detail) {
		o.add(item.ID, rest)
	} else {
		o.Put(executor.Item{ID: item.ID, Detail: item.Detail, Text: item.Text})
		s.detail = item.Detail
		s.text.Reset()
		s.text.WriteString(item.Text)
	}
	if item.Status != "" && item.Status != executor.Running {
		o.end(item.ID, item.Status)
	}
}

func (o *output) add(id, text string) {
	if s := o.items[id]; s != nil && !s.ended && text != "" {
		s.text.WriteString(text)
		o.Append(id, text)
	}
}

func (o *output) end(id string, status executor.ItemStatus) {
	if s := o.items[id]; s != nil && !s.ended {
		s.ended = true
		s.text.Reset()
		o.End(id, status, nil)
	}
}

// render returns a plain agent's parts as text. A link is named, never followed. A file that is not
// text becomes an item of its own, since an answer cannot hold one.
func (o *output) render(parts a2a.ContentParts) string {
	var text strings.Builder
	for _, p := range parts {
		switch content := cmp.Or(p, new(a2a.Part)).Content.(type) {
		case a2a.Text:
			text.WriteString(string(content))
		case a2a.Data:
			data, _ := json.Marshal(content.Value) // It came as JSON.
			fmt.Fprintf(&text, "\n%s\n", data)
		case a2a.URL:
			fmt.Fprintf(&text, "\n%s\n", strings.TrimPrefix(p.Filename+": "+string(content), ": "))
		case a2a.Raw:
			if strings.HasPrefix(p.MediaType, "text/") {
				text.Write(content)
				break
			}
			about, _ := json.Marshal(map[string]string{"name": p.Filename})
			o.show(executor.Item{
				ID: fmt.Sprintf("file/%x/%s", sha256.Sum256(content), p.Filename), Status: executor.Completed,
				Detail: executor.ToolCall{Tool: "file", Arguments: about},
				Text:   "data:" + p.MediaType + ";base64," + base64.StdEncoding.EncodeToString(content),
			})
		}
	}
	return text.String()
}
