package journal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *Journal {
	t.Helper()
	j, err := Open(path)
	must(t, err)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

// addTurn stores a completed turn, in a conversation that is new unless it has a key.
func addTurn(t testing.TB, j *Journal, c *Context, id, prompt, answer string, at time.Time) Task {
	t.Helper()
	task := Task{Principal: c.Principal, Task: api.Task{
		ID: id, ContextID: c.ID, CreatedAt: at, Status: api.Status{State: api.Submitted, UpdatedAt: at, Turn: api.Turn{Executor: c.Executor}},
	}}
	must(t, j.Write(func(tx *Tx) {
		c.UpdatedAt = at
		tx.SaveContext(c)
		task.Context = c.Key
		tx.AddTask(&task)
		tx.AddMessage(task, api.Message{ID: "m-" + id, Role: api.User, Parts: []api.Part{{Text: prompt}}}, []byte("digest"))
		tx.SaveItem(task.Key, api.Item{ID: 1, Kind: executor.KindAnswer, Status: executor.Completed, Detail: executor.Answer{}})
		tx.AppendText(task.Key, 1, 0, answer)
		task.State = api.Completed
		tx.SetStatus(task.Key, task.Status)
	}))
	return task
}

func newContext(principal, id string) *Context {
	return &Context{Principal: principal, Context: api.Context{ID: id, Executor: "agent", Title: id, Cwd: filepath.Join("/work", id), CreatedAt: epoch}}
}

func TestPagesCoverEveryTaskOnce(t *testing.T) {
	j := open(t, "")
	mine, theirs := newContext("me", "c"), newContext("them", "c")
	var want []string
	for i := range 25 {
		addTurn(t, j, theirs, fmt.Sprint("theirs", i), "p", "a", epoch)
		// Several share an instant, so the time alone cannot be the cursor.
		want = append(want, addTurn(t, j, mine, fmt.Sprint("mine", i), "p", "a", epoch.Add(time.Duration(i/4)*time.Second)).ID)
	}
	slices.Reverse(want)
	for _, q := range []api.TaskQuery{{}, {ContextID: "c", ByCreation: true}, {State: api.Completed}, {Executor: "agent"}, {UpdatedSince: epoch}} {
		var got []string
		for q.Limit = 7; ; {
			page, err := j.Tasks("me", q)
			must(t, err)
			for _, task := range page.Tasks {
				got = append(got, task.ID)
			}
			if page.Total != len(want) {
				t.Fatalf("%+v: the total is %d", q, page.Total)
			}
			if q.Cursor = page.Next; q.Cursor == "" {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v gave %v", q, got)
		}
	}

	must(t, j.Write(func(tx *Tx) { tx.DeleteContext(mine.Key) }))
	for principal, want := range map[string]int{"me": 0, "them": 25} {
		if page, err := j.Tasks(principal, api.TaskQuery{}); err != nil || page.Total != want || len(page.Tasks) != want {
			t.Errorf("after the deletion %s has %d tasks: %v", principal, page.Total, err)
		}
	}
}

// A page must not slow with the size of the store, so no list may scan or sort all of its tasks.
func TestListsUseIndexes(t *testing.T) {
	j := open(t, "")
	addTurn(t, j, newContext("me", "c"), "t", "p", "a", epoch)
	for _, q := range []api.TaskQuery{{Items: true, History: true}, {Cursor: "1-1"}, {State: api.Failed}, {Executor: "agent"}, {UpdatedSince: epoch}, {ContextID: "c", ByCreation: true}} {
		_, err := j.Tasks("me", q)
		must(t, err)
	}
	_, _, err := j.Contexts(t.Context(), "me", api.ContextQuery{Cursor: "1-1"})
	must(t, err)
	_, err = j.Unfinished()
	must(t, err)
	_, err = j.PendingPushes()
	must(t, err)

	var queries []string
	for _, tx := range append(j.idle, j.writer) {
		for query := range tx.statements {
			if strings.HasPrefix(query, "SELECT") {
				queries = append(queries, query)
			}
		}
	}
	if len(queries) < 15 {
		t.Fatalf("saw only %q", queries)
	}
	must(t, j.peek(func(tx *Tx) {
		for _, query := range queries {
			var step struct {
				n    int
				text string
			}
			args := make([]any, strings.Count(query, "?"))
			for _, s := range all(tx, "EXPLAIN QUERY PLAN "+query, args, &step, &step.n, &step.n, &step.n, &step.text) {
				if strings.HasPrefix(s.text, "SCAN") || strings.Contains(s.text, "TEMP B-TREE") {
					t.Errorf("%s\n\t%s", query, s.text)
				}
			}
		}
	}))
}

func TestSearch(t *testing.T) {
	j := open(t, "")
	addTurn(t, j, newContext("me", "cafe"), "1", "Plan the Café's menu", "Crêpes first", epoch)
	addTurn(t, j, newContext("me", "tokyo"), "2", "明日は東京で会議です", "OK (NEAR the station)", epoch.Add(time.Second))
	addTurn(t, j, newContext("them", "theirs"), "3", "menu", "menu", epoch)
	renamed := newContext("me", "renamed")
	addTurn(t, j, renamed, "4", "nothing", "nothing", epoch.Add(2*time.Second))
	renamed.Title = "Dinner menu"
	must(t, j.Write(func(tx *Tx) { tx.IndexTitle(*renamed) }))

	for search, want := range map[string]string{
		"MENU": "renamed cafe", "cafe crep": "cafe", "cafe station": "", "東京": "tokyo", "京東": "",
		`NEAR( "the`: "tokyo", "menu OR station": "", "*": "", "café's": "cafe", "  ": "renamed tokyo cafe",
	} {
		found, _, err := j.Contexts(t.Context(), "me", api.ContextQuery{Search: search})
		var ids []string
		for _, c := range found {
			ids = append(ids, c.ID)
		}
		if got := strings.Join(ids, " "); err != nil || got != want {
			t.Errorf("%q found %q, %v; want %q", search, got, err, want)
		}
	}
	if found, _, err := j.Contexts(t.Context(), "me", api.ContextQuery{Under: filepath.Join("/work", "caf")}); err != nil || len(found) != 0 {
		t.Errorf("a folder matched another that only begins like it: %v, %v", found, err)
	}
}

func TestDeletedTextLeavesTheFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd name?#%.db")
	j := open(t, path)
	c := newContext("me", "c")
	addTurn(t, j, c, "t", "zanzibar", strings.Repeat("zanzibar ", 10_000), epoch)
	must(t, j.Index(t.Context()))
	must(t, j.Sync())
	addTurn(t, j, c, "later", "go on", strings.Repeat("zanzibar ", 10_000), epoch)
	must(t, j.Write(func(tx *Tx) { tx.DeleteContext(c.Key) }))
	must(t, j.Sync())
	for _, file := range []string{path, path + "-wal"} {
		if data, err := os.ReadFile(file); err != nil || len(data) == 0 || bytes.Contains(data, []byte("zanzibar")) {
			t.Errorf("%s has %d bytes and still holds the text, or: %v", file, len(data), err)
		}
	}
}

func TestAFailedWriteStoresNothing(t *testing.T) {
	j := open(t, "")
	task := addTurn(t, j, newContext("me", "c"), "t", "p", "a", epoch)
	if err := j.Write(func(tx *Tx) {
		tx.SaveContext(newContext("me", "other"))
		tx.AddTask(&task) // Its id is taken.
	}); err == nil {
		t.Fatal("the write succeeded")
	}
	if _, err := j.Context("me", "other"); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
	addTurn(t, j, newContext("me", "next"), "t2", "p", "a", epoch)
}

func TestANewerStoreIsRefusedUntouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	j := open(t, path)
	must(t, j.Write(func(tx *Tx) { tx.exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`) }))
	must(t, j.Close())
	before, err := os.ReadFile(path)
	must(t, err)
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "upgrade Pillion") {
		t.Errorf("got %v", err)
	}
	if after, err := os.ReadFile(path); err != nil || !bytes.Equal(before, after) {
		t.Errorf("the file changed, or: %v", err)
	}
}

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"", "1-1", "5f3a-7", "-1--1", "1-1 ", "zz", "ffffffffffffffffff-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := parseCursor(text); err == nil && text != "" && c.String() != text || err != nil && api.CodeOf(err) != api.Invalid {
			t.Errorf("%q gave %v, %v", text, c, err)
		}
	})
}

func FuzzSearch(f *testing.F) {
	for _, seed := range []string{"a b", `"`, "a AND", "col:x", "^a", "\x00", "\xff", "東 -京"} {
		f.Add(seed)
	}
	j := open(f, "")
	f.Fuzz(func(t *testing.T, search string) {
		if _, _, err := j.Contexts(t.Context(), "me", api.ContextQuery{Search: search}); err != nil {
			t.Errorf("%q was read as a query: %v", search, err)
		}
	})
}

func TestSyncLeavesNothingToTheLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	j, c := open(t, path), newContext("me", "c")
	addTurn(t, j, c, "long", "go on", "and on", epoch)
	must(t, j.Sync())

	alone, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path+".copy", alone, 0o600))
	_, err = open(t, path+".copy").Task("me", "long")
	must(t, err)
}
