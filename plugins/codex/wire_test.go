package codex

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/upstream/schema"
)

// recordInto returns a tap that copies each connection to two files in dir.
func recordInto(dir string) tap {
	return func(r io.Reader, w io.Writer) (io.Reader, io.Writer) {
		sent, err := os.CreateTemp(dir, "*.sent")
		if err != nil {
			panic(err)
		}
		received, err := os.Create(sent.Name() + ".received")
		if err != nil {
			panic(err)
		}
		return io.TeeReader(r, received), io.MultiWriter(sent, w)
	}
}

// validated returns a folder for recordInto. At cleanup, all that was sent must fit the schema
// that this Codex exports.
func validated(t *testing.T, codex string) string {
	dir, s := rig.Dir(t), schema.Of(t, codex)
	t.Cleanup(func() {
		files, _ := filepath.Glob(dir + "/*.sent")
		for _, file := range files {
			rig.Check(t, s.Validate(rig.ReadFile(t, file), rig.ReadFile(t, file+".received")))
		}
	})
	return dir
}

func TestValidation(t *testing.T) {
	t.Parallel()
	a := start(t, setup{})
	a.chat(t).say("escalate true", accepting)
	files, _ := filepath.Glob(a.records + "/*.sent")
	equal(t, len(files), 1)
	contains(t, rig.ReadFile(t, files[0]), `"method":"turn/start"`, `"result":{"decision":"accept"}`)

	const asked = `{"id":0,"method":"item/fileChange/requestApproval"}`
	for line, fault := range map[string]string{
		`{"id":1,"method":"turn/begin","params":{}}`:                                           "turn/begin",
		`{"id":1,"method":"turn/start","params":{"threadId":"t"}}`:                             "input",
		`{"id":1,"method":"turn/start","params":{"threadId":7,"input":[]}}`:                    "threadId",
		`{"id":1,"method":"turn/start","params":{"threadId":"t","input":[],"summary":"long"}}`: "summary",
		`{"id":0,"result":{"decision":"maybe"}}`:                                               "decision",
		`{"id":9,"result":{"decision":"accept"}}`:                                              "reply to",
	} {
		if err := schema.Of(t, rig.Codex(t)).Validate(line+"\n", asked); err == nil {
			t.Errorf("%s passed", line)
		} else {
			contains(t, err.Error()[len(line):], fault)
		}
	}
}
