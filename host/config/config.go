// Package config is a host's configuration: its types, defaults and checks, and the loader that
// reads them from files and the environment.
package config

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/sandbox"
)

// Config configures a host. The zero value is usable, and a zero field means its default.
type Config struct {
	Listen          string              `koanf:"listen" is:"address"` // host:port, or unix:PATH
	StateDir        string              `koanf:"state_dir" is:"path"` // empty keeps everything in memory; Load fills it in
	Workspaces      []string            `koanf:"workspaces" is:"path"`
	DefaultExecutor string              `koanf:"default_executor"`
	Executors       map[string]Executor `koanf:"executors"`

	Token          string                `koanf:"token"` // of the default principal; empty generates one
	Credentials    map[string]Credential `koanf:"credentials"`
	PublicURL      string                `koanf:"public_url"`
	AllowedHosts   []string              `koanf:"allowed_hosts"`
	AllowedOrigins []string              `koanf:"allowed_origins"`
	TLS            TLS                   `koanf:"tls"`
	Card           Card                  `koanf:"card"`
	Push           Push                  `koanf:"push"`

	Limits       Limits        `koanf:"limits"`
	DrainTimeout time.Duration `koanf:"drain_timeout"` // how long running turns may go on at shutdown
	Retention    time.Duration `koanf:"retention"`     // of an unused conversation; zero keeps it
	Log          Log           `koanf:"log"`

	// Private lists the paths that hold this configuration and its secrets, whether they exist yet
	// or not. A sandboxed turn can neither read nor write them, nor StateDir.
	Private []string `koanf:"-"`

	// SecretEnv names the variables that hold the host's own secrets. No executor gets them.
	SecretEnv []string `koanf:"-"`
}

// An Executor is one configured use of a plugin.
type Executor struct {
	Plugin      string `koanf:"plugin" is:"plugin"` // a bundled plugin's name, or a path; defaults to the id
	SHA256      string `koanf:"sha256"`
	DisplayName string `koanf:"display_name"`

	Model      string       `koanf:"model"`
	Models     []Model      `koanf:"models"` // valid besides those that the agent lists
	Sandbox    sandbox.Mode `koanf:"sandbox"`
	MaxSandbox sandbox.Mode `koanf:"max_sandbox"`
	Approvals  string       `koanf:"approvals"`
	Delegates  []string     `koanf:"delegates"`

	Network            bool     `koanf:"network"`
	WritableRoots      []string `koanf:"writable_roots" is:"path"`
	GitWrite           bool     `koanf:"git_write"`
	BackgroundCommands string   `koanf:"background_commands"` // turn or context

	IdleTimeout     time.Duration `koanf:"idle_timeout"`
	TurnTimeout     time.Duration `koanf:"turn_timeout"`     // zero for none
	ApprovalTimeout time.Duration `koanf:"approval_timeout"` // then a request is declined
	ProbeTimeout    time.Duration `koanf:"probe_timeout"`    // a plugin silent for this long is frozen
	DisposeGrace    time.Duration `koanf:"dispose_grace"`

	Env                           map[string]string `koanf:"env"`
	PassEnv                       []string          `koanf:"pass_env"`
	InheritEnvironmentCredentials bool              `koanf:"inherit_environment_credentials"`
	CommandEnv                    []string          `koanf:"command_env"`

	Settings json.RawMessage `koanf:"settings"` // an object, checked against the plugin's schema

	// Source is where the executor was configured: for messages, and for relative paths in Settings.
	Source Source `koanf:"-"`
}

// IsPath reports whether Plugin is a program's path, and not a bundled plugin's name.
func (e Executor) IsPath() bool { return strings.ContainsAny(e.Plugin, `/\`) }

// A Source is where a part of the configuration came from.
type Source struct {
	File string // empty if it was no file
	Dir  string

	// Overrides names the variable or other file that made a setting, by the setting's key.
	Overrides map[string]string
}

// A Model is one that the operator vouches for.
type Model struct {
	ID            string   `koanf:"id"`
	DisplayName   string   `koanf:"display_name"`
	Efforts       []string `koanf:"efforts"`
	DefaultEffort string   `koanf:"default_effort"`
	Images        bool     `koanf:"images"`
}

// A Credential lets a client in. Its secret is a bearer token or, with a Username, a password.
type Credential struct {
	Principal  string `koanf:"principal"` // owns what it creates; defaults to the credential's id
	Username   string `koanf:"username"`
	Secret     string `koanf:"secret"` // Resolve fills it from SecretFile or SecretEnv
	SecretFile string `koanf:"secret_file" is:"path"`
	SecretEnv  string `koanf:"secret_env"`

	Executors  []string     `koanf:"executors"`   // empty allows all
	MaxSandbox sandbox.Mode `koanf:"max_sandbox"` // empty leaves each executor's limit
	MayApprove bool         `koanf:"may_approve"`
	MayOperate bool         `koanf:"may_operate"`
}

// TLS is how a host that listens beyond loopback protects its traffic.
type TLS struct {
	CertFile string `koanf:"cert_file" is:"path"`
	KeyFile  string `koanf:"key_file" is:"path"`
	ByProxy  bool   `koanf:"by_proxy"` // a proxy in front provides it
}

// Card is what the agent card says of the host.
type Card struct {
	Name        string   `koanf:"name"`
	Description string   `koanf:"description"`
	Provider    Provider `koanf:"provider"`
}

// A Provider is who runs the host.
type Provider struct {
	Organization string `koanf:"organization"`
	URL          string `koanf:"url"`
}

// Push configures push notifications.
type Push struct {
	// AllowedTargets are the private and loopback addresses, or CIDR ranges, that may be notified.
	AllowedTargets []string `koanf:"allowed_targets"`
}

// Limits bound what callers can ask of a host.
type Limits struct {
	BodyBytes       int64 `koanf:"body_bytes"`       // of a request, and of a message's files together
	Nesting         int   `koanf:"nesting"`          // of a request's JSON
	RunningTurns    int   `koanf:"running_turns"`    // on the host
	QueuedTurns     int   `koanf:"queued_turns"`     // in one conversation
	Streams         int   `koanf:"streams"`          // open on the host
	DelegationDepth int   `koanf:"delegation_depth"` // of a chain of delegated tasks
}

// Log configures logging.
type Log struct {
	Level    string `koanf:"level"`
	JSON     bool   `koanf:"json"`
	Payloads bool   `koanf:"payloads"` // log prompts and answers
}
