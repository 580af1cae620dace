// Command demo streams one turn of the real Codex through Pillion, with a scripted model in place of an account.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"golang.org/x/term"

	"github.com/pillion-dev/pillion/plugins/codex/manifest"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

const (
	note   = "A pillion is the seat behind the rider."
	prompt = "What is in this folder?"
	answer = "There is one file, notes.txt. Codex really read it, in its read-only sandbox, " +
		"and these words reached you through a plugin, the journal and A2A."
)

func main() { rig.Main(demo) }

func demo(t rig.T) {
	fmt.Printf(`This runs the real Codex %s behind Pillion. The model is scripted: it is no AI, it needs
no account, and your own Codex home is left alone.

Fetching Codex and building Pillion, which takes a few minutes the first time...
`, manifest.Get().Version)
	h := rig.NewHost(t, rig.Options{})
	rig.WriteFile(t, h.Workspace+"/notes.txt", note+"\n")
	h.Model.Alias(prompt, script())
	h.Start(t)

	fmt.Printf("Pillion is serving at %s. A stock A2A client asks:\n\n> %s\n\n", h.URL, prompt)
	stream := h.Client(t).Stream(t, prompt)
	show(t, stream)
	rig.WantState(t, stream.Task, a2a.TaskStateCompleted)
	// The script says that the file was read, whatever happened.
	if output := strings.Join(h.Model.Last(prompt).Outputs, ""); !strings.Contains(output, note) {
		t.Fatalf("\n\nIn fact Codex could not run the command. Its sandbox may not work here:\n%s", output)
	}

	fmt.Print(`

To go on with your own Codex, once it is logged in:

    make build
    bin/pillion serve
`)
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		return
	}
	fmt.Printf(`
This host keeps serving until you press Ctrl-C. To open its console, run in another terminal:

    %s open --state-dir %s

The scripted model echoes what you type, or obeys it: try "think", "exec ls -l" or "stream 200 20".
`, h.Binary, h.StateDir)
	select {}
}

// script has the model reason, run a command, and answer a word at a time.
func script() string {
	steps := []string{"think I should look before I answer.", "exec ls && cat notes.txt"}
	for word := range strings.SplitAfterSeq(answer, " ") {
		steps = append(steps, "say "+word, "wait 40")
	}
	return model.Steps(steps...)
}

// show prints the answer as it arrives, and the kind of each other artifact.
func show(t rig.T, stream *rig.Stream) {
	var listed, printed int
	for more := true; more; more = stream.Next(t) != nil {
		for _, a := range stream.Task.Artifacts[listed:] {
			if listed++; a.Name != "answer" {
				fmt.Printf("  [%s]\n", a.Name)
			}
		}
		text := rig.Answer(stream.Task)
		fmt.Print(text[printed:])
		printed = len(text)
	}
}
