//go:build unix

package main

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

type status struct {
	api.HostStatus
	URL    string
	Shared bool
}

// sharedHost returns the shared host that the user's commands have started, and stops it at cleanup.
func (u user) sharedHost(t *testing.T) (status, []rig.Process) {
	t.Helper()
	s := decode[status](t, u.ok(t, "status", "--json"))
	if !s.Shared {
		t.Fatalf("the host at %s is not a shared one", s.URL)
	}
	tree := rig.Tree(s.PID)
	t.Cleanup(func() {
		_ = tree[0].Signal(syscall.SIGTERM) // it may have ended
		gone(t, tree, rig.Patience)
	})
	return s, tree
}

func (u user) reach(t *testing.T, gate string) {
	t.Helper()
	rig.Receive(t, "the gate "+gate, u.Model.Gate(gate).Reached())
}

func TestSharedHost(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Options{Config: rig.Map{"workspaces": nil, "listen": "127.0.0.1:1"}}).with("PILLION_TOKEN=")
	u.begin(t, "status").exits(t, 1, "no host is running")

	here, there := u.in(rig.Dir(t)), u.in(rig.Dir(t))
	first := here.terminal(t, "run", model.Steps("gate first", "exec pwd"))
	second := there.terminal(t, "run", model.Steps("gate second", "exec pwd"))
	u.reach(t, "first")
	u.reach(t, "second")
	host, tree := u.sharedHost(t)
	equal(t, host.Executors[0].Tasks[api.Working], 2)

	// Its clients gain nothing from the folder of whoever started it.
	client := rig.API{URL: host.URL, Token: strings.TrimSpace(u.ok(t, "token"))}.Client(t)
	if _, err := client.SendMessage(t.Context(), rig.Message("hi")); err == nil || !strings.Contains(err.Error(), "workspace") {
		t.Errorf("a client of a host without workspaces got %v", err)
	}

	first.press(t, "\x03")
	first.exits(t, 130)
	u.Model.Gate("second").Open()
	second.exits(t, 0, there.dir)
	gone(t, tree, rig.Patience)
	equal(t, exists(filepath.Join(u.StateDir, "host.json")), false)

	contains(t, there.ok(t, "run", "--continue", "again"), "users=2")
	u.sharedHost(t)
}

func TestSharedHostGivesWay(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Options{})
	script := model.Steps("gate orphan", "say finished")
	run := u.begin(t, "run", script)
	u.reach(t, "orphan")
	_, tree := u.sharedHost(t)
	rig.Check(t, run.cmd.Process.Kill())
	run.exits(t, -1)

	serve := u.begin(t, "serve", "--listen=127.0.0.1:0").await(t, "waiting for the shared host")
	time.Sleep(time.Second) // long enough for it to give way too soon
	equal(t, u.taskOf(t, script).State, api.Working)
	u.Model.Gate("orphan").Open()
	rig.Wait(t, "the ready line", func() bool { return serve.over() || serve.out.String() != "" })
	gone(t, tree, rig.Patience)
	equal(t, decode[status](t, u.ok(t, "status", "--json")).PID, serve.cmd.Process.Pid)
	equal(t, u.ok(t, "tasks", "follow", u.taskOf(t, script).ID), "finished\n")
	rig.Check(t, serve.cmd.Process.Signal(syscall.SIGTERM))
	serve.exits(t, 0)
}

func TestKilledHost(t *testing.T) {
	t.Parallel()
	u := served(t, rig.Options{})
	run := u.begin(t, "run", "gate killed")
	u.reach(t, "killed")
	u.Kill(t)
	run.exits(t, 1, "outcome is unknown")

	// Whoever has the dead host's port by now hears nothing.
	squatter := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the old port got %s", r.URL) }))
	t.Cleanup(squatter.Close)
	rig.WriteFile(t, filepath.Join(u.StateDir, "host.json"), `{"url": "`+squatter.URL+`", "token": "old"}`)
	equal(t, u.ok(t, "run", "say anew"), "anew\n")
	u.sharedHost(t)
}

func TestSharedHostThatCannotStart(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Options{Codex: rig.Map{"sandbx": "read-only"}})
	u.begin(t, "run", "hi").exits(t, 1, u.ConfigFile, `did you mean "sandbox"?`)
}

// However often the user tries again, a host that lacks a key makes way for one that has it.
func TestSharedHostTakesABetterEnvironment(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Options{CodexSettings: []string{`model_providers.scripted.env_key = "MY_KEY"`}, Codex: rig.Map{"pass_env": []string{"MY_KEY"}}})
	u.begin(t, "run", "hi").exits(t, 1, "MY_KEY")
	rig.Wait(t, "a turn with the key", func() bool {
		time.Sleep(500 * time.Millisecond)
		return u.with("MY_KEY=dummy").command(t, "run", "hi").Run() == nil
	})

	open := u.begin(t, "open").await(t, "until you press Ctrl-C")
	host, _ := u.sharedHost(t)
	rig.Check(t, open.cmd.Process.Signal(os.Interrupt))
	open.exits(t, 0, host.URL+"/#code=")
}

