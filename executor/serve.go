package executor

import (
	"context"
	"crypto/subtle"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

// Serve makes this process a plugin that offers e. When the host stops it, Serve cancels the running
// turns, waits for them, closes e if it is an io.Closer, and exits. It never returns.
func Serve(info Info, e Executor) {
	secret := os.Getenv(secretEnv)
	if secret == "" {
		fmt.Fprintf(os.Stderr, "This is a Pillion plugin, which a host starts. Add it with: pillion plugin install %s\n", os.Args[0])
		os.Exit(1)
	}
	// Made first, because go-plugin replaces os.Stderr.
	log := hclog.New(&hclog.LoggerOptions{Level: hclog.Debug, JSONFormat: true, Output: os.Stderr})
	s := newServer(info, e, log)

	stop, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	go func() {
		defer cancel()
		plugin.Serve(&plugin.ServeConfig{
			HandshakeConfig: handshake,
			Plugins:         pluginSet(s),
			Logger:          log,
			GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
				forgetLaunch()
				return newGRPCServer(append(options, grpc.InTapHandle(requireSecret(secret))))
			},
		})
	}()
	<-stop.Done()
	if err := s.close(); err != nil {
		log.Error("closing the executor", "error", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func newGRPCServer(options []grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options,
		grpc.MaxRecvMsgSize(maxMessage), grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(16*window),
		grpc.WaitForHandlers(true))...)
}

// forgetLaunch keeps what the host told this process from reaching the agent.
func forgetLaunch() {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "PILLION_") {
			_ = os.Unsetenv(name)
		}
	}
	for _, name := range []string{"PLUGIN_MIN_PORT", "PLUGIN_MAX_PORT", "PLUGIN_PROTOCOL_VERSIONS", "PLUGIN_CLIENT_CERT", plugin.EnvUnixSocketDir} {
		_ = os.Unsetenv(name)
	}
}

func requireSecret(secret string) tap.ServerInHandle {
	return func(ctx context.Context, _ *tap.Info) (context.Context, error) {
		got := strings.Join(metadata.ValueFromIncomingContext(ctx, secretKey), "")
		if subtle.ConstantTimeCompare([]byte(got), []byte(secret)) != 1 {
			return nil, status.Error(codes.Unauthenticated, "only the host that started this plugin may call it")
		}
		return ctx, nil
	}
}
