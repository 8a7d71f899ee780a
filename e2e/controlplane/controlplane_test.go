//go:build e2e

package controlplane

import (
	"strings"
	"testing"
)

func TestMissingProgramIsAnError(t *testing.T) {
	for bin, want := range map[string]string{"": "KUBE_BIN must name", t.TempDir(): "starting etcd"} {
		t.Setenv("KUBE_BIN", bin)
		if _, err := Start(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("KUBE_BIN=%q: got %v, want an error with %q", bin, err, want)
		}
	}
}

func TestProgramThatEndsShowsItsLog(t *testing.T) {
	_, err := Start(t.Context(), "--no-such-flag")
	if err == nil || !strings.Contains(err.Error(), "unknown flag: --no-such-flag") {
		t.Errorf("got %v, want the API server's complaint", err)
	}
}

func TestMetricsSum(t *testing.T) {
	const page Metrics = `# TYPE attempts counter
attempts{profile="a",result="scheduled"} 3
attempts{profile="b",result="scheduled"} 4
attempts{profile="a",result="unschedulable"} 1e+01
attempts_sum 0.5
`
	if got, err := page.Sum("attempts"); err != nil || got != 17 {
		t.Errorf("all series: got %v, %v, want 17", got, err)
	}
	if got, err := page.Sum("attempts", `result="scheduled"`); err != nil || got != 7 {
		t.Errorf("by label: got %v, %v, want 7", got, err)
	}
	if _, err := page.Sum("attempt"); err == nil {
		t.Error("a name that no series has gave no error")
	}
}
