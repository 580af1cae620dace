package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/sandbox"
)

// CheckID refuses an id that would not be safe in a URL or as a file's name.
func CheckID(id string) error {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if id == "" || len(id) > 64 || strings.Trim(id, plain+"._-") != "" || !strings.Contains(plain, id[:1]) {
		return fmt.Errorf("the id %.80q must start with a letter or digit, and hold at most 64 letters, digits, dots, dashes and underscores", id)
	}
	return nil
}

func (r *resolver) executors(c *Config) {
	ids := slices.Sorted(maps.Keys(c.Executors))
	c.Executors = maps.Clone(c.Executors)
	for _, id := range ids {
		if err := CheckID(id); err != nil {
			r.add("executors."+id, "%v", err)
		}
		c.Executors[id] = r.executor(id, c.Executors[id])
		r.known("executors."+id+".delegates", c, c.Executors[id].Delegates...)
	}
	if c.DefaultExecutor != "" {
		r.known("default_executor", c, c.DefaultExecutor)
	} else if len(ids) > 0 {
		c.DefaultExecutor = ids[0]
	}
}

// known checks that each id is an executor's.
func (r *resolver) known(key string, c *Config, ids ...string) {
	for _, id := range ids {
		if _, ok := c.Executors[id]; !ok {
			r.add(key, "there is no executor %q; the executors are %q", id, slices.Sorted(maps.Keys(c.Executors)))
		}
	}
}

func (r *resolver) executor(id string, e Executor) Executor {
	key := "executors." + id + "."
	if e.Plugin = cmp.Or(e.Plugin, id); e.IsPath() {
		e.Plugin = r.env.abs(e.Source.Dir, e.Plugin)
	}
	e.SHA256 = strings.ToLower(e.SHA256)
	switch sum, err := hex.DecodeString(e.SHA256); {
	case e.SHA256 == "":
	case !e.IsPath():
		r.add(key+"sha256", "only a plugin given by path has a checksum, and %q is a name; write ./%[1]s for a file", e.Plugin)
	case err != nil || len(sum) != sha256.Size:
		r.add(key+"sha256", "must be 64 hexadecimal digits; pillion plugin install records it")
	}

	if choice(r, key+"sandbox", &e.Sandbox, sandbox.ReadOnly, sandbox.Modes()...) &&
		choice(r, key+"max_sandbox", &e.MaxSandbox, e.Sandbox, sandbox.Modes()...) && !e.Sandbox.Within(e.MaxSandbox) {
		r.add(key+"sandbox", "%s is wider than max_sandbox, %s; narrow the one or widen the other", e.Sandbox, e.MaxSandbox)
	}
	choice(r, key+"approvals", &e.Approvals, catalog.Decline, catalog.Decline, catalog.Ask)
	choice(r, key+"background_commands", &e.BackgroundCommands, "turn", "turn", "context")
	e.WritableRoots = r.folders(key+"writable_roots", e.Source.Dir, e.WritableRoots)

	amount(r, key+"idle_timeout", &e.IdleTimeout, 10*time.Minute)
	amount(r, key+"turn_timeout", &e.TurnTimeout, 0)
	amount(r, key+"approval_timeout", &e.ApprovalTimeout, time.Hour)
	amount(r, key+"probe_timeout", &e.ProbeTimeout, 15*time.Second)
	amount(r, key+"dispose_grace", &e.DisposeGrace, 3*time.Second)

	r.models(key+"models", e.Models)
	e.Env = maps.Clone(e.Env)
	for name, value := range e.Env {
		e.Env[name] = r.env.expand(value)
	}
	r.variables(key+"env", slices.Sorted(maps.Keys(e.Env)))
	r.variables(key+"pass_env", e.PassEnv)
	r.variables(key+"command_env", e.CommandEnv)
	if len(e.Settings) > 0 && json.Unmarshal(e.Settings, new(map[string]json.RawMessage)) != nil {
		r.add(key+"settings", "must be a JSON object")
	}
	return e
}

func (r *resolver) models(key string, models []Model) {
	for i, m := range models {
		switch {
		case m.ID == "":
			r.add(key, "each model needs an id")
		case slices.ContainsFunc(models[:i], func(other Model) bool { return other.ID == m.ID }):
			r.add(key, "%q is listed twice", m.ID)
		case m.DefaultEffort != "" && !slices.Contains(m.Efforts, m.DefaultEffort):
			r.add(key, "the default_effort of %q is not among its efforts, %q", m.ID, m.Efforts)
		}
	}
}

func (r *resolver) variables(key string, names []string) {
	for _, name := range names {
		if name == "" || strings.ContainsAny(name, "= *\x00") {
			// What follows an equals sign may be a secret.
			name, _, _ = strings.Cut(name, "=")
			r.add(key, "%q: write just a variable's whole name", name)
		}
	}
}
