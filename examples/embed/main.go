// Embed runs one turn on a host inside this program, with no file, port or other binary of Pillion's.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/plugins"
)

func main() {
	plugins.Main() // First: the host starts this same binary again for its plugins.

	h, err := host.New(host.Config{Workspaces: []string{"."}}, host.Options{Bundled: plugins.Bundled()})
	if err != nil {
		log.Fatal(err)
	}
	task, err := h.Run(context.Background(), api.Text(strings.Join(os.Args[1:], " ")), nil)
	_ = h.Close() // Returns once the agent and all that it started are gone.
	if err != nil {
		log.Fatal(err)
	}
	if task.State != api.Completed {
		log.Fatal(task.Turn.Error)
	}
	fmt.Println(task.Answer())
}
