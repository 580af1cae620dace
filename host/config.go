package host

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/host/internal/fleet"
	"github.com/pillion-dev/pillion/sandbox"
)

// LoadConfig reads a configuration as the pillion command does: that file, or the user's own if
// path is empty, then executors.d, then the environment. Package config has the finer controls.
func LoadConfig(path string, bundled []executor.Bundled) (Config, error) {
	return config.Load(config.Sources{File: path, Environ: os.Environ(), DefaultExecutor: defaultPlugin(bundled)})
}

func defaultPlugin(bundled []executor.Bundled) string {
	if i := slices.IndexFunc(bundled, func(b executor.Bundled) bool { return b.Default }); i >= 0 {
		return bundled[i].Info.Name
	}
	return ""
}

// resolve adds the executors that need no configuration, and checks the whole.
func (o Options) resolve(cfg Config) (Config, error) {
	executors := map[string]config.Executor{}
	maps.Copy(executors, cfg.Executors)
	if name := defaultPlugin(o.Bundled); cfg.Executors == nil && name != "" {
		executors[name] = config.Executor{}
		if cfg.DefaultExecutor == "" {
			cfg.DefaultExecutor = name
		}
	}
	for _, l := range o.Local {
		_, taken := executors[l.Info.Name]
		if !taken && !slices.ContainsFunc(slices.Collect(maps.Values(executors)), func(e config.Executor) bool { return e.Plugin == l.Info.Name }) {
			executors[l.Info.Name] = config.Executor{}
		}
	}
	if len(executors) == 0 && cfg.Executors == nil {
		return cfg, errors.New("the host has no executor: pass plugins.Bundled() as Options.Bundled, or configure one")
	}
	cfg.Executors = executors
	return cfg.Resolve()
}

// Check reports every fault that New or Reload would, and each plugin named by path that does not
// start. It starts those for a moment to learn their settings, and starts no agent.
func Check(ctx context.Context, cfg Config, o Options) error {
	cfg, err := o.resolve(cfg)
	if err != nil {
		return err
	}
	if err := o.plugins().Check(&cfg); err != nil {
		return err
	}
	return errors.Join(o.plugins().Examine(ctx, &cfg, nil))
}

// Inspect starts the plugin at path for a moment, and returns what it says of itself and the
// SHA-256 of its file.
func Inspect(ctx context.Context, path string) (info executor.Info, sha256 string, err error) {
	if sha256, err = fleet.Checksum(path); err != nil {
		return info, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	env, _ := sandbox.Env{}.Filter(os.Environ())
	client, err := executor.Launch(ctx, executor.Process{Path: path, Env: env, Grace: 3 * time.Second})
	if err != nil {
		return info, "", err
	}
	return client.Info(), sha256, client.Close()
}
