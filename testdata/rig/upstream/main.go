// Command upstream follows Codex's releases. Run it from the top of the repository.
//
//	upstream check [-version latest] [-out DIR]   judge a release: exit 0 compatible, 1 regression, 2 inconclusive
//	upstream update -version X.Y.Z                make a release the tested one, wholly or not at all
//	upstream outline                              draw the tested one's outline anew, and its digest
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func main() {
	sandbox.Main()
	command := append(os.Args, "")[1]
	if command == installCommand {
		rig.Main(func(t rig.T) { printInstall(t, os.Args[2]) })
	}
	version := flag.String("version", "", "of Codex; check also takes one of npm's tags, and by default latest")
	out := flag.String("out", ".cache/codex-upstream", "the `folder` for the report, the result and the logs")
	deadline := flag.Duration("deadline", 10*time.Minute, "for each step, such as an install or one run of the tests")
	_ = flag.CommandLine.Parse(os.Args[min(2, len(os.Args)):]) // It exits on an error.

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	repo, code := tree{".", *deadline}, 0
	var err error
	switch command {
	case "check":
		code, err = repo.check(ctx, *version, *out)
	case "update":
		err = repo.update(ctx, *version)
	case "outline":
		err = repo.redraw(ctx)
	default:
		err = errors.New("give one of the commands check, update and outline")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "upstream:", err)
		code = exitCodes[inconclusive]
	}
	os.Exit(code)
}
