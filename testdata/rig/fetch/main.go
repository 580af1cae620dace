// Command fetch installs each named group of testdata/rig/npm, or "codex", and prints its folder.
package main

import (
	"fmt"
	"os"

	"github.com/pillion-dev/pillion/plugins/codex/manifest"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func main() {
	rig.Main(func(t rig.T) {
		for _, group := range os.Args[1:] {
			if group == "codex" {
				fmt.Println(rig.CodexInstall(t, manifest.Get().Version))
			} else {
				fmt.Println(rig.NPM(t, group))
			}
		}
	})
}
