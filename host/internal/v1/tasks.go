package v1

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"math"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/pillion-dev/pillion/host/api"
)

type taskQuery struct {
	Paging
	ContextID    string    `query:"contextId"`
	State        api.State `query:"state" enum:"submitted,working,input-required,completed,failed,canceled"`
	UpdatedSince time.Time `query:"updatedSince"`
	ByCreation   bool      `query:"byCreation" doc:"Order by creation, not by the last update."`
	Items        bool      `query:"items" doc:"Include each task's items. A page of large tasks may then be short."`
	History      bool      `query:"history" doc:"Include each task's messages."`
}

type itemRef struct {
	ByID
	Item int `path:"item"`
}

func (f *face) taskRoutes() {
	route(f, "GET /v1/tasks", "listTasks", "List tasks, the newest first",
		func(ctx context.Context, who api.Caller, q *taskQuery) (api.TaskPage, error) {
			return f.core.Tasks(ctx, who, api.TaskQuery{
				ContextID: q.ContextID, State: q.State, UpdatedSince: q.UpdatedSince, Cursor: q.Cursor, Limit: q.Limit,
				ByCreation: q.ByCreation, Items: q.Items, History: q.History,
			})
		})
	route(f, "GET /v1/tasks/{id}", "getTask", "Read a task with its items and messages",
		func(ctx context.Context, who api.Caller, in *ByID) (api.Task, error) {
			return f.core.Task(ctx, who, in.ID)
		})
	route(f, "GET /v1/tasks/{id}/items/{item}", "getItem", "Read one item of a task",
		func(ctx context.Context, who api.Caller, in *itemRef) (api.Item, error) {
			task, err := f.core.Task(ctx, who, in.ID)
			if err != nil {
				return api.Item{}, err
			}
			if in.Item < 1 || in.Item > len(task.Items) {
				return api.Item{}, api.Errorf(api.NotFound, "the task has no item %d", in.Item)
			}
			return task.Items[in.Item-1], nil
		})
}

func (f *face) text(w http.ResponseWriter, r *http.Request, who api.Caller) error {
	item, badItem := count("item", r.PathValue("item"), 0)
	offset, badOffset := count("offset", r.URL.Query().Get("offset"), 0)
	length, badLength := count("length", r.URL.Query().Get("length"), math.MaxInt)
	if err := cmp.Or(badItem, badOffset, badLength); err != nil {
		return err
	}
	text, size, err := f.core.Text(r.Context(), who, r.PathValue("id"), item)
	if err != nil {
		return err
	}
	offset = min(offset, size)
	if _, err := io.CopyN(io.Discard, text, int64(offset)); err != nil {
		return err
	}
	download(w, "", "text/plain; charset=utf-8", text, min(length, size-offset))
	return nil
}

func (f *face) file(w http.ResponseWriter, r *http.Request, who api.Caller) error {
	file, err := count("file", r.PathValue("file"), 0)
	if err != nil {
		return err
	}
	part, err := f.core.File(r.Context(), who, r.PathValue("id"), file)
	if err != nil {
		return err
	}
	mediaType := "application/octet-stream"
	switch part.MediaType { // the sender's word counts only for types that cannot run anything
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		mediaType = part.MediaType
	}
	download(w, part.Name, mediaType, bytes.NewReader(part.Bytes), len(part.Bytes))
	return nil
}

// download sends size bytes from a caller or an agent, such that no browser shows them as a page.
func download(w http.ResponseWriter, name, mediaType string, content io.Reader, size int) {
	disposition := "attachment"
	if name != "" {
		disposition = mime.FormatMediaType(disposition, map[string]string{"filename": name})
	}
	h := w.Header()
	h.Set("Content-Type", mediaType)
	h.Set("Content-Length", strconv.Itoa(size))
	h.Set("Content-Disposition", disposition)
	h.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	_, _ = io.CopyN(w, content, int64(size)) // a client sees a failure as a body that is short of its length
}

func count(name, value string, absent int) (int, error) {
	if value == "" {
		return absent, nil
	}
	n, err := strconv.Atoi(value)
	if err != nil || n < 0 {
		return 0, api.Errorf(api.Invalid, "%s must be a whole number from 0, not %.40q", name, value)
	}
	return n, nil
}
