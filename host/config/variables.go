package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

const (
	prefix         = "PILLION_"
	tokenVariable  = prefix + "TOKEN"
	configVariable = prefix + "CONFIG"
)

// variables applies the PILLION_* variables. An empty one counts as unset.
func (l *loader) variables() {
	var names []string
	for _, entry := range l.env {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, prefix) && l.env.get(name) != "" {
			names = append(names, name)
		}
	}
	var strangers []string
	for _, name := range set(names) {
		path := strings.Split(strings.TrimPrefix(name, prefix), "__")
		if _, ok := fields(reflect.TypeFor[Config]())[strings.ToLower(path[0])]; !ok {
			strangers = append(strangers, name)
			continue
		}
		from := layer{loader: l, where: name, text: true}
		l.merge(from, nest(path, l.env.get(name), reflect.TypeFor[Config](), l.values.Raw()))
	}
	for _, name := range strangers {
		if meant := meant(name); meant != "" && !l.holdsSecret(name) {
			l.problems = append(l.problems, &Error{Where: name, Problem: fmt.Sprintf("unknown variable; did you mean %s?", meant)})
		}
	}
}

// nest puts a variable's value under the keys that its name stands for. A name cannot spell a dot,
// a dash or a small letter, so it is matched against the keys that exist.
func nest(path []string, value string, t reflect.Type, existing map[string]any) map[string]any {
	key := path[0]
	if t == reflect.TypeFor[map[string]string]() {
		return map[string]any{strings.Join(path, "__"): value}
	}
	if _, exact := existing[key]; !exact && (key == strings.ToUpper(key) || t.Kind() == reflect.Struct) {
		key = strings.ToLower(key)
		for name := range sorted(existing) {
			if fold(name) == fold(key) {
				key = name
			}
		}
	}
	switch {
	case len(path) == 1 && isSettings(t):
		return map[string]any{key: fromText(value)}
	case len(path) == 1:
		return map[string]any{key: value}
	case t.Kind() == reflect.Map:
		t = t.Elem()
	case t.Kind() == reflect.Struct:
		if field, ok := fields(t)[key]; ok {
			t = field.Type
		}
	}
	below, _ := existing[key].(map[string]any)
	return map[string]any{key: nest(path[1:], value, t, below)}
}

// meant returns the variable that an unknown one is a slip for. Others, such as those that an
// orchestrator names after a service, are none of this package's business.
func meant(name string) string {
	top := fields(reflect.TypeFor[Config]())
	first, rest, nested := strings.Cut(strings.TrimPrefix(name, prefix), "__")
	for key, field := range sorted(top) {
		group := field.Type.Kind() == reflect.Struct || field.Type.Kind() == reflect.Map
		if below, ok := strings.CutPrefix(name, prefix+fold(key)+"_"); ok && group {
			return prefix + fold(key) + "__" + below
		}
	}
	best, distance := nearest(first, append(slices.Sorted(maps.Keys(top)), "config"))
	switch {
	case nested:
		return prefix + fold(best) + "__" + rest
	case name != configVariable && distance <= min(2, len(best)/3+1) && len(best) > 4:
		return prefix + fold(best)
	}
	return ""
}

// holdsSecret reports whether a credential names that variable as its secret_env.
func (l *loader) holdsSecret(name string) bool {
	return slices.ContainsFunc(l.values.MapKeys("credentials"), func(id string) bool {
		return l.values.String("credentials"+delimiter+id+delimiter+"secret_env") == name
	})
}
