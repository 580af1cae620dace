package schema

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// OutlineFile is the outline of the tested Codex, from the top of the repository.
const OutlineFile = "testdata/codex-outline.txt"

// An Outline is the structure of the part of a schema that a client uses, by the paths of [Uses].
// As text each path is a line: PATH TYPE|TYPE required|optional VALUE...
type Outline map[string]shape

// A shape is what the variants of a union allow between them.
type shape struct {
	types    []string // "any" if the schema leaves it open
	required bool
	values   []string
}

// Outline returns what the schema says of the uses, the fields that it requires beside those that
// are sent, and the names of all of Codex's requests.
func (s *Schema) Outline(uses Uses) Outline {
	o := Outline{}
	for _, union := range []string{"ClientRequest", "ClientNotification", "ServerRequest", "ServerNotification", "ThreadItem"} {
		for name, variant := range s.variants(union) {
			path := union + ":" + name
			if _, used := uses[path]; !used && union != "ServerRequest" {
				continue
			}
			s.trace(o, uses, path, []*jsonschema.Schema{variant}, false)
			if _, used := uses[path+".result"]; used {
				if result := s.result(name, variant); result != nil {
					s.trace(o, uses, path+".result", []*jsonschema.Schema{result}, true)
				}
			}
		}
	}
	return o
}

// trace adds a path, which any of the schemas may describe, and what is used below it.
func (s *Schema) trace(o Outline, uses Uses, path string, schemas []*jsonschema.Schema, required bool) {
	var parts []*jsonschema.Schema
	for _, schema := range schemas {
		parts = append(parts, s.parts(schema)...)
	}
	sh := shape{required: required}
	below, requiring, objects := map[string][]*jsonschema.Schema{}, map[string]int{}, 0
	for _, part := range parts {
		types := append(strings.Fields(part.Type), part.Types...)
		if len(types) == 0 {
			types = []string{"any"}
		}
		sh.types = append(sh.types, types...)
		for _, value := range part.Enum {
			sh.values = append(sh.values, fmt.Sprint(value))
		}
		if slices.Contains(types, "object") {
			objects++
		}
		for name, property := range part.Properties {
			below["."+name] = append(below["."+name], property)
			if slices.Contains(part.Required, name) {
				requiring["."+name]++
			}
		}
		for step, schema := range map[string]*jsonschema.Schema{"[]": part.Items, ".*": part.AdditionalProperties} {
			if schema != nil && schema.Not == nil {
				below[step] = append(below[step], schema)
			}
		}
	}
	slices.Sort(sh.types)
	slices.Sort(sh.values)
	o[path] = shape{slices.Compact(sh.types), required, slices.Compact(sh.values)}

	use, used := uses[path]
	for step, schemas := range below {
		_, wanted := uses[path+step]
		required := objects > 0 && requiring[step] == objects
		if used && (wanted || step == ".*" || use.Open && step == "[]" || required && use.Sent && use.Type == "object") {
			s.trace(o, uses, path+step, schemas, required)
		}
	}
}

// parts follows references and unions down to the schemas that state a type, or nothing at all.
func (s *Schema) parts(schema *jsonschema.Schema) (parts []*jsonschema.Schema) {
	inner := slices.Concat(schema.AllOf, schema.AnyOf, schema.OneOf)
	if schema.Ref != "" {
		inner = append(inner, s.defs[strings.TrimPrefix(schema.Ref, refPrefix)])
	}
	if len(inner) == 0 {
		return []*jsonschema.Schema{schema}
	}
	for _, schema := range inner {
		parts = append(parts, s.parts(schema)...)
	}
	if len(schema.Properties) == 0 {
		return parts
	}
	for i, part := range parts { // Each variant has the fields that stand beside the union.
		whole := *part
		whole.Required, whole.Properties = slices.Concat(schema.Required, part.Required), maps.Clone(schema.Properties)
		maps.Copy(whole.Properties, part.Properties)
		parts[i] = &whole
	}
	return parts
}

func (o Outline) String() string {
	var text strings.Builder
	for _, path := range slices.Sorted(maps.Keys(o)) {
		presence := "optional"
		if o[path].required {
			presence = "required"
		}
		fmt.Fprintln(&text, strings.Join(append([]string{path, strings.Join(o[path].types, "|"), presence}, o[path].values...), " "))
	}
	return text.String()
}

// ParseOutline reads what String wrote.
func ParseOutline(text string) (Outline, error) {
	o := Outline{}
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) < 3 {
			return nil, fmt.Errorf("%q is not a line of an outline", line)
		}
		o[words[0]] = shape{strings.Split(words[1], "|"), words[2] == "required", words[3:]}
	}
	return o, nil
}

// Digest identifies the outline.
func (o Outline) Digest() string { return fmt.Sprintf("sha256-%x", sha256.Sum256([]byte(o.String()))) }

// Check returns each way in which the uses go against the outline.
func (o Outline) Check(uses Uses) (faults []string) {
	fault := func(path, format string, args ...any) { faults = append(faults, path+" "+fmt.Sprintf(format, args...)) }
	open := func(path string) bool { return slices.Contains(o[path].types, "any") }
	for path, use := range uses {
		sh, exists := o[path]
		switch {
		case use.Open:
			if !open(path) && !open(path+".*") && !open(path+"[]") && !open(parent(path)+".*") {
				fault(path, "is not open")
			}
		case !exists:
			fault(path, "does not exist")
		case use.Type != "" && !slices.Contains(sh.types, use.Type):
			fault(path, "is %s, not %s", strings.Join(sh.types, " or "), use.Type)
		case use.Type != "" && !use.Sent && slices.ContainsFunc(sh.types, func(t string) bool { return t != use.Type && t != "null" }):
			fault(path, "is %s, and only %s is read", strings.Join(sh.types, " or "), use.Type)
		}
		for _, value := range use.Values {
			if exists && !slices.Contains(sh.values, value) {
				fault(path, "has no value %s", value)
			}
		}
	}
	for path, sh := range o {
		holder := uses[parent(path)]
		if _, used := uses[path]; !used && parent(path) == "" && strings.HasPrefix(path, "ServerRequest:") {
			fault(path, "has no answer")
		} else if sh.required && holder.Sent && !uses[path].Always {
			fault(path, "is required, and not always sent")
		}
	}
	slices.Sort(faults)
	return faults
}
