package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// CheckSettings checks the settings of the executor with that id against its plugin's schema.
// A plugin without a schema takes none. A key that the schema does not name is refused, unless the
// schema provides for further keys.
func (e Executor) CheckSettings(id string, schema json.RawMessage) error {
	key := "executors." + id + ".settings"
	settings := map[string]any{}
	if len(e.Settings) > 0 {
		if err := json.Unmarshal(e.Settings, &settings); err != nil {
			return &Error{e.Source.File, key, err.Error()}
		}
	}
	if len(settings) == 0 && !strings.Contains(string(schema), `"required"`) {
		return nil
	}
	root := &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{}}
	var err error
	if len(schema) > 0 {
		root = new(jsonschema.Schema)
		err = json.Unmarshal(schema, root)
	}
	var resolved *jsonschema.Resolved
	if err == nil {
		resolved, err = root.Resolve(nil)
	}
	if err != nil {
		return fmt.Errorf("executors.%s: its plugin's schema of settings is not valid: %w", id, err)
	}

	var found problems
	found.unknownSettings(key, settings, root)
	if err := resolved.Validate(settings); err != nil && len(found) == 0 {
		found = append(found, explain(key, root, err))
	}
	for _, problem := range found {
		top, _, _ := strings.Cut(strings.TrimPrefix(problem.Key, key+"."), ".")
		problem.Where = cmp.Or(e.Source.Overrides[top], e.Source.File)
	}
	return errors.Join(found.errors()...)
}

func (p *problems) unknownSettings(key string, settings map[string]any, s *jsonschema.Schema) {
	closed := s.AdditionalProperties == nil || s.AdditionalProperties.Not != nil
	composed := s.Ref != "" || len(s.AllOf)+len(s.AnyOf)+len(s.OneOf)+len(s.PatternProperties) > 0
	for name, value := range sorted(settings) {
		property, ok := s.Properties[name]
		if !ok && s.Properties != nil && closed && !composed {
			p.add(join(key, name), "%s", unknownKey(name, slices.Sorted(maps.Keys(s.Properties))))
		} else if object, nested := value.(map[string]any); ok && nested {
			p.unknownSettings(join(key, name), object, property)
		}
	}
}

// explain turns a validation error, a chain of "validating /properties/KEY: …", into a key and a cause.
func explain(key string, s *jsonschema.Schema, err error) *Error {
	var pointer string
	cause := err.Error()
	for strings.HasPrefix(cause, "validating ") {
		var step string
		step, cause, _ = strings.Cut(strings.TrimPrefix(cause, "validating "), ": ")
		if strings.HasPrefix(step, "/properties/") {
			pointer = step
		}
	}
	for _, step := range strings.Split(pointer, "/properties/")[1:] {
		name, _, _ := strings.Cut(step, "/")
		key, s = join(key, name), cmp.Or(s.Properties[name], &jsonschema.Schema{})
	}
	if len(s.Default) > 0 {
		cause += fmt.Sprintf("; its default is %s", s.Default)
	}
	return &Error{Key: key, Problem: cause}
}
