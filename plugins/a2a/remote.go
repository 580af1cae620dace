package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/sandbox"
)

// turnExtension on a card marks a Pillion.
const turnExtension = "urn:pillion:turn:v1"

// A remote is the agent as one check found it. It never changes.
type remote struct {
	*link
	agent   *a2aclient.Client
	streams bool
	status  executor.Status

	// These two are set only for a Pillion.
	offer *catalog.Executor
	v1    *url.URL
}

// card is what is needed of an agent card of either version. The SDK's parsers refuse a whole card
// for a security scheme that they do not know, and lose a 0.3 address that names no transport.
type card struct {
	Name, Version       string
	Capabilities        a2a.AgentCapabilities
	SupportedInterfaces []a2a.AgentInterface

	URL                  string
	PreferredTransport   a2a.TransportProtocol
	AdditionalInterfaces []struct {
		URL       string
		Transport a2a.TransportProtocol
	}
}

func (l *link) cardURL() *url.URL {
	if path.Ext(l.base.Path) == ".json" {
		return l.base
	}
	return l.base.JoinPath(".well-known", "agent-card.json")
}

// endpoints lists the card's interfaces, those on the configured origin first.
func (c card) endpoints(l *link) (all []*a2a.AgentInterface) {
	listed := c.SupportedInterfaces
	if len(listed) == 0 && c.URL != "" {
		listed = []a2a.AgentInterface{{URL: c.URL, ProtocolBinding: cmp.Or(c.PreferredTransport, a2a.TransportProtocolJSONRPC), ProtocolVersion: a2av0.Version}}
		for _, more := range c.AdditionalInterfaces {
			listed = append(listed, a2a.AgentInterface{URL: more.URL, ProtocolBinding: more.Transport, ProtocolVersion: a2av0.Version})
		}
	}
	var moved []*a2a.AgentInterface
	for _, i := range listed {
		if u, err := l.base.Parse(i.URL); err == nil && origin(u) == origin(l.base) {
			all = append(all, &i)
		} else {
			moved = append(moved, &i)
		}
		i.URL = l.local(i.URL).String()
	}
	return append(all, moved...)
}

func plainStatus() executor.Status {
	return executor.Status{Capabilities: catalog.Capabilities{Remote: true, Resume: true}, NoSteer: true}
}

func discover(ctx context.Context, l *link) (*remote, error) {
	fail := func(what string, err error) (*remote, error) {
		if e, ok := errors.AsType[*executor.Error](err); ok {
			return nil, e
		}
		return nil, executor.Errorf(executor.Unavailable, "%s: %.300v", what, err).WithRemedy("check %s.settings.url", l.key)
	}
	var c card
	if err := l.getJSON(ctx, l.cardURL(), &c); err != nil {
		return fail("no agent card at "+l.base.Host+path.Join("/", l.cardURL().Path), err)
	}
	endpoints := c.endpoints(l)
	agent, err := a2aclient.NewFromEndpoints(ctx, endpoints,
		a2aclient.WithJSONRPCTransport(l.client), a2aclient.WithRESTTransport(l.client),
		a2av0.WithJSONRPCTransport(a2av0.JSONRPCTransportConfig{Client: l.client}),
		a2av0.WithRESTTransport(a2av0.RESTTransportConfig{Client: l.client}))
	if err != nil {
		return fail("its card offers neither JSON-RPC nor REST", err)
	}
	r := &remote{link: l, agent: agent, streams: c.Capabilities.Streaming, status: plainStatus()}
	r.status.DisplayName, r.status.Version = c.Name, c.Version

	for _, extension := range c.Capabilities.Extensions {
		if address, ok := extension.Params["catalog"].(string); ok && extension.URI == turnExtension {
			if err := r.readCatalog(ctx, l.local(address), endpoints[0].URL); err != nil {
				return fail("its catalog", err)
			}
			return r, nil
		}
	}
	if l.Executor != "" {
		return nil, executor.Errorf(executor.Unavailable, "%s is no Pillion, so it has no executors", l.base.Host).
			WithRemedy("remove %s.settings.executor", l.key)
	}
	// A card is public as a rule, so only a call shows whether the credential is good.
	if _, err := r.task(ctx, a2a.NewTaskID(), new(0)); err != nil {
		if e := l.refusal(err); e != nil && e.Code == executor.AuthRequired {
			return nil, e
		}
	}
	return r, nil
}

func (r *remote) readCatalog(ctx context.Context, address *url.URL, endpoint string) error {
	var all catalog.Catalog
	if err := r.getJSON(ctx, address, &all); err != nil {
		return err
	}
	// An executor's own card leads to that executor.
	carded := slices.IndexFunc(all.Executors, func(e catalog.Executor) bool {
		return strings.HasSuffix(endpoint, "/executors/"+url.PathEscape(e.ID)+"/a2a")
	})
	if carded >= 0 {
		all.DefaultExecutor = all.Executors[carded].ID
	}
	e, err := all.Executor(r.Executor)
	if err != nil {
		return executor.Errorf(executor.Unavailable, "on %s, %v", r.base.Host, err).WithRemedy("check %s.settings.executor", r.key)
	}
	can := e.Capabilities
	r.offer, r.v1 = &e, address.JoinPath("..")
	r.status = executor.Status{
		Readiness: e.Readiness, Reason: e.Reason, Remedy: r.there(e.Remedy),
		DisplayName: fmt.Sprintf("%s on %s", e.DisplayName, r.base.Hostname()), Version: e.Version,
		Capabilities: catalog.Capabilities{
			Remote: true, Resume: true, Approvals: slices.Contains(e.Approvals, catalog.Ask),
			OutputSchema: can.OutputSchema, Instructions: can.Instructions,
		},
		NoSteer: !can.Steer, Models: e.Models, DefaultModel: e.DefaultModel, PreferredEffort: e.PreferredEffort, TextLimit: e.TextLimit,
	}
	for _, mode := range e.Sandboxes {
		r.status.Sandboxes = append(r.status.Sandboxes, sandbox.Mode(mode))
	}
	return nil
}

// there says on which machine a remedy is to be applied.
func (r *remote) there(remedy string) string {
	if remedy == "" {
		return ""
	}
	return "on " + r.base.Host + ": " + remedy
}

// task reads a task, with that much of its history; nil is all of it.
func (r *remote) task(ctx context.Context, id a2a.TaskID, history *int) (*a2a.Task, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	return r.agent.GetTask(ctx, &a2a.GetTaskRequest{ID: id, HistoryLength: history})
}

func (r *remote) cancelTask(ctx context.Context, id a2a.TaskID) (*a2a.Task, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	return r.agent.CancelTask(ctx, &a2a.CancelTaskRequest{ID: id})
}
