package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"stowage/internal/analysis/loaded"
	"stowage/internal/edit/livepatch"
	"stowage/internal/edit/manifests"
	"stowage/internal/report"
	"stowage/internal/result"
	"stowage/internal/text/words"
	"stowage/internal/web"
)

// applyFlags say what to do with rightsize's advice: edit files, save patches, or change the cluster.
type applyFlags struct {
	write, apply, yes       bool
	patches, saveUndo, undo string
}

func (a *applyFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&a.write, "write", false, "edit the manifests, in place of showing the diff")
	flags.StringVar(&a.patches, "patches", "", "save kustomize patches in `DIR`, for what came from a chart or a cluster")
	flags.BoolVar(&a.apply, "apply", false, "change the live cluster, after a dry run and a confirmation")
	flags.StringVar(&a.saveUndo, "save-undo", "", "have --apply save the old values in `FILE` (default stowage-undo-TIME.json)")
	flags.StringVar(&a.undo, "undo", "", "restore the values in a `FILE` that --apply saved")
	flags.BoolVar(&a.yes, "yes", false, "do not ask before --apply or --undo")
}

// check refuses a wrong command before any input is read.
func (a *applyFlags) check(cmd *cobra.Command, in *input) error {
	if err := checkNotEmpty("path", cmd.Flag("patches"), cmd.Flag("save-undo"), cmd.Flag("undo")); err != nil {
		return err
	}
	liveFlag := "--apply"
	if a.undo != "" {
		liveFlag = "--undo"
		others := slices.Clone(cmd.Flags().Args())
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if !slices.Contains([]string{"undo", "yes", "live", "kubeconfig", "context", "output"}, flag.Name) {
				others = append(others, "--"+flag.Name)
			}
		})
		if len(others) > 0 {
			return errors.New("--undo needs only its file and the cluster: leave out " + words.And(others))
		}
	}
	switch {
	case a.saveUndo != "" && !a.apply:
		return errors.New("--save-undo goes with --apply")
	case a.write && !in.empty() && !slices.ContainsFunc(in.paths, func(path string) bool { return path != "-" }):
		return errors.New("--write edits files, and none is named: name the manifests, or give --patches DIR")
	case !a.apply && a.undo == "":
		if a.yes {
			return errors.New("--yes goes with --apply or --undo")
		}
	case !in.live.given():
		return errors.New(liveFlag + " changes a live cluster: give --live, --kubeconfig FILE or --context NAME")
	case len(in.steps) > 0:
		return errors.New("--apply cannot go with --then: the advice would be rehearsed on a cluster that does not exist")
	case !a.yes && !canAsk(cmd, in):
		return errors.New(liveFlag + " asks first, and has no terminal to ask on: give --yes to go ahead without")
	}
	return nil
}

func canAsk(cmd *cobra.Command, in *input) bool {
	keyboard, _ := cmd.InOrStdin().(term.File)
	screen, _ := cmd.ErrOrStderr().(term.File)
	return keyboard != nil && screen != nil && term.IsTerminal(keyboard.Fd()) &&
		term.IsTerminal(screen.Fd()) && !slices.Contains(in.paths, "-")
}

// run shows the advice, and acts on it as the flags say. A table leaves out only the diffs and patches that were acted on.
func (a *applyFlags) run(cmd *cobra.Command, in *input, cluster *loaded.Cluster, advice *manifests.Advice, format report.Format) error {
	var (
		notes   []string
		failure error
		shown   = *advice
		advised = slices.ContainsFunc(advice.Containers, func(c result.ContainerAdvice) bool { return c.Verdict == result.AdviceChange })
	)
	switch {
	case !a.write && !a.apply && a.patches == "":
	case advice.Answer() == result.Incomplete:
		notes = []string{"Nothing was changed, since the answer is incomplete."}
	case advice.Answer() == result.No:
		notes = []string{"Nothing was changed, since a finding is an error."}
	case !advised:
		notes = []string{"Nothing was changed, since no change is advised."}
	default:
		failure = withCleanup(cmd, func(context.Context) (err error) {
			notes, err = a.save(&shown)
			return err
		})
	}
	if a.apply && advice.Answer() == result.Yes {
		shown.Patches = nil
	}
	if !format.IsTable() {
		shown = *advice
	}
	if err := showAdvice(cmd, cluster, &shown.Rightsizing, format); err != nil {
		return err
	}
	printNotes(cmd, notes...)
	switch {
	case failure != nil:
		return failure
	case advice.Answer() != result.Yes:
		return exit(advice.Verdict())
	case a.apply && advised:
		return a.applyLive(cmd, in, cluster, advice)
	}
	return nil
}

