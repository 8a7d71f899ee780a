package report

import (
	"fmt"
	"strings"

	"stowage"
)

const (
	maxStepObjects   = 3
	maxStepWorkloads = 8
)

func (p *page) steps(steps []stowage.Change) {
	for i, step := range steps {
		p.heading(strong.of(fmt.Sprintf("Step %d: ", i+1)), command.of(step.Step))
		n := p.shown(len(step.Objects), maxStepObjects)
		for _, line := range step.Objects[:n] {
			p.wrap(2, span{}, faint.of(line))
		}
		p.more(2, len(step.Objects)-n, "object")
		p.podChanges(step.Pods)
	}
}

func (p *page) podChanges(changes []stowage.PodChange) {
	if len(changes) == 0 {
		p.line(2, plain.of("No pod changed."))
		return
	}
	workloads := groupBy(changes, func(c stowage.PodChange) workload { return workloadOf(c.Namespace, c.Owner, c.Name) })
	n := p.shown(len(workloads), maxStepWorkloads)
	nameWidth := 0
	for _, w := range workloads[:n] {
		nameWidth = max(nameWidth, textWidth(w.key.String()))
	}
	nameWidth = min(nameWidth, p.width/2)

	for _, w := range workloads[:n] {
		var text []span
		for i, outcome := range groupBy(w.items, func(c stowage.PodChange) stowage.Status { return c.After }) {
			if i > 0 {
				text = append(text, plain.of("; "))
			}
			text = append(text, p.outcome(outcome.key, outcome.items))
		}
		p.wrap(2, plain.of(fmt.Sprintf("%-*s  ", nameWidth, w.key)), text...)
	}
	p.more(2, len(workloads)-n, "workload")
}

// outcome words pods that came to the same status, as in "2 started on a, b".
func (p *page) outcome(after stowage.Status, changes []stowage.PodChange) span {
	verb, preposition := strings.ToLower(string(after)), " on "
	switch after {
	case "":
		verb, preposition = "removed", " from "
	case stowage.Running:
		verb = "started"
	}
	text := number(len(changes)) + " " + verb
	nodes := distinct(changes, func(c stowage.PodChange) string { return c.Node })
	if len(nodes) > 0 && after != stowage.Pending {
		text += preposition + p.list(nodes)
	}
	return statusTone(after).of(text)
}
