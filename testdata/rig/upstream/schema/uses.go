package schema

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// Uses is what a client sends and reads, by path. A path begins with a union of the schema and one
// of its variants, as in ClientRequest:model/list.result.data[].hidden. The values of a map are *.
type Uses map[string]Use

// A Use is what a client takes one part of a message to be.
type Use struct {
	Type   string   // a JSON type; empty if any will do
	Values []string // those that it sends or matches
	Always bool     // it is in every message of its kind that the client sends
	Sent   bool
	Open   bool // the schema leaves it open, so only a test on the real Codex can check it
}

// Add records a Go type at a path, and its fields below it. A field's enum tag lists its Values,
// and the tag schema:"open" makes it Open.
func (u Uses) Add(path string, t reflect.Type, sent bool) { u.add(path, t, Use{Sent: sent}) }

func (u Uses) add(path string, t reflect.Type, use Use) {
	inner := Use{Sent: use.Sent}
	switch kind := t.Kind(); {
	case use.Open, t == reflect.TypeFor[json.RawMessage]():
	case kind == reflect.Pointer:
		u.add(path, t.Elem(), use)
		return
	case kind == reflect.String, t == reflect.TypeFor[[]byte]():
		use.Type = "string"
	case kind == reflect.Bool:
		use.Type = "boolean"
	case kind >= reflect.Int && kind <= reflect.Uint64:
		use.Type = "integer"
	case kind == reflect.Slice:
		use.Type, inner.Values, use.Values = "array", use.Values, nil
		u.add(path+"[]", t.Elem(), inner)
	case kind == reflect.Map:
		use.Type = "object"
		u.add(path+".*", t.Elem(), inner)
	case kind == reflect.Struct:
		use.Type = "object"
		for _, field := range reflect.VisibleFields(t) {
			if field.Anonymous {
				continue
			}
			tag := strings.Split(field.Tag.Get("json"), ",")
			inner.Values = strings.FieldsFunc(field.Tag.Get("enum"), func(r rune) bool { return r == ',' })
			inner.Always, inner.Open = !slices.Contains(tag, "omitempty"), field.Tag.Get("schema") == "open"
			u.add(path+"."+tag[0], field.Type, inner)
		}
	default:
		use.Type = t.String() // which no schema has
	}
	u[path] = use
}

// parent returns the path of the object or array that holds a path, or "".
func parent(path string) string {
	return path[:max(strings.LastIndexAny(path, ".["), 0)]
}
