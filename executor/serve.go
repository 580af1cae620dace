package executor

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"

	"github.com/pillion-dev/pillion/executor/internal/secret"
)

// Serve makes this process a plugin that offers e. When the host stops it, Serve cancels the running
// turns, waits for them, closes e if it is an io.Closer, and exits. It never returns.
func Serve(info Info, e Executor) {
	password := secret.Secret(os.Getenv(secret.Env))
	if password == "" {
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
				return newGRPCServer(append(options, grpc.InTapHandle(password.Require)))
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
		grpc.ForceServerCodecV2(repairing{encoding.GetCodecV2(proto.Name)}), grpc.WaitForHandlers(true))...)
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
