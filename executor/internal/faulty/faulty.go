// Package faulty is a plugin for tests, written against the protobuf alone so that it can break
// what package executor would not let it.
package faulty

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc"

	"github.com/pillion-dev/pillion/executor/internal/pb"
	"github.com/pillion-dev/pillion/executor/internal/secret"
)

// Main returns at once, unless a host launched this process with "faulty" and a list of faults.
// With an empty list it is a sound plugin that echoes a prompt, or after "wait" awaits a cancel.
// A prompt can name faults too, for its own turn.
func Main() {
	if len(os.Args) < 2 || os.Args[1] != "faulty" {
		return
	}
	if err := (&plugin{faults: os.Args[2:]}).serve(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(3)
	}
	os.Exit(0)
}

type plugin struct {
	pb.UnimplementedExecutorServer
	faults []string
	serial sync.Mutex
}

func (p *plugin) has(fault string) bool { return slices.Contains(p.faults, fault) }

func (p *plugin) serve() error {
	stop, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer cancel()
	protocol := 1
	switch {
	case p.has("junk"):
		fmt.Println("Welcome to \x1b[31mjunk")
	case p.has("exit"):
		return errors.New("no key")
	case p.has("mute"):
		time.Sleep(time.Hour)
	case p.has("newer"):
		protocol = 2
	case p.has("older"):
		protocol = 0
	}
	listener, err := net.Listen("unix", filepath.Join(os.Getenv("PLUGIN_UNIX_SOCKET_DIR"), "s"))
	if err != nil {
		return err
	}
	var options []grpc.ServerOption
	if !p.has("no-secret") {
		options = append(options, grpc.InTapHandle(secret.Secret(os.Getenv(secret.Env)).Require))
	}
	server := grpc.NewServer(options...)
	pb.RegisterExecutorServer(server, p)
	go func() { _ = server.Serve(listener) }()
	fmt.Printf("1|%d|unix|%s|grpc\n", protocol, listener.Addr())
	<-stop.Done()
	if p.has("stay") {
		time.Sleep(time.Hour)
	}
	return nil
}

func (p *plugin) Describe(context.Context, *pb.Empty) (*pb.Info, error) {
	if p.has("bad-schema") {
		return &pb.Info{Name: "faulty", SettingsJson: "{"}, nil
	}
	return &pb.Info{Name: "faulty"}, nil
}

func (p *plugin) Check(context.Context, *pb.Empty) (*pb.Status, error) {
	boast := p.has("boast")
	status := &pb.Status{Capabilities: &pb.Capabilities{
		Approvals: boast, Steer: boast, Resume: boast, Fork: boast, Threads: boast,
		OutputSchema: boast, Instructions: boast, Tools: boast, Env: boast,
	}}
	if boast {
		status.Operations = []*pb.OperationInfo{{Name: "list", Risk: "read", Scope: "executor"}}
	}
	if p.has("bad-default") {
		status.Models = []*pb.Model{{Id: "m", DefaultEffort: "high"}}
	}
	return status, nil
}

func (p *plugin) Run(stream pb.Executor_RunServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if p.has("serial") {
		p.serial.Lock()
		defer p.serial.Unlock()
	}
	prompt := first.GetTurn().Input[0].Text
	has := func(fault string) bool { return p.has(fault) || slices.Contains(strings.Fields(prompt), fault) }
	send := func(up *pb.Up) { _ = stream.Send(up) }
	put := func(item *pb.Item) { send(&pb.Up{Message: &pb.Up_Put{Put: item}}) }
	answer := &pb.Item_Answer{Answer: &pb.Answer{}}

	send(&pb.Up{Message: &pb.Up_Bind{Bind: first.GetTurn().Conversation.Id}})
	put(&pb.Item{Id: "a", Text: prompt, Detail: answer})
	switch {
	case has("unknown-item"):
		send(&pb.Up{Message: &pb.Up_Append{Append: &pb.Append{Id: "b", Text: "late"}}})
	case has("after-end"):
		send(&pb.Up{Message: &pb.Up_End{End: &pb.Item{Id: "a"}}})
		send(&pb.Up{Message: &pb.Up_Append{Append: &pb.Append{Id: "a", Text: "late"}}})
	case has("end-running"):
		send(&pb.Up{Message: &pb.Up_End{End: &pb.Item{Id: "a", Status: "running"}}})
	case has("new-kind"):
		put(&pb.Item{Id: "a", Text: "late", Detail: &pb.Item_Diff{Diff: &pb.Empty{}}})
	case has("no-detail"):
		put(&pb.Item{Id: "b", Text: "late"})
	case has("bad-status"):
		put(&pb.Item{Id: "b", Text: "late", Status: "done", Detail: answer})
	case has("stray-steered"):
		send(&pb.Up{Message: &pb.Up_Steered{Steered: &pb.Steered{}}})
	case has("no-outcome"):
		return nil
	case has("crash"):
		os.Exit(7) //nolint:gocritic // A crash runs no deferred call.
	}
	outcome := &pb.Outcome{Canceled: has("self-cancel")}
	for waiting := has("wait"); waiting; {
		down, err := stream.Recv()
		switch {
		case err != nil:
			return err
		case down.GetSteer() != nil:
			send(&pb.Up{Message: &pb.Up_Steered{Steered: &pb.Steered{Error: &pb.Error{Code: "unsupported", Message: "no"}}}})
		case down.GetCancel() != nil:
			waiting, outcome.Canceled = has("deaf"), !has("complete-anyway")
		}
	}
	send(&pb.Up{Message: &pb.Up_Outcome{Outcome: outcome}})
	return nil
}
