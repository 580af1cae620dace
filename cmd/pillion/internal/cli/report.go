package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
)

// A finding is the outcome of one check.
type finding struct {
	Name    string  `json:"name"`
	Verdict verdict `json:"verdict"`
	Detail  string  `json:"detail,omitempty"`
	Fix     string  `json:"fix,omitempty"`
}

type verdict string

const (
	passed  verdict = "passed"
	warning verdict = "warning"
	failed  verdict = "failed"
)

// report prints findings, and fails if one of them has.
func (a *app) report(findings []finding) error {
	width, verdictWidth, failures := 0, 0, 0
	for _, f := range findings {
		width, verdictWidth = max(width, len(f.Name)), max(verdictWidth, len(f.Verdict))
		if f.Verdict == failed {
			failures++
		}
	}
	var outcome error
	if failures > 0 {
		outcome = fmt.Errorf("%d of %d checks failed", failures, len(findings))
	}
	if a.json {
		return cmp.Or(display.JSON(a.out, findings), outcome)
	}
	styles := map[verdict]display.Style{passed: display.Green, warning: display.Yellow, failed: display.Red}
	for _, f := range findings {
		text := f.Detail
		if f.Fix != "" {
			text += "\nFix: " + f.Fix
		}
		text = strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", verdictWidth+width+4))
		fmt.Fprintln(a.out, a.out.Paint(cmp.Or(styles[f.Verdict], display.Dim), fmt.Sprintf("%-*s ", verdictWidth, f.Verdict)),
			display.Clean(strings.TrimSpace(fmt.Sprintf("%-*s  %s", width, f.Name, text))))
	}
	return outcome
}
