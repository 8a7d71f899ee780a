package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestMeter(t *testing.T) {
	const half = "[===============               ] Read 50%"
	for name, test := range map[string]struct {
		wait  time.Duration
		total int64
		want  string
	}{
		"not due":       {900 * time.Millisecond, 4 << 20, ""},
		"known total":   {1050 * time.Millisecond, 4 << 20, half + " (1 s)"},
		"unknown total": {1050 * time.Millisecond, 0, "Read 2 MiB (1 s)"},
		"no more news":  {3050 * time.Millisecond, 2 << 20, "Planning (3 s)"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var screen strings.Builder
			m := meter{out: &screen, began: time.Now()}
			m.showReading(2<<20, test.total)
			time.Sleep(test.wait)
			m.erase()
			time.Sleep(time.Minute)
			want := ""
			if test.want != "" {
				want = "\r" + test.want + "\r" + strings.Repeat(" ", len(test.want)) + "\r"
			}
			if got := screen.String(); !strings.HasSuffix(got, want) || want == "" && got != "" {
				t.Errorf("%s: got %q, want it to end in %q", name, got, want)
			}
		})
	}
}

func TestMeterOffATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		m := newMeter(&log)
		m.showReading(1, 2)
		time.Sleep(time.Minute)
		m.erase()
		if log.Len() > 0 {
			t.Errorf("got %q", log.String())
		}
	})
}
