package a2aface

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2apb/v0/pbjson"
	"github.com/a2aproject/a2a-go/v2/a2apb/v1/pbconv"
	"google.golang.org/protobuf/proto"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

var everything = view{base: "http://host", history: math.MaxInt}

// wantSmall encodes an event as each binding does, and returns its JSON.
func wantSmall(t *testing.T, event a2a.Event) string {
	t.Helper()
	modern, err1 := json.Marshal(a2a.StreamResponse{Event: event})
	converted, err2 := a2av0.FromV1Event(event)
	legacy, err3 := json.Marshal(converted)
	rest, err4 := pbjson.ToProtoStreamEvent(event)
	message, err5 := pbconv.ToProtoStreamResponse(event)
	if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
		t.Fatal(err)
	}
	if sizes := []int{len(modern), len(legacy), len(rest), proto.Size(message)}; slices.Max(sizes) > 4<<20-64<<10 {
		t.Errorf("%T takes %v bytes", event, sizes)
	}
	return string(modern)
}

func itemsOf(n int, detail executor.Detail, text string) (items []api.Item) {
	for i := range n {
		items = append(items, api.Item{ID: i + 1, Kind: detail.Kind(), Status: executor.Completed, Detail: detail, Text: text, Size: len(text)})
	}
	return items
}

func TestNothingPassesFourMiB(t *testing.T) {
	escaped := strings.Repeat("<\x00\u2028", 1<<18) // 1.25 MiB, which JSON makes 4.5
	numbers := json.RawMessage("[" + strings.Repeat("1,", 500_000) + "1]")
	attachment := api.Message{ID: "m", Parts: []api.Part{{Bytes: make([]byte, api.InlineLimit)}}}
	for name, c := range map[string]struct {
		task api.Task
		link string
	}{
		"an answer that escapes": {api.Task{Items: itemsOf(1, executor.Answer{}, escaped)}, "/items/1/text?length=1310720"},
		"many answers":           {api.Task{Items: itemsOf(5, executor.Answer{}, strings.Repeat("a", 1<<20))}, "/items/1/text?length=1048576"},
		"much output":            {api.Task{Items: itemsOf(100, executor.Command{Command: "ls"}, strings.Repeat("a", api.InlineLimit))}, "/items/1/text"},
		"a large patch":          {api.Task{Items: itemsOf(1, executor.FileChange{Changes: []executor.Change{{Diff: escaped}}}, "")}, "/items/1"},
		"many numbers":           {api.Task{Items: itemsOf(1, executor.ToolCall{Arguments: numbers}, "")}, "/items/1"},
		"many items":             {api.Task{Items: itemsOf(10_000, executor.Command{Command: "ls"}, "out")}, ""},
		"many attachments":       {api.Task{History: slices.Repeat([]api.Message{attachment}, 100)}, ""},
		"many messages":          {api.Task{History: slices.Repeat([]api.Message{api.Text("hi")}, 50_000)}, ""},
		"large instructions":     {api.Task{History: []api.Message{{Choices: api.Choices{Instructions: escaped}}}}, ""},
		"a large request":        {api.Task{Status: api.Status{Request: &executor.Request{ID: "r1", Kind: executor.RequestCommand, Command: escaped}}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.task.ID = "t"
			c.task.Turn.Error = &executor.Error{Message: escaped[:4<<10]} // the most that the core keeps
			if data := wantSmall(t, everything.task(c.task)); !strings.Contains(data, `"url":"http://host/v1/tasks/t`+c.link+`"`) {
				t.Errorf("no link to %q in %.500s", c.link, data)
			}
			blank := everything.sheet(c.task)
			wantSmall(t, blank.event(api.Event{Status: &c.task.Status}))
			if len(c.task.Items) > 0 {
				wantSmall(t, blank.event(api.Event{Item: &c.task.Items[0]}))
			}
		})
	}
}

func TestTheAnswerComesBeforeOutput(t *testing.T) {
	answer := strings.Repeat("a", 2<<20)
	items := itemsOf(100, executor.Command{Command: "ls"}, strings.Repeat("b", api.InlineLimit))
	items[0] = itemsOf(1, executor.Answer{}, answer)[0]
	task := everything.task(api.Task{Items: items})
	if len(task.Artifacts) != len(items) || task.Artifacts[0].Parts[0].Text() != answer {
		t.Errorf("got %d artifacts, and an answer of %d bytes", len(task.Artifacts), len(task.Artifacts[0].Parts[0].Text()))
	}
}

func TestQuestionsAreDataUnlessTextOnly(t *testing.T) {
	item := itemsOf(1, executor.Answer{Questions: []executor.Question{{ID: "q", Text: "Which?"}}}, "Which?")[0]
	for textOnly, want := range map[bool]string{
		false: `[{"text":"Which?"},{"data":{"questions":[{"id":"q","text":"Which?"}]}}]`,
		true:  `[{"text":"Which?"}]`,
	} {
		for _, appended := range []bool{false, true} {
			update := everything.sheet(api.Task{TextOnly: textOnly}).event(api.Event{Item: &item, Append: appended}).(*a2a.TaskArtifactUpdateEvent)
			if got, _ := json.Marshal(update.Artifact.Parts); string(got) != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func BenchmarkDelta(b *testing.B) {
	blank := everything.sheet(api.Task{ID: "task", ContextID: "context"})
	delta := api.Event{Append: true, Item: &api.Item{ID: 1, Kind: executor.KindAnswer, Status: executor.Running, Text: "w000000 "}}
	for b.Loop() {
		if _, err := json.Marshal(a2a.StreamResponse{Event: blank.event(delta)}); err != nil {
			b.Fatal(err)
		}
	}
}