func showAdvice(cmd *cobra.Command, cluster *loaded.Cluster, advice *result.Rightsizing, format report.Format) error {
	return show(cmd, format, "advice", advice, func(w io.Writer, advice *result.Rightsizing, opts report.Options) error {
		if format == report.HTML {
			return writePage(cmd, w, cluster, web.Asked{Rightsize: advice})
		}
		return report.Rightsizing(w, advice, opts)
	})
}

// save writes the files that were asked for, and removes what it has written from the advice.
func (a *applyFlags) save(advice *manifests.Advice) (notes []string, err error) {
	if a.patches != "" && len(advice.Patches) > 0 {
		if err := advice.WritePatches(a.patches); err != nil {
			return nil, fmt.Errorf("--patches: %w", err)
		}
		notes = append(notes, "Wrote "+words.Count(len(advice.Patches), "patch")+" and kustomization.yaml in "+a.patches)
		advice.Patches = nil
	}
	if a.write && len(advice.Changes) > 0 {
		if err := advice.Write(); err != nil {
			return notes, fmt.Errorf("--write: %w", err)
		}
		for _, change := range advice.Changes {
			notes = append(notes, "Wrote "+change.Path)
		}
		advice.Changes = nil
	}
	var rest []string
	if len(advice.Changes) > 0 {
		rest = append(rest, "--write edits "+words.Count(len(advice.Changes), "file"))
	}
	if len(advice.Patches) > 0 && !a.apply {
		rest = append(rest, "--patches DIR saves "+words.Count(len(advice.Patches), "patch"))
	}
	if slices.ContainsFunc(advice.Containers, func(c result.ContainerAdvice) bool { return c.ByHand != "" }) {
		rest = append(rest, "some must be set by hand")
	}
	switch {
	case len(notes) == 0 && !a.apply:
		return nil, errors.New("nothing was written: " + cmp.Or(strings.Join(rest, "; "), "the findings say why"))
	case len(notes) > 0 && len(rest) > 0:
		notes = append(notes, "That is not all of the advice: "+strings.Join(rest, "; ")+".")
	}
	return notes, nil
}

func (a *applyFlags) applyLive(cmd *cobra.Command, in *input, cluster *loaded.Cluster, advice *manifests.Advice) error {
	file := cmp.Or(a.saveUndo, time.Now().UTC().Format("stowage-undo-20060102-150405.json"))
	done, err := livepatch.Apply(cmd.Context(), cluster, advice, livepatch.Options{UndoFile: file, Confirm: a.confirm(cmd)})
	if done != nil && !errors.Is(err, errDeclined) {
		// Standard output has the advice.
		options := reportOptions(cmd.ErrOrStderr(), report.Table)
		options.InputFlags = in.live.args()
		fmt.Fprintln(cmd.ErrOrStderr())
		err = errors.Join(err, report.Live(cmd.ErrOrStderr(), done, options))
	}
	return err
}

func (a *applyFlags) undoLive(cmd *cobra.Command, in *input, format report.Format) error {
	if format == report.HTML {
		return errors.New("--undo has no page to show: leave out -o html")
	}
	done, err := livepatch.UndoFile(cmd.Context(), in.options(cmd, &meter{}), a.undo, a.confirm(cmd))
	if done != nil && !errors.Is(err, errDeclined) {
		err = errors.Join(err, report.Live(cmd.OutOrStdout(), done, reportOptions(cmd.OutOrStdout(), format)))
	}
	return err
}

var errDeclined = errors.New("nothing in the cluster was changed, since the answer was not yes")

func (a *applyFlags) confirm(cmd *cobra.Command) func(*result.LiveReport) error {
	return func(planned *result.LiveReport) error {
		if a.yes {
			return nil
		}
		if err := report.Confirmation(cmd.ErrOrStderr(), planned, reportOptions(cmd.ErrOrStderr(), report.Table)); err != nil {
			return err
		}
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		typed := strings.ToLower(strings.TrimSpace(line))
		if typed == "y" || typed == "yes" {
			return nil
		}
		return errDeclined
	}
}
