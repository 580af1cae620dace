package a2aface

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/guard"
)

const (
	turnExtension       = "urn:pillion:turn:v1"
	operationsExtension = "urn:pillion:operations:v1"
)

// serveCard gives a client that asks for 1.0 exactly that, and any other a card for both versions.
func (f *Face) serveCard(w http.ResponseWriter, r *http.Request) {
	only := r.PathValue("executor")
	executors, err := f.executors(api.Owner(), only)
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	card := f.card(guard.BaseURL(r), only, executors)
	var body any = card
	if askedVersion(r) != a2a.Version {
		body = forBothVersions(r.Context(), card)
	}
	data, err := json.Marshal(body)
	if err != nil {
		http.Error(w, "the agent card: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("Cache-Control", "max-age=60")
	w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(data)))
	w.Header().Add("Vary", a2a.SvcParamVersion)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

// forBothVersions adds 0.3's fields. The SDK does most of it, but its own 1.0 client then cannot
// read the security schemes.
func forBothVersions(ctx context.Context, card *a2a.AgentCard) object {
	data, _ := a2av0.NewStaticAgentCardProducer(card).(a2asrv.AgentCardJSONProducer).CardJSON(ctx)
	both := plain[object](json.RawMessage(data))
	schemes, _ := both["securitySchemes"].(object)
	for name, modern := range plain[map[string]object](card.SecuritySchemes) {
		if scheme, ok := schemes[name].(object); ok {
			delete(scheme, "http")
			maps.Copy(scheme, modern)
		}
	}
	return both
}

// GetExtendedAgentCard implements a2asrv.RequestHandler. It shows the caller's own executors, with
// their operations.
func (f *Face) GetExtendedAgentCard(ctx context.Context, req *a2a.GetExtendedAgentCardRequest) (*a2a.AgentCard, error) {
	return answer(ctx, f, req.Tenant, func(c *call) (*a2a.AgentCard, error) {
		executors, err := f.executors(c.who, c.executor)
		if err != nil {
			return nil, err
		}
		operations := []any{}
		for _, e := range executors {
			for _, o := range e.Operations {
				operation := plain[object](o)
				operation["executor"] = e.ID
				operation["url"] = c.base + "/v1/executors/" + url.PathEscape(e.ID) + "/operations/" + o.Name
				operations = append(operations, operation)
			}
		}
		card := f.card(c.base, c.executor, executors, a2a.AgentExtension{
			URI:         operationsExtension,
			Description: "What only one executor can do. POST an operation's params to its url.",
			Params:      object{"operations": operations},
		})
		if c.version == a2av0.Version { // whose card has no version for each interface
			card.SupportedInterfaces = slices.DeleteFunc(card.SupportedInterfaces, func(i *a2a.AgentInterface) bool { return i.ProtocolVersion != c.version })
		}
		return card, nil
	})
}

// executors returns those that a caller may use, or only the one that is named.
func (f *Face) executors(who api.Caller, only string) ([]catalog.Executor, error) {
	all := f.core.Catalog(who)
	if only == "" {
		return all.Executors, nil
	}
	e, err := all.Executor(only)
	return []catalog.Executor{e}, err
}

func (f *Face) card(base, only string, executors []catalog.Executor, extensions ...a2a.AgentExtension) *a2a.AgentCard {
	cfg := f.core.Config()
	card := &a2a.AgentCard{
		Name:                cmp.Or(cfg.Card.Name, "Pillion"),
		Description:         cmp.Or(cfg.Card.Description, "Coding agents that read, explain and change the code in a workspace."),
		Version:             cmp.Or(f.options.Version, "unknown"),
		SupportedInterfaces: interfaces(base, only),
		DefaultInputModes:   []string{textType, jsonType},
		DefaultOutputModes:  []string{textType, jsonType},
		Skills:              []a2a.AgentSkill{},
		SecuritySchemes:     a2a.NamedSecuritySchemes{},
		Capabilities: a2a.AgentCapabilities{
			Streaming:         true,
			PushNotifications: true,
			ExtendedAgentCard: true,
			Extensions: append([]a2a.AgentExtension{{
				URI:         turnExtension,
				Description: "Pick the executor, model, effort, folder and sandbox in a message's metadata.pillion. The catalog lists what is valid.",
				Params:      object{"catalog": base + "/v1/catalog"},
			}}, extensions...),
		},
	}
	if p := cfg.Card.Provider; p.Organization != "" || p.URL != "" {
		card.Provider = &a2a.AgentProvider{Org: p.Organization, URL: p.URL}
	}
	if only != "" {
		card.Name += ": " + executors[0].DisplayName
	}

	accept := func(scheme a2a.SecuritySchemeName) {
		card.SecuritySchemes[scheme] = a2a.HTTPAuthSecurityScheme{Scheme: string(scheme)}
		card.SecurityRequirements = append(card.SecurityRequirements, a2a.SecurityRequirements{scheme: {}})
	}
	accept("bearer")
	for _, c := range cfg.Credentials {
		if c.Username != "" {
			accept("basic")
			break
		}
	}

	for _, e := range executors {
		skill := a2a.AgentSkill{
			ID:          e.ID,
			Name:        e.DisplayName,
			Description: fmt.Sprintf("Works on a coding task with %s. Pick it with the tenant, or metadata.pillion.executor, %q.", e.DisplayName, e.ID),
			Tags:        []string{"coding"},
			InputModes:  []string{textType, jsonType},
		}
		for _, m := range e.Models {
			skill.InputModes = union(skill.InputModes, m.InputModes)
		}
		card.Skills = append(card.Skills, skill)
		card.DefaultInputModes = union(card.DefaultInputModes, skill.InputModes)
	}
	if f.options.Card != nil {
		f.options.Card(card)
	}
	return card
}

func union(list, more []string) []string {
	for _, s := range more {
		if !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	return list
}

// interfaces lead to one executor by their path, which 0.3 can follow too. gRPC has no path: it
// takes a tenant, and is not offered where the host is behind a prefix.
func interfaces(base, only string) (list []*a2a.AgentInterface) {
	root := base
	if only != "" {
		root += "/executors/" + url.PathEscape(only)
	}
	for _, version := range []a2a.ProtocolVersion{a2a.Version, a2av0.Version} {
		list = append(list,
			&a2a.AgentInterface{URL: root + "/a2a", ProtocolBinding: a2a.TransportProtocolJSONRPC, ProtocolVersion: version},
			&a2a.AgentInterface{URL: root + "/a2a/rest", ProtocolBinding: a2a.TransportProtocolHTTPJSON, ProtocolVersion: version})
	}
	if u, err := url.Parse(base); err == nil && u.Path == "" {
		address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
		list = slices.Insert(list, 2, &a2a.AgentInterface{URL: address, ProtocolBinding: a2a.TransportProtocolGRPC, ProtocolVersion: a2a.Version, Tenant: only})
	}
	return list
}
