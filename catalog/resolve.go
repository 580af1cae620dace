package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Choice is a value that a message may name, reset (JSON null) or leave out (the zero Choice).
type Choice struct {
	Value string
	Reset bool
}

// Pick returns the Choice that names value.
func Pick(value string) Choice { return Choice{Value: value} }

// MarshalJSON writes null for a reset.
func (c Choice) MarshalJSON() ([]byte, error) {
	if c.Reset {
		return []byte("null"), nil
	}
	return json.Marshal(c.Value)
}

// UnmarshalJSON reads a string or null.
func (c *Choice) UnmarshalJSON(data []byte) error {
	*c = Choice{Reset: string(data) == "null"}
	return json.Unmarshal(data, &c.Value)
}

// or returns the named value, the fallback after a reset, and otherwise the inherited value if any.
func (c Choice) or(inherited, fallback string) string {
	if c.Reset {
		return fallback
	}
	return cmp.Or(c.Value, inherited, fallback)
}

// A Request is what one message picks.
type Request struct {
	Model     Choice            `json:"model,omitzero"`
	Effort    Choice            `json:"effort,omitzero"`
	Options   map[string]Choice `json:"options,omitempty"`
	Sandbox   string            `json:"sandbox,omitempty"`
	Approvals string            `json:"approvals,omitempty"`
}

// A Selection is what a turn runs with. A field is empty only where there is nothing to pick.
type Selection struct {
	Model     string            `json:"model,omitempty"`
	Effort    string            `json:"effort,omitempty"`
	Options   map[string]string `json:"options,omitempty"`
	Sandbox   string            `json:"sandbox,omitempty"`
	Approvals string            `json:"approvals,omitempty"`
}

// Resolve checks a request against what e offers and fills in what it leaves out. Last is the
// conversation's previous selection, zero for a new one; its model, effort and options carry over,
// and its sandbox and approvals never do. Every error is an [*Error].
func (e Executor) Resolve(r Request, last Selection) (s Selection, err error) {
	var model Model
	if s.Model = r.Model.or(last.Model, e.DefaultModel); s.Model != "" {
		if model, err = e.Model(s.Model); err != nil {
			return Selection{}, err
		}
	}
	owner := cmp.Or(s.Model, e.ID)

	inherited := last.Effort
	if s.Model != last.Model || inherited == "" {
		inherited = ifOffered(model.Efforts, e.PreferredEffort)
	}
	s.Effort = r.Effort.or(inherited, model.DefaultEffort)
	s.Sandbox = cmp.Or(r.Sandbox, e.DefaultSandbox)
	s.Approvals = cmp.Or(r.Approvals, e.DefaultApprovals)
	s.Options, err = resolveOptions(model, owner, r.Options, last.Options)

	if err = cmp.Or(
		check("effort", s.Effort, owner, ids(model.Efforts)),
		check("sandbox", s.Sandbox, e.ID, e.Sandboxes),
		check("approvals", s.Approvals, e.ID, e.Approvals),
		err,
	); err != nil {
		return Selection{}, err
	}
	return s, nil
}

func resolveOptions(m Model, owner string, picked map[string]Choice, last map[string]string) (map[string]string, error) {
	for _, id := range slices.Sorted(maps.Keys(picked)) {
		if _, err := find("option", id, owner, m.Options, func(o Option) string { return o.ID }); err != nil {
			return nil, err
		}
	}
	var values map[string]string
	for _, o := range m.Options {
		value := picked[o.ID].or(ifOffered(o.Values, last[o.ID]), o.Default)
		if err := check("options."+o.ID, value, owner, ids(o.Values)); err != nil {
			return nil, err
		}
		if value == "" {
			continue
		}
		if values == nil {
			values = map[string]string{}
		}
		values[o.ID] = value
	}
	return values, nil
}

// An Error is a pick that is not on offer.
type Error struct {
	Key   string   // such as "model" or "options.summary"
	Value string   // what was asked for
	On    string   // the executor or model that does not offer it, if any
	Valid []string // what is offered
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%s %.200q is not available", e.Key, e.Value)
	if e.On != "" {
		text += " on " + e.On
	}
	if len(e.Valid) == 0 {
		return text + ": there is none to pick, so leave it out"
	}
	return text + "; valid: " + strings.Join(e.Valid, ", ")
}

func check(key, value, on string, valid []string) error {
	if value == "" || slices.Contains(valid, value) {
		return nil
	}
	return &Error{key, value, on, valid}
}

func find[T any](key, value, on string, all []T, id func(T) string) (none T, _ error) {
	valid := make([]string, len(all))
	for i, one := range all {
		if valid[i] = id(one); valid[i] == value {
			return one, nil
		}
	}
	return none, &Error{key, value, on, valid}
}

func ids(values []Value) []string {
	all := make([]string, len(values))
	for i, v := range values {
		all[i] = v.ID
	}
	return all
}

func ifOffered(values []Value, id string) string {
	if slices.Contains(ids(values), id) {
		return id
	}
	return ""
}
