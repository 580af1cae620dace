package sandbox

import (
	"fmt"
	"path/filepath"
	"strings"
)

// isBatch reports whether Windows runs path through cmd.exe, as it does npm's
// shims. Windows ignores dots and spaces at the end of a name.
func isBatch(path string) bool {
	ext := strings.ToLower(filepath.Ext(strings.TrimRight(path, ". ")))
	return ext == ".cmd" || ext == ".bat"
}

// batchCommandLine returns the command line on which cmd.exe runs script with
// exactly args. Quotes disarm every character but the ones refused here.
func batchCommandLine(script string, args []string) (string, error) {
	words := append([]string{script}, args...)
	for i, word := range words {
		if at := strings.IndexAny(word, "\"%\r\n\x00"); at >= 0 {
			return "", fmt.Errorf("word %d of the command holds %q, which cmd.exe would interpret; name the .exe behind the script instead", i+1, word[at])
		}
		// The program behind the script would read \" as a literal quote.
		trailing := word[len(strings.TrimRight(word, `\`)):]
		words[i] = `"` + word + trailing + `"`
	}
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`, nil
}
