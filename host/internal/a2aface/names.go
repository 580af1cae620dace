package a2aface

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/host/api"
)

// protoNames are the fields of a send, in either version, that the .proto file spells otherwise
// than JSON does. ProtoJSON reads both spellings, where the SDK would pass over these.
var protoNames = []string{
	"message_id", "context_id", "task_id", "media_type", "mime_type", "file_with_uri", "file_with_bytes",
	"accepted_output_modes", "history_length", "return_immediately",
	"task_push_notification_config", "push_notification_config", "push_notification",
}

// mendSend gives a send's fields their JSON names. A send may be large, so it is decoded here only
// if it holds one of the others.
func (c *call) mendSend(r *http.Request) {
	data, _ := io.ReadAll(r.Body) // the guard holds it in memory
	body := bytes.NewBuffer(data)
	r.Body = io.NopCloser(body)
	if !slices.ContainsFunc(protoNames, func(name string) bool { return bytes.Contains(data, []byte(`"`+name+`"`)) }) {
		return
	}
	var request any
	decoder := json.NewDecoder(bytes.NewReader(data))
	if decoder.UseNumber(); decoder.Decode(&request) != nil {
		return // for the transport to refuse
	}
	c.rename(request)
	body.Reset()
	encoder := json.NewEncoder(body)
	encoder.SetEscapeHTML(false) // which could make it six times as large
	_ = encoder.Encode(request)  // it came as JSON
}

// rename leaves data and metadata alone, since their keys are the client's own.
func (c *call) rename(value any) {
	switch v := value.(type) {
	case []any:
		for _, element := range v {
			c.rename(element)
		}
	case object:
		for name, field := range v {
			if name != "data" && name != "metadata" {
				c.rename(field)
			}
		}
		for _, name := range protoNames {
			if v[name] == nil {
				continue
			}
			proper := camelCase(name)
			if v[proper] != nil && !reflect.DeepEqual(v[proper], v[name]) {
				c.invalid = api.Errorf(api.Invalid, "%s and %s are one field, and the request gives them different values; keep %[1]s", proper, name)
			}
			v[proper] = v[name]
			delete(v, name)
		}
	}
}

func camelCase(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}
