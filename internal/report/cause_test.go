package report

import (
	"reflect"
	"strings"
	"testing"
)

func TestSchedulerMessageUnderEachProfile(t *testing.T) {
	const (
		head   = "0/2 nodes are available:"
		victim = "2 No preemption victims found for incoming pod"
	)
	for ending, preemption := range map[string]string{
		"":                            "",
		"no new claims to deallocate": "",
		"no new claims to deallocate, preemption: " + head + " " + victim + ".": victim,
		"preemption: " + head + " " + victim + ".":                              victim,
		"preemption: " + head + " " + victim + "., no new claims to deallocate": victim,
	} {
		got, _ := parseUnschedulable(strings.TrimSpace(head + " 2 Insufficient cpu. " + ending))
		if want := (unschedulable{head, []tally{{2, "Insufficient cpu"}}, preemption}); !reflect.DeepEqual(got, want) {
			t.Errorf("ending %q gives %+v, want %+v", ending, got, want)
		}
	}
}
