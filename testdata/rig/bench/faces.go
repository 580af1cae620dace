package main

import (
	"context"
	"errors"
	"strings"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/plugins"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func init() {
	register("go", directCall)
	register("faces", faces)
}

const burst = "stream 20000"

func directCall(b *bench) {
	servers := append(b.launch(floor), b.boot(pillion, b.embedded))
	b.row("Go: turn in an existing context, ms", b.cost(servers, 31, b.continuing).wall, timesFloor(1.05))
	b.row("Go: 20,000 deltas, ms", b.cost(servers, 3, b.saying(burst)).wall, timesFloor(1.1))
}

// embedded is the setup of a host in this process, with its store on disk as for pillion serve.
func (b *bench) embedded(s *server) func() {
	files := rig.NewHost(b, rig.Options{Model: b.model, Codex: rig.Map{"env": rig.Map{"HOME": rig.Dir(b)}}})
	config, err := host.LoadConfig(files.ConfigFile, plugins.Bundled())
	rig.Check(b, err)
	config.StateDir = files.StateDir
	return func() {
		h, err := host.New(config, host.Options{Bundled: plugins.Bundled()})
		rig.Check(b, err)
		b.Cleanup(func() { h.Close() })
		s.agent = direct{h}
	}
}

type direct struct{ host *host.Host }

func (d direct) run(ctx context.Context, t *turn) error {
	m := api.Text(t.prompt)
	m.ContextID = t.conversation
	task, err := d.host.Run(ctx, m, func(e api.Event) {
		if e.Item != nil && e.Item.Kind == executor.KindAnswer {
			t.write(e.Item.Text)
		}
	})
	t.conversation, t.completed = task.ContextID, task.State == api.Completed
	return err
}

func (direct) cancel(context.Context, *turn) error { return errors.ErrUnsupported }

// faces times a long answer through the clients that come in the binary.
func faces(b *bench) {
	servers, want := b.launch(floor, pillion), model.Text(burst)
	h := servers[1].host
	through := func(face string, turn func()) {
		b.costRows(face+": 20,000 deltas", b.cost(servers, 3, func(s *server) {
			if s.side == floor {
				b.ask(s.agent, "", burst, want)
			} else {
				turn()
			}
		}), timesFloor(1.1))
	}
	through("CLI", func() { b.command(h, strings.TrimSpace(want), "run", burst) })

	bridge := b.bridge(h)
	through("MCP", func() {
		var seen struct {
			TaskID string
			State  api.State
			Answer struct {
				Text    string
				Omitted int
			}
		}
		bridge.call("pillion_turn", rig.Map{"prompt": burst}, &seen)
		bridge.call("pillion_observe", rig.Map{"taskId": seen.TaskID, "until": "attention", "waitSeconds": 50}, &seen)
		if a := seen.Answer; seen.State != api.Completed || !strings.HasPrefix(want, a.Text) || len(a.Text)+a.Omitted != len(want) {
			b.Fatalf("the digest has %+.200v", seen)
		}
	})
}
