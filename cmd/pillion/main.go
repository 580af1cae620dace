// Command pillion hosts coding agents, and runs turns on them from a terminal.
package main

import (
	"os"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/cli"
	"github.com/pillion-dev/pillion/plugins"
)

// version is set by the linker in a release.
var version string

func main() {
	plugins.Main()
	os.Exit(cli.Main(version, os.Args[1:]))
}
