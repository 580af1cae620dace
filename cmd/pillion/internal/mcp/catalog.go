package mcp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/sandbox"
)

// catalog waits for executors that are starting, but not so long that the client gives up.
func (c *call) catalog(ctx context.Context) (catalog.Catalog, error) {
	waiting, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if all, err := c.host.Executors(waiting); err == nil {
		return all, nil
	}
	return c.host.Catalog(ctx)
}

type statusResult struct {
	Version    string           `json:"version" jsonschema:"The host's."`
	Folder     string           `json:"folder"`
	MaxSandbox sandbox.Mode     `json:"maxSandbox" enum:"read-only,workspace-write,danger-full-access"`
	MayApprove bool             `json:"mayApprove"`
	Executors  []executorStatus `json:"executors"`
}

type executorStatus struct {
	ID             string            `json:"id"`
	Name           string            `json:"name"`
	Default        bool              `json:"default,omitempty"`
	Readiness      catalog.Readiness `json:"readiness" enum:"starting,ready,auth_required,unavailable"`
	Problem        string            `json:"problem,omitempty" jsonschema:"Why you cannot use it now."`
	Sandboxes      []string          `json:"sandboxes,omitempty"`
	DefaultSandbox string            `json:"defaultSandbox,omitempty"`
	Steers         bool              `json:"steers"`
	Remote         bool              `json:"remote,omitempty"`
}

func (c *call) status(ctx context.Context, _ struct{}) (statusResult, error) {
	result := statusResult{Folder: c.Folder, MaxSandbox: c.MaxSandbox, MayApprove: c.Approve, Executors: []executorStatus{}}
	var host struct{ Version string }
	if err := c.host.Call(ctx, http.MethodGet, "/v1/host", nil, &host); err != nil {
		return result, err
	}
	result.Version = host.Version
	all, err := c.catalog(ctx)
	for _, e := range all.Executors {
		turn := c.defaults(e)
		status := executorStatus{
			ID: e.ID, Name: e.DisplayName, Default: e.ID == all.DefaultExecutor, Readiness: e.Readiness,
			Sandboxes: c.sandboxes(e), DefaultSandbox: turn.Sandbox, Steers: e.Capabilities.Steer, Remote: e.Capabilities.Remote,
		}
		if f, ok := errors.AsType[*failure](cmp.Or(ready(e), c.covers(turn))); ok {
			status.Problem = f.Message + ". " + f.Next
		}
		result.Executors = append(result.Executors, status)
	}
	return result, err
}

// ready refuses an executor that cannot run a turn now. Its entry may lack its sandboxes, so there is
// no saying what a turn would run with if it recovered.
func ready(e catalog.Executor) error {
	if e.Readiness == catalog.Ready {
		return nil
	}
	f := &failure{api.Unavailable, e.ID + " is not ready: " + cmp.Or(e.Reason, string(e.Readiness)), retry, "Wait a few seconds, and call again."}
	if e.Remedy != "" {
		f.Action, f.Next = giveUp, "Pick another executor, or tell the user: "+e.Remedy
	}
	return f
}

type modelsInput struct {
	Executor      string `json:"executor,omitempty" range:"0..256" jsonschema:"Only this one's."`
	IncludeHidden bool   `json:"includeHidden,omitempty"`
	Limit         int    `json:"limit,omitempty" range:"1..50"`
	Cursor        string `json:"cursor,omitempty" range:"0..64" jsonschema:"The last page's nextCursor."`
}

type modelsResult struct {
	Models     []modelEntry `json:"models"`
	NextCursor string       `json:"nextCursor,omitempty"`
}

type modelEntry struct {
	Executor      string              `json:"executor"`
	ID            string              `json:"id"`
	Description   string              `json:"description,omitempty"`
	Default       bool                `json:"default,omitempty"`
	Hidden        bool                `json:"hidden,omitempty"`
	Efforts       []string            `json:"efforts,omitempty"`
	DefaultEffort string              `json:"defaultEffort,omitempty"`
	Options       map[string][]string `json:"options,omitempty"`
}

func (c *call) models(ctx context.Context, in modelsInput) (result modelsResult, err error) {
	all, err := c.catalog(ctx)
	if err != nil {
		return result, err
	}
	if in.Executor != "" {
		e, err := all.Executor(in.Executor)
		if err != nil {
			return result, api.Errorf(api.Invalid, "%v", err)
		}
		all.Executors = []catalog.Executor{e}
	}
	models := []modelEntry{}
	for _, e := range all.Executors {
		for _, m := range e.Models {
			if in.IncludeHidden || !m.Hidden {
				models = append(models, describeModel(e, m))
			}
		}
	}
	from, err := strconv.Atoi(cmp.Or(in.Cursor, "0"))
	if err != nil || from < 0 || from > len(models) {
		return result, api.Errorf(api.Invalid, "%q is no cursor of this list; pass the last page's nextCursor, or none", in.Cursor)
	}
	to := min(from+cmp.Or(in.Limit, 20), len(models))
	if result.Models = models[from:to]; to < len(models) {
		result.NextCursor = strconv.Itoa(to)
	}
	return result, nil
}

func describeModel(e catalog.Executor, m catalog.Model) modelEntry {
	picked, _ := e.Resolve(catalog.Request{Model: catalog.Pick(m.ID)}, catalog.Selection{})
	described := modelEntry{
		Executor: e.ID, ID: m.ID, Description: abridge(m.Description, 300), Default: m.ID == e.DefaultModel, Hidden: m.Hidden,
		Efforts: ids(m.Efforts), DefaultEffort: cmp.Or(picked.Effort, m.DefaultEffort), Options: map[string][]string{},
	}
	for _, o := range m.Options {
		described.Options[o.ID] = ids(o.Values)
	}
	return described
}

func ids(values []catalog.Value) []string {
	all := make([]string, len(values))
	for i, v := range values {
		all[i] = v.ID
	}
	return all
}
