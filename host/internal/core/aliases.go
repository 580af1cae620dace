package core

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/fleet"
)

// applyAliases adds to picks what the message's other metadata says through the aliases of the
// executor's plugin. Under a word that any plugin claims, nothing is ignored: what this executor
// does not know is an error.
func (c *Core) applyAliases(m *fleet.Member, picks api.Choices, metadata json.RawMessage) (api.Choices, error) {
	if len(metadata) == 0 {
		return picks, nil
	}
	claimed := map[string]bool{}
	for _, other := range c.fleet.Members() {
		for path := range other.Aliases() {
			word, _, _ := strings.Cut(path, ".")
			claimed[word] = true
		}
	}
	aliases := m.Aliases()
	found := map[string]json.RawMessage{}
	var walk func(path string, value json.RawMessage) error
	walk = func(path string, value json.RawMessage) error {
		if _, known := aliases[path]; known {
			found[path] = value
			return nil
		}
		var object map[string]json.RawMessage
		if json.Unmarshal(value, &object) != nil || strings.Count(path, ".") > 8 {
			valid := append(slices.Sorted(maps.Keys(aliases)), "the keys of pillion")
			return api.Errorf(api.Invalid, "metadata.%.80s means nothing to %s; valid: %s", path, m.ID, strings.Join(valid, ", "))
		}
		for _, key := range slices.Sorted(maps.Keys(object)) {
			word, _, _ := strings.Cut(key, ".")
			if path != "" || claimed[word] {
				if err := walk(strings.TrimPrefix(path+"."+key, "."), object[key]); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if err := walk("", metadata); err != nil || len(found) == 0 {
		return picks, err
	}

	var keys, options map[string]json.RawMessage
	remarshal(picks, &keys)
	if remarshal(picks.Options, &options); options == nil {
		options = map[string]json.RawMessage{}
	}
	for path, value := range found {
		key, into := aliases[path], keys
		if option, ok := strings.CutPrefix(key, "options."); ok {
			key, into = option, options
		}
		var normal json.RawMessage
		var decoded any
		remarshal(value, &decoded)
		if remarshal(decoded, &normal); decoded == nil {
			continue // Other adapters read null as absent.
		}
		if set, ok := into[key]; ok && !bytes.Equal(set, normal) {
			return picks, api.Errorf(api.Invalid, "metadata.%s and metadata.pillion.%s disagree; send one of them", path, aliases[path])
		}
		into[key] = normal
	}
	keys["options"], _ = json.Marshal(options)
	merged, _ := json.Marshal(keys)
	return api.ParseChoices(merged)
}

// remarshal copies a value that is known to be valid JSON into another type.
func remarshal(from, into any) {
	data, _ := json.Marshal(from)
	_ = json.Unmarshal(data, into)
}
