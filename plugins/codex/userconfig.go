package codex

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

// A reading is what Codex made of config.toml while that had this text.
type reading struct {
	userConfig
	text string
}

// knownConfig returns the user's configuration as it was last read, unless config.toml has changed since.
func (s *server) knownConfig(ctx context.Context) (*userConfig, error) {
	if last := s.user.Load(); last != nil && last.text == s.configText() {
		return &last.userConfig, nil
	}
	return s.readConfig(ctx)
}

func (s *server) readConfig(ctx context.Context) (*userConfig, error) {
	text := s.configText() // first, so that a change meanwhile is noticed
	result, err := configRead.call(ctx, s, none{})
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return nil, executor.Errorf(executor.Unavailable, "Codex cannot read its configuration: %s", s.redact(refusal.Message)).
			WithRemedy("correct Codex's config.toml")
	} else if err != nil {
		return nil, err
	}
	s.user.Store(&reading{result.Config, text})
	return &result.Config, nil
}

func (s *server) configPath() string { return filepath.Join(s.home, "config.toml") }

func (s *server) configText() string {
	text, _ := os.ReadFile(s.configPath()) // If that matters, Codex says what is wrong.
	return string(text)
}
