package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
)

const permissionEnv = "OPENCODE_PERMISSION"

// governOpenCode sets the permission rules that OpenCode merges over those of its configuration.
func (p *plugin) governOpenCode(ctx context.Context, c *cell) error {
	// OpenCode passes on no request of a sub-agent's, which then waits for ever.
	all := rules{{"task", json.RawMessage(`"deny"`)}}
	var operators string
	for _, pair := range c.environ {
		if value, ok := strings.CutPrefix(pair, permissionEnv+"="); ok {
			operators = value
		}
	}
	all = append(all, parseRules([]byte(operators))...)
	if c.asks {
		var config struct{ Permission json.RawMessage }
		output, err := p.subcommand(ctx, c, "debug", "config")
		if err == nil {
			err = json.Unmarshal(output, &config)
		}
		if err != nil {
			return fmt.Errorf("reading OpenCode's permission rules with `debug config`: %w", err)
		}
		// A key that the configuration has would keep its place there, so these are wildcards.
		own := parseRules(config.Permission)
		all = append(all, rule{"bas?", own.asking("bash").encode()}, rule{"edi?", own.asking("edit").encode()})
	}
	c.environ = append(c.environ, permissionEnv+"="+string(all.encode()))
	return nil
}

// rules are a JSON object whose order counts: the last key that matches decides.
type rules []rule

type rule struct {
	key   string
	value json.RawMessage // an action, or a tool's own rules
}

// parseRules takes a lone action for a rule that matches everything.
func parseRules(data json.RawMessage) (all rules) {
	if loosely[string](data) != "" {
		return rules{{"*", data}}
	}
	d := json.NewDecoder(bytes.NewReader(data))
	for _, err := d.Token(); err == nil && d.More(); {
		var r rule
		key, _ := d.Token()
		r.key, _ = key.(string)
		if err = d.Decode(&r.value); err == nil {
			all = append(all, r)
		}
	}
	return all
}

// asking returns one tool's rules, changed to ask for all that they do not deny.
func (all rules) asking(tool string) rules {
	ask := json.RawMessage(`"ask"`)
	result := rules{{"*", ask}}
	for _, group := range all {
		if applies, _ := path.Match(group.key, tool); !applies {
			continue
		}
		for _, r := range parseRules(group.value) {
			if loosely[string](r.value) != "deny" {
				r.value = ask
			}
			result = append(slices.DeleteFunc(result, func(earlier rule) bool { return earlier.key == r.key }), r)
		}
	}
	return result
}

func (all rules) encode() json.RawMessage {
	members := make([]string, len(all))
	for i, r := range all {
		key, _ := json.Marshal(r.key) // a string always encodes
		members[i] = string(key) + ":" + string(r.value)
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}
