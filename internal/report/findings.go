package report

import (
	"fmt"
	"slices"

	"stowage"
)

const (
	// Errors make the answer no, so more of them are spelled out.
	maxErrorsPerRule = 8
	maxOthersPerRule = 2
	// findingIndent leaves room for the longest severity.
	findingIndent = len("  warning  ")
)

func (p *page) findings(findings []stowage.Finding) {
	if len(findings) == 0 {
		return
	}
	p.heading(strong.of("Findings"))
	for _, level := range []struct {
		severity stowage.Severity
		tone     tone
		limit    int
	}{
		{stowage.SeverityError, bad, maxErrorsPerRule},
		{stowage.SeverityWarning, doubtful, maxOthersPerRule},
		{stowage.SeverityNote, command, maxOthersPerRule},
	} {
		label := level.tone.of(fmt.Sprintf("%-*s", findingIndent-2, level.severity))
		atLevel := slices.DeleteFunc(slices.Clone(findings), func(f stowage.Finding) bool { return f.Severity != level.severity })
		for _, rule := range groupBy(atLevel, func(f stowage.Finding) string { return f.Rule }) {
			n := p.shown(len(rule.items), level.limit)
			for _, f := range rule.items[:n] {
				p.finding(label, f)
			}
			p.more(findingIndent, len(rule.items)-n, rule.key+" finding")
		}
	}
}

func (p *page) finding(label span, f stowage.Finding) {
	title := []span{strong.of(f.Rule)}
	if f.Object != "" {
		object := f.Object
		if f.Namespace != "" {
			object = f.Namespace + "/" + object
		}
		title = append(title, plain.of("  "+object))
	}
	p.wrap(2, label, append(title, plain.of("  "), faint.whole(position(f.File, f.Line)))...)
	p.wrap(findingIndent, span{}, plain.of(f.Message))
	if f.Fix != "" {
		p.wrap(findingIndent, good.of("fix: "), plain.of(f.Fix))
	}
}
