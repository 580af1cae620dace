package fleet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/sandbox"
)

// Plugins are those that a configuration can name without a path.
type Plugins struct {
	Bundled []executor.Bundled
	Local   []Local
}

// A Local executor runs inside the host's process.
type Local struct {
	Info     executor.Info
	Executor executor.Executor
}

// stateful reports whether l is started or closed, and so can serve only one member at a time.
func (l *Local) stateful() bool {
	_, starts := l.Executor.(executor.Starter)
	_, closes := l.Executor.(io.Closer)
	return starts || closes
}

// find returns the plugin of that name, which is at most one of the two.
func (p Plugins) find(name string) (*Local, *executor.Bundled) {
	if i := slices.IndexFunc(p.Local, func(l Local) bool { return l.Info.Name == name }); i >= 0 {
		return &p.Local[i], nil
	}
	if i := slices.IndexFunc(p.Bundled, func(b executor.Bundled) bool { return b.Info.Name == name }); i >= 0 {
		return nil, &p.Bundled[i]
	}
	return nil, nil
}

// Check reports the faults of a resolved configuration that show without starting anything.
func (p Plugins) Check(cfg *config.Config) error {
	var faults []error
	users := map[*Local]string{}
	for _, id := range slices.Sorted(maps.Keys(cfg.Executors)) {
		e := cfg.Executors[id]
		local, bundled := p.find(e.Plugin)
		switch {
		case local != nil && local.stateful() && users[local] != "":
			faults = append(faults, fmt.Errorf("%s: executors.%s.plugin: %q runs in this process and is configured for %s already; give the host a Local for each",
				cmp.Or(e.Source.File, "configuration"), id, e.Plugin, users[local]))
		case local != nil:
			users[local] = id
			faults = append(faults, e.CheckSettings(id, local.Info.Settings))
		case bundled == nil && !e.IsPath():
			faults = append(faults, p.unknown(id, e))
		case !sandbox.Ready():
			return errors.New("plugins run in processes that start from this program: call plugins.Main() first in main")
		case bundled != nil:
			faults = append(faults, e.CheckSettings(id, bundled.Info.Settings))
		}
	}
	return errors.Join(faults...)
}

func (p Plugins) unknown(id string, e config.Executor) error {
	names := []string{"a path such as ./" + e.Plugin}
	for _, b := range p.Bundled {
		names = append(names, b.Info.Name)
	}
	for _, l := range p.Local {
		names = append(names, l.Info.Name)
	}
	return fmt.Errorf("%s: executors.%s.plugin: there is no plugin %q; valid: %s",
		cmp.Or(e.Source.File, "configuration"), id, e.Plugin, strings.Join(names, ", "))
}

// Examine starts each plugin that cfg names by path and old does not, to check its settings. It
// returns the wrong settings apart from the plugins that did not start, which a host tolerates.
func (p Plugins) Examine(ctx context.Context, cfg, old *config.Config) (settings, launches error) {
	for _, id := range slices.Sorted(maps.Keys(cfg.Executors)) {
		e := cfg.Executors[id]
		if !e.IsPath() || old != nil && reflect.DeepEqual(e, old.Executors[id]) {
			continue
		}
		client, err := p.launch(ctx, newSpec(cfg, id, os.Environ()), hclog.NewNullLogger())
		if err != nil {
			launches = errors.Join(launches, fmt.Errorf("%s: executors.%s: %w", cmp.Or(e.Source.File, "configuration"), id, err))
			continue
		}
		_ = client.Close()
		settings = errors.Join(settings, e.CheckSettings(id, client.Info().Settings))
	}
	return settings, launches
}

// launch starts an executor's plugin, and does not configure it.
func (p Plugins) launch(ctx context.Context, s spec, log hclog.Logger) (*executor.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, max(s.config.ProbeTimeout, 5*time.Second))
	defer cancel()
	process := executor.Process{Path: s.config.Plugin, Env: s.env, Grace: s.config.DisposeGrace, Log: log}
	var err error
	switch local, bundled := p.find(s.config.Plugin); {
	case local != nil:
		return executor.Connect(ctx, local.Info, local.Executor, log)
	case bundled != nil:
		process.Args = bundled.Args
		process.Path, err = sandbox.Self()
	case s.config.SHA256 != "":
		err = verify(s)
	}
	if err != nil {
		return nil, err
	}
	return executor.Launch(ctx, process)
}

func verify(s spec) error {
	sum, err := Checksum(s.config.Plugin)
	if err != nil {
		return executor.Errorf(executor.Unavailable, "the plugin cannot be read: %v", err).
			WithRemedy("put it back, or run: pillion plugin remove %s", s.start.ID)
	}
	if !strings.EqualFold(sum, s.config.SHA256) {
		return executor.Errorf(executor.Unavailable, "%s has changed since it was installed: its SHA-256 is now %s", s.config.Plugin, sum).
			WithRemedy("if you trust it, run: pillion plugin install %s --id %s", shellWord(s.config.Plugin), s.start.ID)
	}
	return nil
}

// shellWord quotes a path for a command that the user will paste.
func shellWord(path string) string {
	if !strings.ContainsAny(path, " \t\n\"'`$&|;<>(){}[]*?!#") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// Checksum returns a file's SHA-256 in hexadecimal.
func Checksum(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return hex.EncodeToString(hash.Sum(nil)), err
}
