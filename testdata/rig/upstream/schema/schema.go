// Package schema holds Pillion to the JSON Schema that a Codex binary exports: what is really sent
// to the whole of it, and the plugin's types to an outline of it.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/pillion-dev/pillion/testdata/rig"
)

const refPrefix = "#/definitions/"

// A Schema is the protocol of one Codex. It is safe for concurrent use.
type Schema struct {
	defs      map[string]*jsonschema.Schema
	validator func() (*jsonschema.Resolved, error)
}

var (
	exporting sync.Mutex
	exported  = map[string]*Schema{} // by binary
)

// Of returns the schema that a Codex binary exports, its experimental parts included.
func Of(t rig.T, codex string) *Schema {
	t.Helper()
	exporting.Lock()
	defer exporting.Unlock()
	if exported[codex] == nil {
		dir := rig.Dir(t)
		if out, err := rig.Command(t, codex, "app-server", "generate-json-schema", "--experimental", "--out", dir).CombinedOutput(); err != nil {
			t.Fatalf("exporting the schema of %s: %v\n%s", codex, err, out)
		}
		s, err := parse([]byte(rig.ReadFile(t, filepath.Join(dir, "codex_app_server_protocol.schemas.json"))))
		rig.Check(t, err)
		exported[codex] = s
	}
	return exported[codex]
}

// parse lifts the definitions that Codex nests under "v2", where no validator looks, to the top.
func parse(bundle []byte) (*Schema, error) {
	bundle = bytes.ReplaceAll(bundle, []byte(refPrefix+"v2/"), []byte(refPrefix))
	var top struct{ Definitions map[string]*jsonschema.Schema }
	var nested struct {
		Definitions struct{ V2 map[string]*jsonschema.Schema }
	}
	if err := errors.Join(json.Unmarshal(bundle, &top), json.Unmarshal(bundle, &nested)); err != nil {
		return nil, fmt.Errorf("reading Codex's schema: %w", err)
	}
	delete(top.Definitions, "v2")
	maps.Copy(top.Definitions, nested.Definitions.V2)
	s := &Schema{defs: top.Definitions}
	s.validator = sync.OnceValues(s.resolve)
	return s, nil
}

// variants returns those of a union such as ClientRequest, by their method or type.
func (s *Schema) variants(union string) map[string]*jsonschema.Schema {
	found := map[string]*jsonschema.Schema{}
	if def := s.defs[union]; def != nil {
		for _, variant := range def.OneOf {
			for _, key := range []string{"method", "type"} {
				if tag := variant.Properties[key]; tag != nil && len(tag.Enum) == 1 {
					found[fmt.Sprint(tag.Enum[0])] = variant
				}
			}
		}
	}
	return found
}

// result returns the schema of a request's result, or nil. Only its name ties the two together: it
// follows that of the params or, where there are none, that of the method.
func (s *Schema) result(method string, request *jsonschema.Schema) *jsonschema.Schema {
	stem := strings.ReplaceAll(method, "/", "")
	if params := request.Properties["params"]; params != nil {
		for _, p := range append([]*jsonschema.Schema{params}, params.AnyOf...) {
			if p.Ref != "" {
				stem = strings.TrimSuffix(strings.TrimPrefix(p.Ref, refPrefix), "Params")
			}
		}
	}
	for name := range s.defs {
		if strings.EqualFold(name, stem+"Response") {
			return &jsonschema.Schema{Ref: refPrefix + name}
		}
	}
	return nil
}
