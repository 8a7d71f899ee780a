// Package report writes stowage's answers: tables for people, and JSON and
// YAML for programs.
package report

import (
	"errors"
	"io"

	"stowage"
)

// Format is a way to write an answer. A pointer to one is a command-line flag.
type Format string

// The formats. Wide is Table with nothing folded or left out.
const (
	Table Format = "table"
	Wide  Format = "wide"
	JSON  Format = "json"
	YAML  Format = "yaml"
)

// Set accepts the name of a format.
func (f *Format) Set(name string) error {
	switch Format(name) {
	case Table, Wide, JSON, YAML:
		*f = Format(name)
		return nil
	}
	return errors.New("use table, wide, json or yaml")
}

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in the help.
func (*Format) Type() string { return "FORMAT" }

// Options says how to write an answer. The zero value gives a plain table.
type Options struct {
	Format Format
	Color  bool
	// Width is the width of the terminal, or 0 if there is none.
	Width int
	// InputFlags are the flags that give the same cluster again. They end each
	// command that a table suggests.
	InputFlags []string
}

// Plan writes a plan.
func Plan(w io.Writer, plan *stowage.Plan, opts Options) error {
	switch opts.Format {
	case JSON:
		return planJSON(w, plan)
	case YAML:
		return planYAML(w, plan)
	default:
		p := newPage(w, opts)
		p.plan(plan)
		return p.out.Flush()
	}
}

// Explanation writes an explanation.
func Explanation(w io.Writer, e *stowage.Explanation, opts Options) error {
	switch opts.Format {
	case JSON:
		return explanationJSON(w, e)
	case YAML:
		return explanationYAML(w, e)
	default:
		p := newPage(w, opts)
		p.explanation(e)
		return p.out.Flush()
	}
}
