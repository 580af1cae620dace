package sandbox

import "testing"

func TestIsBatch(t *testing.T) {
	for path, want := range map[string]bool{
		`C:\npm\codex.cmd`: true, `run.BAT`: true, `run.cmd. .`: true, `codex.exe`: false, `C:\a.cmd\codex`: false,
	} {
		if isBatch(path) != want {
			t.Errorf("isBatch(%q) is not %v", path, want)
		}
	}
}

func TestBatchCommandLine(t *testing.T) {
	got := must(batchCommandLine(`C:\R & D\codex.cmd`, []string{"app-server", "", "a&b|c>d^!e!", `C:\dir\`}))
	if want := `cmd.exe /d /e:on /v:off /s /c ""C:\R & D\codex.cmd" "app-server" "" "a&b|c>d^!e!" "C:\dir\\""`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for _, arg := range []string{`say "hi"`, "%PATH%", "a\nb", "a\rb"} {
		_, err := batchCommandLine("codex.cmd", []string{arg})
		wantError(t, err, "word 2", "name the .exe")
	}
}
