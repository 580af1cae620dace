package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
)

func call[T any](ctx context.Context, c *Client, method, path string, body any) (result T, err error) {
	err = c.Call(ctx, method, path, body, &result)
	return result, err
}

// query leaves out the values that are zero.
func query(values map[string]string) string {
	q := url.Values{}
	for name, value := range values {
		if value != "" {
			q.Set(name, value)
		}
	}
	return "?" + q.Encode()
}

func flag(set bool) string {
	if set {
		return "true"
	}
	return ""
}

// Catalog returns what can be picked now.
func (c *Client) Catalog(ctx context.Context) (catalog.Catalog, error) {
	return call[catalog.Catalog](ctx, c, http.MethodGet, "/v1/catalog", nil)
}

// Refresh has every executor checked again.
func (c *Client) Refresh(ctx context.Context) (catalog.Catalog, error) {
	return call[catalog.Catalog](ctx, c, http.MethodPost, "/v1/catalog/refresh", nil)
}

// Status returns what the host is doing.
func (c *Client) Status(ctx context.Context) (api.HostStatus, error) {
	return call[api.HostStatus](ctx, c, http.MethodGet, "/v1/status", nil)
}

// Task returns a task with its items and history.
func (c *Client) Task(ctx context.Context, id string) (api.Task, error) {
	return call[api.Task](ctx, c, http.MethodGet, "/v1/tasks/"+url.PathEscape(id), nil)
}

// Tasks returns one page of tasks.
func (c *Client) Tasks(ctx context.Context, q api.TaskQuery) (api.TaskPage, error) {
	values := map[string]string{
		"contextId": q.ContextID, "state": string(q.State), "cursor": q.Cursor, "limit": strconv.Itoa(cmp.Or(q.Limit, 50)),
		"byCreation": flag(q.ByCreation), "items": flag(q.Items), "history": flag(q.History),
	}
	if !q.UpdatedSince.IsZero() {
		values["updatedSince"] = q.UpdatedSince.Format(time.RFC3339Nano)
	}
	return call[api.TaskPage](ctx, c, http.MethodGet, "/v1/tasks"+query(values), nil)
}

// Context returns a conversation.
func (c *Client) Context(ctx context.Context, id string) (api.Context, error) {
	return call[api.Context](ctx, c, http.MethodGet, "/v1/contexts/"+url.PathEscape(id)+"?limit=1", nil)
}

// Contexts returns one page of conversations.
func (c *Client) Contexts(ctx context.Context, q api.ContextQuery) (api.ContextPage, error) {
	return call[api.ContextPage](ctx, c, http.MethodGet, "/v1/contexts"+query(map[string]string{
		"search": q.Search, "executor": q.Executor, "cwd": q.Cwd, "under": q.Under, "archived": flag(q.Archived),
		"cursor": q.Cursor, "limit": strconv.Itoa(cmp.Or(q.Limit, 50)),
	}), nil)
}

// Operate runs one of an executor's operations.
func (c *Client) Operate(ctx context.Context, executor, name string, operation api.OperationCall) (api.OperationResult, error) {
	return call[api.OperationResult](ctx, c, http.MethodPost, "/v1/executors/"+url.PathEscape(executor)+"/operations/"+url.PathEscape(name), operation)
}

// SignInCode returns a code that signs one browser in to the console.
func (c *Client) SignInCode(ctx context.Context) (string, error) {
	signIn, err := call[struct{ Code string }](ctx, c, http.MethodPost, "/v1/signin/codes", nil)
	return signIn.Code, err
}

// Changes yields a reset and then each change. It ends with an error.
func (c *Client) Changes(ctx context.Context) iter.Seq2[api.Change, error] {
	return func(yield func(api.Change, error) bool) {
		events, err := c.Open(ctx, http.MethodGet, "/v1/events", nil)
		if err != nil {
			yield(api.Change{}, err)
			return
		}
		defer events.Close()
		lines := bufio.NewScanner(events)
		for lines.Scan() {
			var change api.Change
			if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
				if err := json.Unmarshal(data, &change); !yield(change, err) || err != nil {
					return
				}
			}
		}
		yield(api.Change{}, cmp.Or(lines.Err(), errStopped))
	}
}

var errStopped = errors.New("the host has stopped")

// AwaitCatalog returns the catalog as soon as it satisfies the condition.
func (c *Client) AwaitCatalog(ctx context.Context, holds func(catalog.Catalog) bool) (catalog.Catalog, error) {
	current, err := c.Catalog(ctx)
	if err != nil || holds(current) {
		return current, err
	}
	for change, err := range c.Changes(ctx) {
		if err == nil && (change.Type == api.Reset || change.Type == api.CatalogChanged) {
			current, err = c.Catalog(ctx)
		}
		if err != nil || holds(current) {
			return current, err
		}
	}
	return current, errStopped
}

// Executor returns the executor with that id, or else the default one, once it is no longer starting.
func (c *Client) Executor(ctx context.Context, id string) (catalog.Executor, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	all, err := c.AwaitCatalog(ctx, func(all catalog.Catalog) bool {
		e, _ := all.Executor(id)
		return e.Readiness != catalog.Starting
	})
	if err != nil {
		return catalog.Executor{}, err
	}
	e, err := all.Executor(id)
	if err != nil {
		return e, api.Errorf(api.Invalid, "%v", err)
	}
	return e, nil
}

// Executors returns the catalog once no executor is starting.
func (c *Client) Executors(ctx context.Context) (catalog.Catalog, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return c.AwaitCatalog(ctx, func(all catalog.Catalog) bool {
		return !slices.ContainsFunc(all.Executors, func(e catalog.Executor) bool { return e.Readiness == catalog.Starting })
	})
}
