package sandbox

import "testing"

func TestModes(t *testing.T) {
	order := []Mode{"read-only", "workspace-write", "danger-full-access"}
	for i, m := range order {
		if must(ParseMode(string(m))) != Modes()[i] {
			t.Errorf("%s is not mode %d", m, i)
		}
		for j, limit := range order {
			if m.Within(limit) != (i <= j) {
				t.Errorf("%s within %s: got %v", m, limit, i > j)
			}
		}
		if Mode("").Within(m) || m.Within("") {
			t.Errorf("%s compares with an invalid mode", m)
		}
	}
	_, err := ParseMode("readonly")
	wantError(t, err, `"readonly"`, "read-only, workspace-write or danger-full-access")
}
