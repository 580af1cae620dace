package journal

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

var addFormat = flag.Bool("add-format", false, "write the sample store of the newest format, which must not exist yet")

// The sample has a value in every field that is stored. Later formats may add to it, never change it.
var (
	sampleContext = Context{Key: 1, Principal: "me", Context: api.Context{
		ID: "c", Executor: "agent", Title: "Title", Cwd: "/work", Model: "m", Effort: "high", Options: map[string]string{"tone": "dry"},
		Instructions: "Be brief.", Thread: "thread", ForkedFrom: "older", Parent: "parent", CreatedAt: epoch, UpdatedAt: epoch,
	}}
	sampleChanges = []executor.Change{{Path: "a", Action: "update", MovedTo: "b", Diff: "+x\n"}}
	sampleRequest = executor.Request{
		ID: "r", Kind: executor.RequestCommand, Title: "May I?", Reason: "why", Command: "ls", Cwd: "/work", Changes: sampleChanges, Unsandboxed: true,
		Questions: []executor.Question{{ID: "q", Text: "?", Choices: []executor.Choice{{Label: "A", Description: "a"}}, Secret: true}},
		Schema:    []byte(`{}`), Details: []byte(`[1]`),
	}
	sampleTask = Task{Key: 1, Context: 1, Principal: "me", Task: api.Task{
		ID: "t", ContextID: "c", CreatedAt: epoch, TextOnly: true,
		Status: api.Status{State: api.Failed, UpdatedAt: epoch, Request: &sampleRequest, Turn: api.Turn{
			Executor: "agent", Cwd: "/work", Operation: "op", Parent: "parent",
			Selection: catalog.Selection{Model: "m", Effort: "high", Options: map[string]string{"tone": "dry"}, Sandbox: "read-only", Approvals: "ask"},
			Usage:     &executor.Usage{InputTokens: 1, CachedInputTokens: 2, OutputTokens: 3, ReasoningTokens: 4, TotalTokens: 5},
			Error:     &executor.Error{Code: executor.RateLimited, Message: "slow down", Retryable: true, Remedy: "wait"},
		}},
		Items: sampleItems(
			executor.Answer{Questions: sampleRequest.Questions}, executor.Reasoning{}, executor.Command{Command: "ls", Cwd: "/work", ExitCode: new(2)},
			executor.FileChange{Changes: sampleChanges}, executor.ToolCall{Server: "s", Tool: "t", Arguments: []byte(`{}`)}, executor.WebSearch{Query: "q"},
			executor.Plan{Steps: []executor.Step{{Text: "s", Status: "pending"}}}, executor.Diff{}, executor.Declined{Request: sampleRequest},
		),
		History: []api.Message{{
			ID: "m", ContextID: "c", TaskID: "t", Role: api.User, After: 9, Metadata: []byte(`{"k":1}`),
			Choices: api.Choices{
				Executor: "agent", Cwd: "/work", Instructions: "Be brief.", OutputSchema: []byte(`{}`), Steer: true,
				Request: catalog.Request{Model: catalog.Pick("m"), Effort: catalog.Choice{Reset: true}, Sandbox: "read-only", Approvals: "ask"},
			},
			Parts: []api.Part{{Text: "prompt", Metadata: []byte(`{}`)}, {Data: []byte(`[2]`)}, {Bytes: []byte{0, 255}}, {URL: "file:///a"}, {Name: "big", MediaType: "text/plain", File: 1}},
		}},
	}}
	sampleFile = strings.Repeat("x", api.InlineLimit+1)
	samplePush = Push{Principal: "me", TaskID: "t", ID: "p", Config: []byte("config")}
)

func sampleItems(details ...executor.Detail) (items []api.Item) {
	for i, d := range details {
		items = append(items, api.Item{ID: i + 1, Kind: d.Kind(), Status: executor.Completed, Detail: d, Text: "téxt", Size: 5})
	}
	return items
}

func writeSample(t *testing.T, path string) {
	if _, err := os.Stat(path); err == nil {
		t.Fatalf("%s exists, and stands for what users have stored", path)
	}
	j := open(t, path)
	c, task, m := sampleContext, sampleTask, sampleTask.History[0]
	m.Parts = append(m.Parts[:4:4], api.Part{Name: "big", Text: sampleFile})
	must(t, j.Write(func(tx *Tx) {
		c.Key = 0
		tx.SaveContext(&c)
		tx.SetNotes(c.Key, api.Notes{Text: "notes", Version: 3})
		tx.AddTask(&task)
		tx.SetStatus(task.Key, task.Status)
		tx.AddMessage(task, m, []byte("digest"))
		tx.SavePush(task.Key, samplePush)
		for _, item := range task.Items {
			tx.SaveItem(task.Key, item)
			tx.AppendText(task.Key, item.ID, 0, "té")
			tx.AppendText(task.Key, item.ID, 3, "xt")
		}
	}))
	must(t, j.Index(t.Context()))
	must(t, j.Close())
}

// Whatever any version stored opens whole. A new migration needs a sample: go test -add-format.
func TestEveryFormatOpensWhole(t *testing.T) {
	formats, err := migrations.ReadDir("migrations")
	must(t, err)
	for format := 1; format <= len(formats); format++ {
		sample := fmt.Sprintf("../../../testdata/stores/format-%d.db", format)
		if *addFormat && format == len(formats) {
			writeSample(t, sample)
		}
		data, err := os.ReadFile(sample)
		must(t, err)
		path := filepath.Join(t.TempDir(), "store.db")
		must(t, os.WriteFile(path, data, 0o600))
		j := open(t, path)

		same := func(got, want any, err error) {
			t.Helper()
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("format %d: %v\n%s", format, err, diff)
			}
		}
		task, err := j.Task("me", "t")
		same(task, sampleTask, err)
		found, _, err := j.Contexts(t.Context(), "me", api.ContextQuery{Search: "prompt text"})
		same(found, []Context{sampleContext}, err)
		page, err := j.Tasks("me", api.TaskQuery{State: api.Failed, Items: true, History: true})
		same(page, api.TaskPage{Tasks: []api.Task{sampleTask.Task}, Total: 1}, err)
		receipt, err := j.Receipt("me", "m")
		same(receipt, Receipt{"t", "c", []byte("digest")}, err)
		file, err := j.File(1, 1)
		same(string(file.Bytes), sampleFile, err)
		notes, err := j.Notes(1)
		same(notes, api.Notes{Text: "notes", Version: 3}, err)
		pushes, err := j.PendingPushes()
		same(pushes, []Push{samplePush}, err)
		reader, _, err := j.Text(1, 3)
		must(t, err)
		text, err := io.ReadAll(reader)
		same(string(text), "téxt", err)
	}
}
