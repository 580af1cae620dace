package v1

import (
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

const schemaPrefix = "#/components/schemas/"

func openAPI(version string) huma.Config {
	schemas := huma.NewMapRegistry(schemaPrefix, schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[api.Item](), reflect.TypeFor[itemSchema]())
	schemas.RegisterTypeAlias(reflect.TypeFor[catalog.Choice](), reflect.TypeFor[choiceSchema]())
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info: &huma.Info{
				Title: "Pillion", Version: version,
				Description: "Turns are sent over A2A, at /a2a. There, a message's metadata.pillion is Choices, " +
					"a task's is Turn, and an artifact's data is the Item schema of the kind that names it.",
			},
			Servers:  []*huma.Server{{URL: "."}},
			Security: []map[string][]string{{"bearer": {}}, {"basic": {}}},
			Components: &huma.Components{
				Schemas: schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{
					"bearer": {Type: "http", Scheme: "bearer"},
					"basic":  {Type: "http", Scheme: "basic"},
				},
			},
		},
		Formats:       map[string]huma.Format{jsonType: huma.DefaultJSONFormat, "json": huma.DefaultJSONFormat},
		DefaultFormat: jsonType,
		Transformers:  []huma.Transformer{ourErrors},
	}
}

// schemaName tells apart the types that share a name.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t {
	case reflect.TypeFor[executor.Error]():
		return "TurnError"
	case reflect.TypeFor[executor.Change]():
		return "Edit"
	}
	return huma.DefaultSchemaNamer(t, hint)
}

func (f *face) schemaOf(value any) *huma.Schema {
	return f.api.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(value), true, "")
}

func (f *face) operation(pattern, id, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	op := huma.Operation{
		Method: method, Path: path, OperationID: id, Summary: summary,
		MaxBodyBytes: -1, BodyReadTimeout: -1, // the guard has read the body, within its limits
		RejectUnknownQueryParameters: true,
		Responses: map[string]*huma.Response{"default": {
			Description: "A refusal",
			Content:     map[string]*huma.MediaType{jsonType: {Schema: f.schemaOf(api.Error{})}},
		}},
	}
	if path == signInPath {
		op.Security = []map[string][]string{{}}
		op.MaxBodyBytes, op.BodyReadTimeout = 4<<10, 10*time.Second
	}
	return op
}

// describe completes the document with what huma does not serve, and serves it.
func (f *face) describe(routes []plainRoute) {
	doc := f.api.OpenAPI()
	for _, r := range routes {
		op := f.operation("GET "+r.path, r.id, r.summary)
		content := &huma.MediaType{}
		if r.body != nil {
			content.Schema = f.schemaOf(r.body)
		}
		op.Responses["200"] = &huma.Response{Description: http.StatusText(http.StatusOK), Content: map[string]*huma.MediaType{r.mediaType: content}}
		for _, param := range r.params {
			in, name, _ := strings.Cut(param, " ")
			op.Parameters = append(op.Parameters, &huma.Param{In: in, Name: name, Required: in == "path", Schema: &huma.Schema{Type: huma.TypeString}})
		}
		if r.public {
			op.Security = []map[string][]string{{}}
		}
		doc.AddOperation(&op)
	}
	doc.Components.Schemas.Map()["Reply"] = huma.SchemaFromType(doc.Components.Schemas, reflect.TypeFor[executor.Reply]())
	delete(doc.Components.Schemas.Map(), "ErrorModel") // see ourErrors
	delete(doc.Components.Schemas.Map(), "ErrorDetail")

	f.api.Adapter().Handle(&huma.Operation{Method: http.MethodGet, Path: "/openapi.json"}, func(ctx huma.Context) {
		ctx.SetHeader("Content-Type", jsonType)
		_ = f.api.Marshal(ctx.BodyWriter(), jsonType, doc) // only a client that has left fails this
	})
}

// choiceSchema describes the JSON form of catalog.Choice.
type choiceSchema struct{}

func (choiceSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Nullable: true, Description: "Null asks for the default."}
}

// itemSchema describes the JSON form of api.Item: one schema for each kind.
type itemSchema struct{}

func (itemSchema) Schema(schemas huma.Registry) *huma.Schema {
	item := &huma.Schema{Discriminator: &huma.Discriminator{PropertyName: "kind", Mapping: map[string]string{}}}
	for _, detail := range []executor.Detail{
		executor.Answer{}, executor.Reasoning{}, executor.Command{}, executor.FileChange{}, executor.ToolCall{},
		executor.WebSearch{}, executor.Plan{}, executor.Diff{}, executor.Declined{},
	} {
		kind, name := detail.Kind(), reflect.TypeOf(detail).Name()+"Item"
		own := huma.SchemaFromType(schemas, reflect.TypeOf(detail))
		s := &huma.Schema{
			Type:     huma.TypeObject,
			Required: slices.Concat([]string{"id", "kind", "status", "size", kind.TextKey()}, own.Required),
			Properties: map[string]*huma.Schema{
				"id":   {Type: huma.TypeInteger, Description: "Its position in the task, from 1."},
				"kind": {Type: huma.TypeString, Enum: []any{string(kind)}},
				"status": {Type: huma.TypeString, Enum: []any{
					executor.Running, executor.Completed, executor.Failed, executor.Refused, executor.Interrupted, executor.Background,
				}},
				"size":         {Type: huma.TypeInteger, Description: "The bytes of its whole text, which the text route serves."},
				kind.TextKey(): {Type: huma.TypeString},
			},
		}
		maps.Copy(s.Properties, own.Properties)
		schemas.Map()[name] = s
		item.OneOf = append(item.OneOf, &huma.Schema{Ref: schemaPrefix + name})
		item.Discriminator.Mapping[string(kind)] = schemaPrefix + name
	}
	schemas.Map()["Item"] = item
	return &huma.Schema{Ref: schemaPrefix + "Item"}
}
