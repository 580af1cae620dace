package mcp

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

func newTask(items ...api.Item) api.Task {
	task := api.Task{ID: strings.Repeat("t", 36), ContextID: strings.Repeat("c", 36), Items: items}
	task.State = api.Working
	return task
}

// anyText includes what takes six times its size in JSON.
func anyText(t *rapid.T) string {
	return strings.Repeat(rapid.SampledFrom([]string{"a", "語", "\x01", `"`}).Draw(t, "rune"), rapid.SampledFrom([]int{0, 7, 300, 6000}).Draw(t, "length"))
}

// change does to a task something that an agent might.
func change(t *rapid.T, task *api.Task) {
	if rapid.Bool().Draw(t, "begin") {
		detail := rapid.SampledFrom([]executor.Detail{executor.Answer{}, executor.Reasoning{}, executor.Command{Command: anyText(t)}}).Draw(t, "detail")
		for range rapid.SampledFrom([]int{1, 1, 1, 1, 1, 1, 1, maxOpen}).Draw(t, "count") {
			task.Items = append(task.Items, api.Item{ID: len(task.Items) + 1, Kind: detail.Kind(), Status: executor.Running, Detail: detail})
		}
	}
	for i := range task.Items {
		if item := &task.Items[i]; item.Status == executor.Running && rapid.IntRange(0, len(task.Items)/3).Draw(t, "pick") == 0 {
			item.Text = rapid.SampledFrom([]string{item.Text, ""}).Draw(t, "kept") + anyText(t)
			item.Size = len(item.Text)
			item.Status = rapid.SampledFrom([]executor.ItemStatus{executor.Running, executor.Completed, executor.Failed}).Draw(t, "status")
		}
	}
}

// However a task grows, and whenever it is looked at, results keep to their size, digests give each
// command's end once, and raw events add up to each item's text.
func TestReportsAreBoundedAndLoseNothing(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		task := newTask()
		cursors, ends, texts := map[bool]string{}, map[int]int{}, map[int]string{}
		look := func(raw bool) (more bool) {
			since, err := parseCursor(cursors[raw], task)
			if err != nil {
				t.Fatal(err)
			}
			o := report(task, since, raw)
			if size := len(encode(o)); size > rawRoom || !raw && size > digestRoom || len(o.Cursor) > 2048 {
				t.Fatalf("%d bytes, with the cursor %s", size, o.Cursor)
			}
			for _, e := range o.Items {
				if e.Status != executor.Running {
					ends[e.ID]++
				}
			}
			for _, e := range o.Events {
				texts[e.ID] = texts[e.ID][:e.At] + e.Text
			}
			cursors[raw] = o.Cursor
			return o.More
		}
		for range rapid.IntRange(1, 5).Draw(t, "steps") {
			change(t, &task)
			look(rapid.Bool().Draw(t, "raw"))
		}
		task.State, task.Turn.Error = api.Failed, &executor.Error{Message: anyText(t), Remedy: anyText(t)}
		for i := range task.Items {
			if task.Items[i].Status == executor.Running {
				task.Items[i].Status = executor.Interrupted
			}
		}
		for look(true) || look(false) {
			continue
		}
		for _, item := range task.Items {
			if texts[item.ID] != item.Text || item.Kind == executor.KindCommand && ends[item.ID] != 1 {
				t.Fatalf("item %d ended %d times, with %d bytes of %d", item.ID, ends[item.ID], len(texts[item.ID]), item.Size)
			}
		}
	})
}

// Any text is refused, or is a cursor that can be used, and for its own task only.
func FuzzCursor(f *testing.F) {
	task := newTask(
		api.Item{ID: 1, Kind: executor.KindCommand, Status: executor.Running, Detail: executor.Command{Command: "make"}, Text: "é", Size: 2},
		api.Item{ID: 2, Kind: executor.KindAnswer, Status: executor.Completed, Detail: executor.Answer{}, Text: "hi", Size: 2},
	)
	other := task
	other.ID = "another"
	f.Add(report(task, cursor{}, true).Cursor, 2, 1, 1)
	f.Add("AAAA", 3, 3, -1)
	f.Add("__________________8", 1, 0, 9)
	f.Fuzz(func(t *testing.T, text string, count, id, size int) {
		// The second has a true checksum, which the fuzzer would never find.
		for _, text := range []string{text, cursor{count: count, open: []mark{{id: id, size: size}}}.format(task.ID)} {
			c, err := parseCursor(text, task)
			if err != nil || text == "" || text == "start" {
				continue
			}
			if _, err := parseCursor(text, other); err == nil {
				t.Errorf("%q serves another task", text)
			}
			for _, raw := range []bool{true, false} {
				if _, err := parseCursor(report(task, c, raw).Cursor, task); err != nil {
					t.Errorf("after %q: %v", text, err)
				}
			}
		}
	})
}
