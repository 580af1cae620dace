package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/executor"
)

// settings are described in settings.json.
type settings struct {
	Command        []string `json:"command"`
	Agent          string   `json:"agent"`
	StateDirs      []string `json:"state_dirs"`
	AskMode        string   `json:"ask_mode"`
	UnattendedMode string   `json:"unattended_mode"`
	MaxAgents      int      `json:"max_agents"`

	queueTimeout, rpcTimeout time.Duration
}

func parseSettings(c executor.Config) (settings, error) {
	written := struct {
		settings
		QueueTimeout string `json:"queue_timeout"`
		RPCTimeout   string `json:"rpc_timeout"`
	}{settings{MaxAgents: 4}, "10m", "60s"}
	if err := json.Unmarshal(c.Settings, &written); err != nil && len(c.Settings) > 0 {
		return settings{}, fmt.Errorf("settings: %w", err)
	}
	s := written.settings
	if len(s.Command) == 0 || s.Command[0] == "" {
		return s, errors.New("settings.command is missing; name the agent's program and arguments, such as [opencode, acp]")
	}
	if filepath.Base(s.Command[0]) != s.Command[0] {
		s.Command[0] = absolute(c.Dir, s.Command[0])
	}
	for i, dir := range s.StateDirs {
		s.StateDirs[i] = absolute(c.Dir, dir)
	}
	return s, cmp.Or(
		parseDuration("queue_timeout", written.QueueTimeout, &s.queueTimeout),
		parseDuration("rpc_timeout", written.RPCTimeout, &s.rpcTimeout))
}

func parseDuration(key, text string, into *time.Duration) (err error) {
	if *into, err = time.ParseDuration(text); err != nil || *into <= 0 {
		return fmt.Errorf("settings.%s: %q is not a positive duration; write one such as 90s", key, text)
	}
	return nil
}

// absolute resolves a path from dir, or from the home folder after a "~/".
func absolute(dir, path string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		dir, path = home(), rest
	}
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(dir, path))
	}
	return path
}

func home() string {
	dir, _ := os.UserHomeDir() // without one, the agent's own complaint says more
	return dir
}
