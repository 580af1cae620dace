package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pillion-dev/pillion/host/api"
)

// add offers a tool. The SDK's typed form would report bad arguments as bare text.
func add[In, Out any](b *bridge, name string, hints sdk.ToolAnnotations, run func(*call, context.Context, In) (Out, error), description string) {
	input, output := schemaOf[In](), schemaOf[Out]()
	// Clients hold a failure to the output schema too.
	output.Properties["error"] = schemaOf[failure]()
	output.AnyOf, output.Required = []*jsonschema.Schema{{Required: output.Required}, {Required: []string{"error"}}}, nil
	rules := must(input.Resolve(nil))

	perform := func(ctx context.Context, arguments json.RawMessage) (any, error) {
		var in In
		if err := decode(arguments, rules, &in); err != nil {
			return nil, api.Errorf(api.Invalid, "the arguments do not fit the input schema: %v", err)
		}
		c, err := b.connect(ctx)
		if err != nil {
			return nil, err
		}
		defer c.host.Close()
		return run(c, ctx, in)
	}
	tool := &sdk.Tool{Name: name, Description: description, Annotations: &hints, InputSchema: input, OutputSchema: output}
	b.server.AddTool(tool, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		out, err := perform(ctx, r.Params.Arguments)
		if err != nil {
			out = map[string]*failure{"error": explain(err)}
		}
		data := encode(out)
		return &sdk.CallToolResult{IsError: err != nil, StructuredContent: data, Content: []sdk.Content{&sdk.TextContent{Text: string(data)}}}, nil
	})
}

// decode reads null as absent, since some models must give every argument.
func decode(arguments json.RawMessage, rules *jsonschema.Resolved, into any) error {
	var values map[string]any
	if len(arguments) == 0 {
		arguments = []byte("{}")
	}
	if err := json.Unmarshal(arguments, &values); err != nil {
		return err
	}
	maps.DeleteFunc(values, func(_ string, value any) bool { return value == nil })
	if err := rules.Validate(values); err != nil {
		return err
	}
	return json.Unmarshal(encode(values), into)
}

// encode leaves <, > and & as they are: a model reads the result.
func encode(value any) json.RawMessage {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // all of it came from JSON
	return bytes.TrimSpace(data.Bytes())
}

func schemaOf[T any]() *jsonschema.Schema {
	s := must(jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {Type: "object"},
	}}))
	constrain(s, reflect.TypeFor[T]())
	if s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{} // some model APIs insist on the key
	}
	return s
}

// constrain applies the tags enum and range, which bounds a number or a string's length. It also
// drops null, which no result holds.
func constrain(s *jsonschema.Schema, t reflect.Type) {
	if len(s.Types) > 0 {
		s.Type, s.Types = s.Types[len(s.Types)-1], nil
	}
	switch {
	case t.Kind() == reflect.Pointer:
		constrain(s, t.Elem())
	case t.Kind() == reflect.Map:
		constrain(s.AdditionalProperties, t.Elem())
	case s.Items != nil:
		constrain(s.Items, t.Elem())
	case s.Properties != nil:
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if property := s.Properties[name]; property != nil {
				constrain(property, field.Type)
				applyTags(property, field.Tag)
			}
		}
	}
}

func applyTags(s *jsonschema.Schema, tag reflect.StructTag) {
	if values := tag.Get("enum"); values != "" {
		for value := range strings.SplitSeq(values, ",") {
			s.Enum = append(s.Enum, value)
		}
	}
	if from, to, ok := strings.Cut(tag.Get("range"), ".."); ok {
		least, most := must(strconv.Atoi(from)), must(strconv.Atoi(to))
		if s.Type == "string" {
			s.MinLength, s.MaxLength = &least, &most
		} else {
			s.Minimum, s.Maximum = new(float64(least)), new(float64(most))
		}
	}
}

// must is for errors that only a mistake in this package's types can cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
