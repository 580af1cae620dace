// Package plugins bundles Pillion's own executors into the binary of a program that hosts them.
// They run in processes of their own, like any plugin: the binary starts itself again.
package plugins

import (
	"os"
	"runtime"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/a2a"
	"github.com/pillion-dev/pillion/plugins/acp"
	"github.com/pillion-dev/pillion/plugins/codex"
	"github.com/pillion-dev/pillion/sandbox"
)

// serveArg is the first argument of a process that is to serve a bundled plugin.
const serveArg = "--pillion-plugin"

// all lists the plugins, the default first.
var all = []struct {
	info func() executor.Info
	make func() executor.Executor
}{
	{codex.Info, func() executor.Executor { return codex.New() }},
	{acp.Info, acp.New},
	{a2a.Info, a2a.New},
}

// Main must be the first call in main. It returns at once, unless a host started this process as a
// keeper or a bundled plugin: then it does that job and exits.
func Main() {
	sandbox.Main()
	if len(os.Args) != 3 || os.Args[1] != serveArg {
		return
	}
	for _, p := range all {
		if info := p.info(); info.Name == os.Args[2] {
			// It only passes messages on. With one thread, no hand-over has to wake another.
			runtime.GOMAXPROCS(1)
			executor.Serve(info, p.make())
		}
	}
}

// Bundled describes the plugins, for host.Options.
func Bundled() []executor.Bundled {
	bundled := make([]executor.Bundled, len(all))
	for i, p := range all {
		info := p.info()
		bundled[i] = executor.Bundled{Info: info, Args: []string{serveArg, info.Name}, Default: i == 0}
	}
	return bundled
}
