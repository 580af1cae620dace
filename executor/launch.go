package executor

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"github.com/pillion-dev/pillion/executor/internal/pb"
	"github.com/pillion-dev/pillion/executor/internal/secret"
)

// A Process is how to start a plugin.
type Process struct {
	Path  string
	Args  []string
	Env   []string      // its whole environment
	Grace time.Duration // how long Close waits before it kills
	Log   hclog.Logger  // takes what it prints; nil discards that
}

// A Bundled plugin is one that a program carries in its own binary.
type Bundled struct {
	Info    Info
	Args    []string // with which the binary serves this plugin
	Default bool     // it is the executor of a host that configures none
}

// Launch starts a plugin below a keeper, which owns all that the plugin starts, and connects to it.
// The program must have called sandbox.Main. Only the launch is bound by ctx.
func Launch(ctx context.Context, p Process) (*Client, error) {
	if p.Log == nil {
		p.Log = hclog.NewNullLogger()
	}
	password := secret.Secret(rand.Text())
	k := &keeperRunner{process: p, launching: ctx}
	printed := p.Log.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug})
	launcher := plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  handshake,
		Plugins:          pluginSet(nil),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		SkipHostEnv:      true,
		AutoMTLS:         runtime.GOOS == "windows", // where the wire is loopback TCP
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: socketParent()},
		GRPCDialOptions:  append(dialOptions(), grpc.WithPerRPCCredentials(password)),
		Logger:           quiet{p.Log},
		SyncStdout:       printed,
		SyncStderr:       printed,
		RunnerFunc: func(_ hclog.Logger, cmd *exec.Cmd, socketDir string) (runner.Runner, error) {
			k.socketDir = socketDir
			k.process.Env = slices.Concat(p.Env, cmd.Env, []string{secret.Env + "=" + string(password)})
			return k, nil
		},
	})
	// The one connection is never made again, so nobody else need find the socket.
	defer func() { _ = os.RemoveAll(k.socketDir) }()
	defer k.launched()

	connection, err := connect(launcher)
	if err != nil {
		err = k.explain(ctx, err)
		k.dispose(launcher, false)
		return nil, err
	}
	conn := connection.(*plugin.GRPCClient).Conn
	c := newClient(pb.NewExecutorClient(conn), func(graceful bool) {
		k.dispose(launcher, graceful)
		_ = conn.Close()
	})
	c.tree = k.tree
	c.workers.Go(func() { c.end(exited(k.tree.Wait())) })
	return c.describe(ctx)
}

// connect outlives go-plugin's panic at a handshake with a certificate that it did not ask for.
func connect(launcher *plugin.Client) (_ plugin.ClientProtocol, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it may offer TLS, which is only for Windows: %v", cause)
		}
	}()
	return launcher.Client()
}

// lost ends a plugin that failed or hung up, and returns the best account of why.
func (c *Client) lost(err error) error {
	if c.tree != nil && err == error(errHungUp) { //nolint:errorlint // This very value: Is would match any with its code.
		select {
		case <-c.life.Done(): // Its exit status says more.
		case <-time.After(500 * time.Millisecond):
		}
	}
	c.end(err)
	<-c.done
	return c.Err()
}

func exited(err error) *Error {
	if err == nil {
		return Errorf(Unavailable, "the plugin exited")
	}
	return Errorf(Unavailable, "the plugin ended: %v", err)
}

// socketParent is the temporary folder, unless a socket's path there would be too long.
func socketParent() string {
	if dir := os.TempDir(); len(dir) <= 60 || runtime.GOOS == "windows" {
		return dir
	}
	return "/tmp"
}

// quiet demotes go-plugin's own remarks, since the host reports how a plugin ends. What the plugin
// logs goes to a named logger, at its own level.
type quiet struct{ hclog.Logger }

func (q quiet) Info(msg string, args ...any)  { q.Debug(msg, args...) }
func (q quiet) Warn(msg string, args ...any)  { q.Debug(msg, args...) }
func (q quiet) Error(msg string, args ...any) { q.Debug(msg, args...) }
