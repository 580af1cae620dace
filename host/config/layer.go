package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A tree is configuration before it has types. It is a koanf.Provider.
type tree map[string]any

func (t tree) Read() (map[string]any, error) { return t, nil }
func (t tree) ReadBytes() ([]byte, error)    { return nil, errors.ErrUnsupported }

// A layer is one file, variable or flag. Each is checked by itself, so that a mistake is reported
// where it was made and a relative path starts where it was written.
type layer struct {
	*loader
	where string
	dir   string
	text  bool // every value is a string, whatever it stands for
}

// fields returns a struct's fields by key.
func fields(t reflect.Type) map[string]reflect.StructField {
	byKey := map[string]reflect.StructField{}
	for field := range t.Fields() {
		if key := field.Tag.Get("koanf"); key != "-" {
			byKey[key] = field
		}
	}
	return byKey
}

func isSettings(t reflect.Type) bool { return t == reflect.TypeFor[json.RawMessage]() }

// conform returns value as type t needs it, or notes why it cannot. is holds the field's "is" tag.
func (l layer) conform(key string, value any, t reflect.Type, is string) any {
	l.origins[key] = l.where
	switch {
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map || isSettings(t):
		return l.object(key, value, t)
	case t.Kind() == reflect.Slice:
		list := []any{}
		for _, element := range l.list(value) {
			list = append(list, l.conform(key, element, t.Elem(), is))
		}
		return list
	}

	var text string
	switch value := value.(type) {
	case nil:
		return l.refuse(key, "needs a value")
	case []any, map[string]any:
		return l.refuse(key, "takes a single value")
	case float64:
		text = strconv.FormatFloat(value, 'f', -1, 64)
	case time.Time:
		return l.refuse(key, "was read as a date; put it in quotes")
	default:
		text = fmt.Sprint(value)
	}
	switch {
	case t == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(text)
		if err != nil {
			return l.refuse(key, fmt.Sprintf("%q is no duration; write a number with a unit, such as 30s, 10m or 24h", text))
		}
		return duration
	case t.Kind() == reflect.Bool:
		truth, err := strconv.ParseBool(text)
		if err != nil {
			return l.refuse(key, fmt.Sprintf("%q is neither true nor false", text))
		}
		return truth
	case t.Kind() != reflect.String:
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return l.refuse(key, fmt.Sprintf("%q is no whole number", text))
		}
		return number
	case is == "path", is == "plugin" && Executor{Plugin: text}.IsPath():
		return l.env.abs(cmp.Or(l.dir, l.Dir), text)
	case is == "address":
		return l.env.address(cmp.Or(l.dir, l.Dir), text)
	}
	return text
}

// list takes a single value for a list of one. In text, a list is JSON or separated by commas.
func (l layer) list(value any) (list []any) {
	if text, ok := value.(string); ok && l.text {
		if json.Unmarshal([]byte(text), &list) != nil {
			for element := range strings.SplitSeq(text, ",") {
				list = append(list, strings.TrimSpace(element))
			}
		}
		return list
	}
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

func (l layer) object(key string, value any, t reflect.Type) any {
	if text, ok := value.(string); ok && l.text {
		value = fromText(text)
	}
	given, ok := value.(map[string]any)
	if !ok && value != nil {
		return l.refuse(key, "takes keys with values")
	}
	object := map[string]any{}
	for name, value := range sorted(given) {
		key := join(key, name)
		switch {
		case isSettings(t):
			l.origins[key] = l.where
			if _, err := json.Marshal(value); err != nil {
				l.refuse(key, "keys must be text, and numbers finite")
			}
			object[name] = l.expandAll(value)
		case t.Kind() == reflect.Map:
			object[name] = l.conform(key, value, t.Elem(), "")
		default:
			valid := fields(t)
			if field, ok := valid[name]; !ok {
				l.refuse(key, l.unknown(key, value, t))
			} else if value != nil {
				object[name] = l.conform(key, value, field.Type, field.Tag.Get("is"))
			}
		}
	}
	return object
}

func (l layer) unknown(key string, value any, t reflect.Type) string {
	valid := slices.Sorted(maps.Keys(fields(t)))
	name := key[strings.LastIndex(key, ".")+1:]
	_, table := value.(map[string]any)
	if _, distance := nearest(name, valid); table && distance > 2 && t == reflect.TypeFor[Executor]() && strings.HasSuffix(l.where, ".toml") {
		return fmt.Sprintf("unknown key; in TOML an id with a dot needs quotes: [executors.%q]", strings.TrimPrefix(key, "executors."))
	}
	return unknownKey(name, valid)
}

// expandAll expands ~ in a plugin's settings, as a shell would in its arguments.
func (l layer) expandAll(value any) any {
	switch value := value.(type) {
	case string:
		return l.env.expand(value)
	case []any:
		for i := range value {
			value[i] = l.expandAll(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = l.expandAll(value[key])
		}
	}
	return value
}

func (l layer) refuse(key, problem string) any {
	l.problems = append(l.problems, &Error{l.where, key, problem})
	return nil
}

// fromText reads text as JSON if it is that, and otherwise as itself.
func fromText(text string) (value any) {
	if json.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	return value
}
