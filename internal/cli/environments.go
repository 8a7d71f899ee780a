package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"stowage/internal/analysis/loaded"
	"stowage/internal/report"
	"stowage/internal/result"
)

const environmentHelp = `At a repository's root it follows Flux and Argo CD, and answers for each
environment that it finds. With no input it reads the stowage.yaml here.`

// question is a command that answers for each environment.
type question[T result.Judged] struct {
	noun   string
	format report.Format
	ask    func(*loaded.Cluster) (T, error)
	// one writes the answer for a single environment, and several those of more.
	one     func(w io.Writer, c *loaded.Cluster, answer T, opts report.Options) error
	several reportFunc[[]result.Environment[T]]
	// findings gives what goes into SARIF.
	findings func(T) []result.Finding
}

// run asks the question of the input.
func (q question[T]) run(cmd *cobra.Command, in *input) error {
	if err := in.require(); err != nil {
		return err
	}
	m := newMeter(cmd.ErrOrStderr())
	p, err := loaded.Open(cmd.Context(), in.options(cmd, m))
	m.erase()
	if err != nil {
		return err
	}
	defer p.Close()
	names := p.Environments()
	if err := loaded.CheckEnvironment(in.env, names); err != nil {
		return err
	}
	rewind, err := bufferStdin(cmd, in.stepWords())
	if err != nil {
		return err
	}
	ask := func(name string) (c *loaded.Cluster, answer T, err error) {
		e, err := p.Read(cmd.Context(), name)
		if err == nil {
			rewind()
			m.showf(0, 0, "Planning")
			c, err = in.settle(cmd, e)
		}
		m.erase()
		if err == nil {
			answer, err = q.ask(c)
		}
		return c, answer, err
	}

	if len(names) <= 1 || in.env != "" {
		c, value, err := ask(in.env)
		if err != nil {
			return err
		}
		return answer(cmd, q.format, q.noun, value, func(w io.Writer, value T, opts report.Options) error {
			if q.format == report.SARIF {
				return writeSARIF(w, q.findings(value), in.paths)
			}
			return q.one(w, c, value, opts)
		})
	}
	if q.format == report.HTML {
		return fmt.Errorf("a page shows one environment: pick one of %s with --env", strings.Join(names, ", "))
	}
	var all []result.Environment[T]
	for _, name := range names {
		_, value, err := ask(name)
		all = append(all, environmentOf(name, value, err))
	}
	return q.answerEach(cmd, all, in.paths)
}

func environmentOf[T result.Judged](name string, value T, err error) result.Environment[T] {
	e := result.Environment[T]{Name: name, Answer: value}
	if err != nil {
		e.Error = err.Error()
	}
	if missing, ok := errors.AsType[*loaded.NoClusterError](err); ok {
		e.Error = strings.TrimSpace(strings.TrimSuffix(e.Error, missing.Advice))
		e.Advice = missing.Advice + "\n\nA stowage.yaml can pair each environment with a cluster of its own."
	}
	return e
}

// answerEach shows the answers, and gives what the command returns for the gravest.
func (q question[T]) answerEach(cmd *cobra.Command, all []result.Environment[T], paths []string) error {
	if err := cmd.Context().Err(); err != nil {
		return err
	}
	err := show(cmd, q.format, q.noun, all, func(w io.Writer, all []result.Environment[T], opts report.Options) error {
		if q.format == report.SARIF {
			return writeSARIF(w, q.findingsOfAll(all), paths)
		}
		return q.several(w, all, opts)
	})
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(all, func(e result.Environment[T]) bool { return e.Error != "" }); at >= 0 {
		return fmt.Errorf("environment %s: %s\n%s", all[at].Name, all[at].Error, all[at].Advice)
	}
	return exit(result.Gravest(all))
}

// findingsOfAll gives a finding once, and names the environments that have it.
func (q question[T]) findingsOfAll(all []result.Environment[T]) []result.Finding {
	var findings []result.Finding
	where := map[result.Finding][]string{}
	for _, e := range all {
		if e.Error != "" {
			continue
		}
		for _, f := range q.findings(e.Answer) {
			if where[f] == nil {
				findings = append(findings, f)
			}
			where[f] = append(where[f], e.Name)
		}
	}
	for i, f := range findings {
		findings[i].Message = "in " + strings.Join(slices.Compact(where[f]), ", ") + ": " + f.Message
	}
	return findings
}
