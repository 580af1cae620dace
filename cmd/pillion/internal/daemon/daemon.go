// Package daemon runs a host in this process: in the foreground, as the shared host, or for one command.
package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"sync"
	"syscall"

	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/shared"
	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/plugins"
)

// A Daemon is a host that has yet to start.
type Daemon struct {
	Sources config.Sources
	Version string

	// ExitWithStdin stops the host when its standard input ends, as it does when the parent dies.
	ExitWithStdin bool
	// Shared stops the host when it is no longer used.
	Shared bool
}

// Options returns the options of a host with the bundled plugins.
func (d Daemon) Options(log hclog.Logger) host.Options {
	return host.Options{Bundled: plugins.Bundled(), Log: log, Version: d.Version}
}

// Serve prints the ready line and runs the host until it is told to stop.
func (d Daemon) Serve(ctx context.Context) error {
	cfg, err := d.adjust(config.Load(d.Sources))
	if err != nil {
		return err
	}
	log := hclog.New(&hclog.LoggerOptions{Level: hclog.LevelFromString(cfg.Log.Level), JSONFormat: cfg.Log.JSON})
	dir := shared.Dir(cfg.StateDir)
	if d.Shared {
		release, err := dir.Hosting(ctx)
		if err != nil {
			return err
		}
		defer release()
	}

	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	hurry := d.watchForEnd(stop)

	h, started, err := d.takeOver(ctx, cfg, log)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	defer h.Close()
	go func() {
		<-hurry
		h.Abort()
	}()
	ln, err := h.Listen()
	if err != nil {
		return err
	}
	url, err := h.Announce(ln)
	if err != nil {
		return err
	}
	file, _, _ := d.Sources.Locate()
	launch := shared.Launch{URL: url, Config: file, CertFile: cfg.TLS.CertFile}
	if d.Shared {
		launch.Account = shared.OwnAccount(cfg.Executors)
	}
	if err := dir.Record(launch); err != nil {
		return err
	}
	started()
	if err := json.NewEncoder(os.Stdout).Encode(map[string]string{"url": url}); err != nil && !d.Shared {
		return err
	}

	helpers.Go(func() { d.follow(ctx, h, cfg, log) })
	if d.Shared {
		closed := make(chan struct{})
		defer close(closed)
		helpers.Go(func() {
			defer dir.AwaitIdle(ctx, func() bool { return busy(h.Status(ctx)) }, func() bool { return sound(h.Catalog()) })()
			stop()
			<-closed
		})
	}
	return h.Serve(ctx, ln)
}

// adjust keeps a host that was started on demand to this machine.
func (d Daemon) adjust(cfg config.Config, err error) (config.Config, error) {
	if d.Shared {
		cfg = local(cfg)
	}
	return cfg, err
}

func local(cfg config.Config) config.Config {
	cfg.Listen, cfg.TLS, cfg.PublicURL = "127.0.0.1:0", config.TLS{}, ""
	return cfg
}

// StopSignals delivers the signals that ask this process to stop. It also makes writing to a closed
// pipe an error, which would otherwise end the process on the spot.
func StopSignals() chan os.Signal {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	return signals
}

// watchForEnd calls stop at the first signal. Its result is closed when there is no time to drain:
// at a second signal, or when the parent has gone.
func (d Daemon) watchForEnd(stop func()) <-chan struct{} {
	signals := StopSignals()
	hurry, hurryUp := context.WithCancel(context.Background())
	go func() {
		defer hurryUp()
		<-signals
		stop()
		<-signals
	}()
	if d.ExitWithStdin {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // an error is an end too
			stop()
			hurryUp()
		}()
	}
	return hurry.Done()
}

// takeOver makes the host, after a shared one has given way. Until started is called, no client
// can start another.
func (d Daemon) takeOver(ctx context.Context, cfg config.Config, log hclog.Logger) (h *host.Host, started func(), err error) {
	dir := shared.Dir(cfg.StateDir)
	if d.Shared || !dir.Hosted() {
		if h, err = host.New(cfg, d.Options(log)); d.Shared || !errors.Is(err, host.ErrLocked) || !dir.Hosted() {
			return h, func() {}, err
		}
	}
	log.Info("waiting for the shared host to finish with its clients and tasks; pillion status shows them")
	if started, err = dir.Starting(ctx); err != nil {
		return nil, nil, err
	}
	gone, err := dir.Hosting(ctx)
	if err != nil {
		return nil, nil, err
	}
	gone()
	h, err = host.New(cfg, d.Options(log))
	return h, started, err
}

// follow applies changes to the configuration until ctx ends.
func (d Daemon) follow(ctx context.Context, h *host.Host, first config.Config, log hclog.Logger) {
	fresh := true
	err := config.Watch(ctx, d.Sources, func(cfg config.Config, err error) {
		cfg, err = d.adjust(cfg, err)
		unchanged := fresh && err == nil && reflect.DeepEqual(cfg, first)
		fresh = false
		if err != nil {
			h.ReloadFailed(err)
		} else if !unchanged && h.Reload(ctx, cfg) == nil {
			log.SetLevel(hclog.LevelFromString(cfg.Log.Level))
		}
	})
	if err != nil {
		h.ReloadFailed(err)
	}
}

func sound(all catalog.Catalog) bool {
	return !slices.ContainsFunc(all.Executors, func(e catalog.Executor) bool {
		return e.Readiness == catalog.AuthRequired || e.Readiness == catalog.Unavailable
	})
}

func busy(status api.HostStatus) bool {
	for _, e := range status.Executors {
		for state, count := range e.Tasks {
			if !state.Final() && count > 0 {
				return true
			}
		}
	}
	return status.Streams > 0
}

// Private starts a host that keeps nothing and that no other command can find. stop returns when
// its last process has gone.
func (d Daemon) Private(ctx context.Context) (at api.HostFile, stop func(), err error) {
	cfg, err := config.Load(d.Sources)
	if err != nil {
		return at, nil, err
	}
	cfg = local(cfg)
	cfg.Private, cfg.StateDir, cfg.DrainTimeout = append(cfg.Private, cfg.StateDir), "", 0
	h, err := host.New(cfg, d.Options(hclog.NewNullLogger()))
	if err != nil {
		return at, nil, err
	}
	ln, err := h.Listen()
	if err != nil {
		return at, nil, errors.Join(err, h.Close())
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var serving sync.WaitGroup
	serving.Go(func() { _ = h.Serve(ctx, ln) }) // its one client sees any failure
	return api.HostFile{URL: "http://" + ln.Addr().String(), Token: h.OwnerToken()}, func() { cancel(); serving.Wait() }, nil
}
