package config

import (
	"bytes"
	"errors"
	"io"
	"reflect"

	"go.yaml.in/yaml/v3"
)

// A yamlParser is a koanf.Parser that loses nothing. koanf's own drops a second document, and turns
// the model 4.10 into 4.1.
type yamlParser struct{}

func (yamlParser) Marshal(values map[string]any) ([]byte, error) { return yaml.Marshal(values) }

func (yamlParser) Unmarshal(text []byte) (values map[string]any, err error) {
	var document yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(text))
	if err := documents.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if !errors.Is(documents.Decode(new(any)), io.EOF) {
		return nil, errors.New("the file holds more than one YAML document; remove the line ---")
	}
	keepText(document.Content[0], reflect.TypeFor[Config]())
	err = document.Decode(&values)
	return values, err
}

// keepText leaves a value as it is written wherever type t has a string.
func keepText(node *yaml.Node, t reflect.Type) {
	switch kind := t.Kind(); {
	case node.Kind == yaml.AliasNode:
		keepText(node.Alias, t)
	case kind == reflect.String && node.Kind == yaml.ScalarNode && node.Tag != "!!null":
		node.Tag = "!!str"
	case kind == reflect.Slice && node.Kind == yaml.SequenceNode:
		for _, element := range node.Content {
			keepText(element, t.Elem())
		}
	case kind == reflect.Slice: // a list of one
		keepText(node, t.Elem())
	case node.Kind == yaml.MappingNode:
		for i := 0; i < len(node.Content); i += 2 {
			if key, value := node.Content[i], node.Content[i+1]; kind == reflect.Map {
				keepText(value, t.Elem())
			} else if kind == reflect.Struct && fields(t)[key.Value].Type != nil {
				keepText(value, fields(t)[key.Value].Type)
			}
		}
	}
}
