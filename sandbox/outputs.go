package sandbox

import (
	"io"
	"os"
	"os/exec"
	"reflect"
	"time"
)

// outputs copies a command's output to writers that are not files. exec.Cmd
// does that too, but only its Wait tells when the copy is complete, and Wait
// also closes a StdoutPipe under its reader.
type outputs []output

type output struct {
	r, w   *os.File
	copied chan struct{}
}

func (o *outputs) attach(cmd *exec.Cmd) (err error) {
	shared := reflect.ValueOf(cmd.Stdout).Comparable() && cmd.Stdout == cmd.Stderr
	if cmd.Stdout, err = o.file(cmd.Stdout); err != nil {
		return err
	}
	if shared {
		cmd.Stderr = cmd.Stdout
	}
	cmd.Stderr, err = o.file(cmd.Stderr)
	return err
}

func (o *outputs) file(dst io.Writer) (io.Writer, error) {
	if _, isFile := dst.(*os.File); isFile || dst == nil {
		return dst, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	out := output{r, w, make(chan struct{})}
	*o = append(*o, out)
	go func() {
		defer close(out.copied)
		_, _ = io.Copy(dst, r)
		closeFiles(r)
	}()
	return w, nil
}

// release closes our copy of the ends that the child has inherited.
func (o *outputs) release() {
	for _, out := range *o {
		closeFiles(out.w)
	}
}

// wait lets the copies finish, unless a writer stalls or an escaped process holds a pipe.
func (o *outputs) wait() {
	for _, out := range *o {
		select {
		case <-out.copied:
		case <-time.After(time.Second):
			closeFiles(out.r)
		}
	}
}

func closeFiles(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}
