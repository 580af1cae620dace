package core

import (
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
)

// compileSchema follows no reference to another document.
func compileSchema(text json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		return nil, err
	}
	schema.Schema = "" // Generators name drafts that the validator would refuse, though it reads them.
	return schema.Resolve(nil)
}

// fits checks a JSON value against a schema. Anything fits no schema.
func fits(schema, value json.RawMessage) error {
	var decoded any
	if err := json.Unmarshal(value, &decoded); err != nil || schema == nil {
		return err
	}
	compiled, err := compileSchema(schema)
	if err != nil {
		return err
	}
	return compiled.Validate(decoded)
}
