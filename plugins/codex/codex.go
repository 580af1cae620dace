// Package codex is the codex.app-server executor. It runs one `codex app-server`, and one of its
// threads for each conversation.
package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/pillion-dev/pillion/executor"
)

// Info describes the plugin.
func Info() executor.Info {
	return executor.Info{
		Name:        "codex.app-server",
		DisplayName: "Codex",
		Settings:    json.RawMessage(settingsSchema),
		Aliases: map[string]string{
			"codex.directory":             "cwd",
			"codex.execution.model":       "model",
			"codex.execution.effort":      "effort",
			"codex.execution.summary":     "options." + optionSummary,
			"codex.execution.personality": "options." + optionPersonality,
		},
	}
}

const settingsSchema = `{
	"type": "object",
	"additionalProperties": false,
	"properties": {
		"codex_path": {"type": "string", "minLength": 1, "default": "codex",
			"description": "The Codex to run: a path, or a name to look for in PATH and where Codex is usually installed."},
		"ephemeral_threads": {"type": "boolean", "default": false,
			"description": "Keep threads out of Codex's store. A conversation then ends when the executor stops."},
		"rpc_timeout": {"type": "string", "default": "30s",
			"description": "How long Codex may take to answer a call. It does not limit a turn."},
		"exec": {"type": "boolean", "default": false,
			"description": "Offer the exec operations, which run a caller's own commands in the sandbox."}
	}
}`

type settings struct {
	CodexPath  string `json:"codex_path"`
	Ephemeral  bool   `json:"ephemeral_threads"`
	RPCTimeout string `json:"rpc_timeout"`
	Exec       bool   `json:"exec"`
}

// config is the host's configuration, with the plugin's settings read.
type config struct {
	executor.Config
	settings
	timeout time.Duration
	tap     tap
}

// A tap lets the tests hold all that is said to Codex against its schema.
type tap func(io.Reader, io.Writer) (io.Reader, io.Writer)

// An Executor runs turns on Codex.
type Executor struct {
	config config

	mu     sync.RWMutex // read-locked while the server is in use, so that only an idle one is replaced
	server *server

	steering sync.Map // *executor.Turn to its *steering
}

// New returns an executor that is yet to be started.
func New() *Executor { return &Executor{} }

// Start launches Codex and does not wait for it. If Codex cannot run, Check says why.
func (e *Executor) Start(_ context.Context, c executor.Config) (err error) {
	e.config.Config, e.config.settings = c, settings{CodexPath: "codex", RPCTimeout: "30s"}
	if err := json.Unmarshal(c.Settings, &e.config.settings); err != nil {
		return fmt.Errorf("settings: %w", err)
	}
	if e.config.timeout, err = time.ParseDuration(e.config.RPCTimeout); err != nil || e.config.timeout <= 0 {
		return fmt.Errorf("settings.rpc_timeout: %q is not a positive duration, such as 30s", e.config.RPCTimeout)
	}
	e.server = launch(e.config)
	return nil
}

// Close stops Codex.
func (e *Executor) Close() error {
	e.mu.RLock()
	defer e.mu.RUnlock()
	e.server.stop()
	return nil
}

// use runs work once the server has started.
func (e *Executor) use(ctx context.Context, work func(*server) error) error {
	e.mu.RLock()
	defer e.mu.RUnlock()
	select {
	case <-e.server.started:
	case <-ctx.Done():
		return ctx.Err()
	}
	if e.server.startErr != nil {
		return e.server.startErr
	}
	return work(e.server)
}

// renew replaces a server that was not ready at its last check, since Codex reads its login and
// part of its configuration only at start. It leaves one that has anything to lose.
func (e *Executor) renew() {
	if !e.mu.TryLock() {
		return
	}
	defer e.mu.Unlock()
	if e.server.dispensable() {
		e.server.stop()
		e.server = launch(e.config)
	}
}