func TestStandalone(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Options{})
	rig.WriteFile(t, filepath.Join(u.StateDir, "token"), "hush")
	run := u.terminal(t, "run", "--standalone", model.Steps("exec pwd; cat "+u.StateDir+"/token", "gate private"))
	u.reach(t, "private")
	tree := rig.Tree(run.cmd.Process.Pid)
	u.begin(t, "status").exits(t, 1, "no host is running")
	run.press(t, "\x03")
	lacks(t, run.exits(t, 130, "Cancelled"), "--context")
	output := strings.Join(u.Model.Last("gate private").Outputs, "")
	contains(t, output, u.dir)
	lacks(t, output, "hush")
	gone(t, tree, 0)
}

func TestOtherListeners(t *testing.T) {
	t.Parallel()
	echo := rig.Map{"executors": rig.Map{"echo": rig.Map{"plugin": rig.Build(t, "./examples/echo")}}}
	u := newUser(t, rig.Options{NoCodex: true, Config: echo})
	sockets, err := os.MkdirTemp("", "pillion") // a socket's path must be short
	rig.Check(t, err)
	t.Cleanup(func() { os.RemoveAll(sockets) })
	u.Listen = "unix:" + filepath.Join(sockets, "s")
	u.Start(t)
	equal(t, u.ok(t, "run", "over a socket"), "over a socket\n")
	u.Stop(t)

	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	rig.Check(t, err)
	pair := rig.WriteFile(t, filepath.Join(rig.Dir(t), "pair.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	u.Configure(t, rig.Map{"tls": rig.Map{"cert_file": pair, "key_file": pair}})
	u.Listen = "127.0.0.1:0"
	u.Start(t)
	equal(t, u.ok(t, "run", "over TLS"), "over TLS\n")
}

func TestServeEnds(t *testing.T) {
	t.Parallel()
	u := served(t, rig.Options{Config: rig.Map{"drain_timeout": "1h"}})
	drained, cut := u.begin(t, "run", model.Steps("gate drained", "say in time")), u.begin(t, "run", "gate cut")
	u.reach(t, "drained")
	u.reach(t, "cut")
	u.Signal(t, syscall.SIGTERM)
	rig.Wait(t, "the drain", func() bool { return strings.Contains(u.ok(t, "status"), "stopping") })
	u.Model.Gate("drained").Open()
	equal(t, drained.exits(t, 0), "in time\n")
	u.Signal(t, syscall.SIGTERM)
	equal(t, u.Wait(t), 0)
	cut.exits(t, 1, "the turn failed")

	stdin, parent, err := os.Pipe()
	rig.Check(t, err)
	defer stdin.Close()
	child := u
	child.stdin = stdin
	serve := child.begin(t, "serve", "--listen=127.0.0.1:0", "--exit-with-stdin")
	rig.Wait(t, "the ready line", func() bool { return serve.over() || serve.out.String() != "" })
	run := u.begin(t, "run", "gate orphaned")
	u.reach(t, "orphaned")
	tree := rig.Tree(serve.cmd.Process.Pid)
	rig.Check(t, parent.Close())
	equal(t, strings.Count(serve.exits(t, 0, `{"url":"http://127.0.0.1:`), "\n"), 1)
	gone(t, tree, 0)
	run.exits(t, 1)
}

func TestSharedHostReadsRelativePathsAsItsStarterDoes(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Options{NoCodex: true}).in(rig.Dir(t)).with("PILLION_WORKSPACES=.")
	u.begin(t, "open", "--print").await(t, "The host stays")
	host, _ := u.sharedHost(t)
	var got struct{ Workspaces []string }
	rig.API{URL: host.URL, Token: strings.TrimSpace(u.ok(t, "token"))}.Get(t, "/v1/host", &got)
	equal(t, strings.Join(got.Workspaces, ","), u.dir)
}

func TestSharedHostRunsNothingUnderAnothersAccount(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Options{NoCodex: true, Config: rig.Map{"executors": rig.Map{
		"echo": rig.Map{"plugin": rig.Build(t, "./examples/echo"), "pass_env": []string{"MY_KEY"}},
	}}}).with("CODEX_HOME=/first", "MY_KEY=first")
	open := u.begin(t, "open", "--print").await(t, "The host stays")
	first, _ := u.sharedHost(t)
	other := u.with("CODEX_HOME=/second", "MY_KEY=second")
	other.begin(t, "run", "hi").exits(t, 2, "another CODEX_HOME and MY_KEY", "--standalone")
	equal(t, u.with("UNRELATED=1").ok(t, "run", "same"), "same\n")

	rig.Check(t, open.cmd.Process.Signal(os.Interrupt))
	open.exits(t, 0)
	equal(t, other.ok(t, "run", "idle"), "idle\n")
	if second, _ := u.sharedHost(t); second.PID == first.PID {
		t.Error("the turn ran on the first host")
	}
}
