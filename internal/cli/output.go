package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"stowage/internal/analysis/loaded"
	"stowage/internal/report"
	"stowage/internal/result"
	"stowage/internal/web"
)

// formatFlag is the value of --output.
type formatFlag struct {
	format  *report.Format
	allowed []report.Format
}

// addFormatFlag takes the formats that a command has beyond the usual four.
func addFormatFlag(cmd *cobra.Command, format *report.Format, more ...report.Format) {
	*format = report.Table
	flag := formatFlag{format, append([]report.Format{report.Table, report.Wide, report.JSON, report.YAML}, more...)}
	cmd.Flags().VarP(flag, "output", "o", flag.choices())
}

func (f formatFlag) choices() string {
	names := make([]string, len(f.allowed))
	for i, format := range f.allowed {
		names[i] = string(format)
	}
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

func (f formatFlag) Set(name string) error {
	if !slices.Contains(f.allowed, report.Format(name)) {
		return errors.New("use " + f.choices())
	}
	*f.format = report.Format(name)
	return nil
}

func (f formatFlag) String() string { return string(*f.format) }

func (formatFlag) Type() string { return "FORMAT" }

// reportOptions sets color and width to suit where a report is going.
func reportOptions(w io.Writer, format report.Format) report.Options {
	opts := report.Options{Format: format, Respell: respeller()}
	// Any NO_COLOR counts, though colorprofile heeds only those that parse as true.
	opts.Color = os.Getenv("NO_COLOR") == "" && colorprofile.Detect(w, os.Environ()) >= colorprofile.ANSI
	if file, ok := w.(term.File); ok {
		if width, _, err := term.GetSize(file.Fd()); err == nil {
			opts.Width = width
		}
	}
	return opts
}

// reportFunc writes one kind of result, as [report.Plan] does.
type reportFunc[T any] func(io.Writer, T, report.Options) error

// show writes a result to standard output. The noun names it in an error.
func show[T any](cmd *cobra.Command, format report.Format, noun string, value T, write reportFunc[T]) error {
	out := cmd.OutOrStdout()
	if err := write(out, value, reportOptions(out, format)); err != nil {
		return fmt.Errorf("cannot write the %s: %w", noun, err)
	}
	return nil
}

// answer shows a result, and gives what the command returns for its verdict.
func answer[T interface{ Verdict() result.Answer }](
	cmd *cobra.Command, format report.Format, noun string, value T, write reportFunc[T],
) error {
	if err := show(cmd, format, noun, value, write); err != nil {
		return err
	}
	return exit(value.Verdict())
}

// printNotes tells on standard error what a command did beside its answer.
func printNotes(cmd *cobra.Command, notes ...string) {
	for _, note := range notes {
		cmd.PrintErrln(report.Printable(note))
	}
}

// writePage writes the page as one file, which may take the answers to more questions.
func writePage(cmd *cobra.Command, w io.Writer, c *loaded.Cluster, asked web.Asked) error {
	page, err := withMeter(cmd, func(*meter) (*bytes.Buffer, error) {
		page := new(bytes.Buffer)
		return page, web.WriteFile(cmd.Context(), page, c, asked)
	})
	if err == nil {
		_, err = page.WriteTo(w)
	}
	return err
}
