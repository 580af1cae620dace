package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const replyTo = "reply to "

// resolve makes a schema for an object with one key, which names what its value is. Against a
// whole union, an error would list every variant.
func (s *Schema) resolve() (*jsonschema.Resolved, error) {
	messages := map[string]*jsonschema.Schema{}
	for _, union := range []string{"ClientRequest", "ClientNotification"} {
		for method, variant := range s.variants(union) {
			messages[method] = variant.CloneSchemas()
		}
	}
	for method, variant := range s.variants("ServerRequest") {
		if result := s.result(method, variant); result != nil {
			messages[replyTo+method] = result
		}
	}
	return (&jsonschema.Schema{
		Schema: "http://json-schema.org/draft-07/schema#", Definitions: s.defs,
		Properties: messages, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}).Resolve(nil)
}

// Validate checks each line that a client sent to Codex. The lines that it received tell what its
// replies answer. A last line that was cut off is ignored.
func (s *Schema) Validate(sent, received string) error {
	validator, err := s.validator()
	if err != nil {
		return err
	}
	asked := map[any]string{} // Codex's methods, by id
	for line := range strings.Lines(received) {
		var m struct {
			ID     any
			Method string
		}
		if json.Unmarshal([]byte(line), &m) == nil && m.ID != nil && m.Method != "" {
			asked[m.ID] = m.Method
		}
	}
	var faults []error
	for line := range strings.Lines(sent[:strings.LastIndex(sent, "\n")+1]) {
		var m map[string]any
		err := json.Unmarshal([]byte(line), &m)
		if method, ok := m["method"].(string); ok {
			err = validator.Validate(map[string]any{method: m})
		} else if err == nil && m["error"] == nil {
			err = validator.Validate(map[string]any{replyTo + asked[m["id"]]: m["result"]})
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("the schema does not allow %.1000s: %.1000s", strings.TrimSpace(line), err.Error()))
		}
	}
	return errors.Join(faults...)
}
