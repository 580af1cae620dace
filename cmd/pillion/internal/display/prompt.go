package display

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// A Keyboard reads what a person types. It is for one goroutine at a time.
type Keyboard struct {
	out     Output
	pending chan typed // a read that outlived its question
}

type typed struct {
	line string
	err  error
}

// NewKeyboard returns nil unless both standard input and out are terminals.
func NewKeyboard(out Output) *Keyboard {
	if !out.Terminal || !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	return &Keyboard{out: out}
}

// Ask shows a prompt and returns the next line. What was typed before the prompt is discarded, so
// that it cannot answer a question that nobody has seen.
func (k *Keyboard) Ask(ctx context.Context, prompt string, secret bool) (string, error) {
	if len(k.pending) > 0 {
		k.pending = nil
	}
	restore, err := prepareInput(os.Stdin, secret)
	if err != nil {
		return "", err
	}
	defer restore()
	if k.pending == nil {
		k.pending = make(chan typed, 1)
		go func(to chan<- typed) {
			line, err := bufio.NewReader(os.Stdin).ReadString('\n')
			to <- typed{strings.TrimSpace(line), err}
		}(k.pending)
	}
	fmt.Fprint(k.out, k.out.Paint(Bold, prompt)+" ")
	select {
	case got := <-k.pending:
		if k.pending = nil; secret || got.err != nil {
			fmt.Fprintln(k.out)
		}
		return got.line, got.err
	case <-ctx.Done():
		fmt.Fprintln(k.out)
		return "", ctx.Err()
	}
}
