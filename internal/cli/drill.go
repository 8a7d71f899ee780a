package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"stowage/internal/analysis/drill"
	"stowage/internal/analysis/loaded"
	"stowage/internal/report"
	"stowage/internal/result"
	"stowage/internal/web"
)

const drillExample = "  stowage drill -f cluster.yaml -f manifests/"

func newDrill() *cobra.Command {
	var (
		in      = input{example: drillExample, keepNodes: true}
		use     usageFlags
		format  report.Format
		options drill.Options
		surge   int
	)
	cmd := &cobra.Command{
		Use:   "drill [SCENARIO...] -f PATH",
		Short: "Rehearse failures, drains, upgrades, rollouts and peaks",
		Long: `Rehearse the bad day. Each scenario ends whole, degraded, interrupted or lost.
One that is lost names its blocker, and a fix with which it was rehearsed again
and survived.

Scenarios:
  node      each node dies in turn, or with --lose the worst few together
  zone      each zone is lost
  pool      each pool is lost, spot pools first
  drain     each node is drained, under its pods' disruption budgets
  upgrade   each pool's nodes are replaced, by its own settings and its platform's procedure
  rollout   each workload replaces its pods
  peak      every HPA is at its maximum, and every CronJob runs
  pressure  containers grow to their limits: OOM kills, evictions, CPU shares

With none named: node, zone if there are several, drain, rollout and peak.
KIND/TARGET runs just one, as in zone/eu-west-1a or rollout/deploy/web.
With --usage or --prometheus, pressure grows containers to their measured peaks.

` + environmentHelp + "\n\n" + stepHelp + "\n\n" + gateHelp + `

Exit status:
  0  every scenario is survived
  1  one is lost, or a finding is an error
  2  no answer: a wrong command, an unknown name, or unreadable input
` + incompleteHelp,
		Example: "  # Is it healthy?\n" + drillExample + `

  # Will next week's upgrade hang?
  stowage drill upgrade --live

  # Any two nodes, with no replica short and nobody interrupted
  stowage drill node --lose 2 --strict -f dump.json`,
		PersistentPreRun: searchTuning.apply,
		RunE: func(cmd *cobra.Command, scenarios []string) error {
			options.Scenarios = scenarios
			if cmd.Flags().Changed("surge") {
				options.Surge = &surge
			}
			if err := checkDrill(cmd, options); err != nil {
				return err
			}
			if err := use.check(cmd); err != nil {
				return err
			}
			if use.given() && !slices.ContainsFunc(scenarios, isPressure) {
				return errors.New("measured use is for the scenario pressure: name it")
			}
			source, err := use.withToken()
			if err != nil {
				return err
			}
			return question[*result.Scorecard]{
				noun: "scorecard", format: format, several: report.ScorecardEnvironments,
				findings: func(card *result.Scorecard) []result.Finding { return slices.Concat(card.Failures, card.Findings) },
				ask: func(cluster *loaded.Cluster) (*result.Scorecard, error) {
					if err := use.measure(cmd, cluster, source); err != nil {
						return nil, err
					}
					return withMeter(cmd, func(m *meter) (*result.Scorecard, error) {
						options.Progress = func(stage string, done, total int) { m.showf(done, total, "%s %d of %d scenarios", stage, done, total) }
						return drill.Ask(cmd.Context(), cluster, options)
					})
				},
				one: func(w io.Writer, cluster *loaded.Cluster, card *result.Scorecard, opts report.Options) error {
					if format == report.HTML {
						return writePage(cmd, w, cluster, web.Asked{Drills: card})
					}
					return report.Scorecard(w, card, opts)
				},
			}.run(cmd, &in)
		},
	}
	in.addFlags(cmd)
	flags := cmd.Flags()
	flags.IntVar(&options.Lose, "lose", 1, "lose `K` nodes at once, and report the worst set found")
	addJudgementFlags(flags, &options.NodeDeleted, &options.Strict)
	flags.IntVar(&surge, "surge", 0, "upgrade with `N` extra nodes, in place of the platform's number")
	flags.Float64Var(&options.UsageFactor, "usage-factor", 0, "under pressure, use `F` times the requests in place of the limits")
	use.addFlags(cmd)
	in.addCheckFlags(cmd)
	addFormatFlag(cmd, &format, report.SARIF, report.HTML)
	return cmd
}

const nodeDeletedFlag = "node-deleted"

// addJudgementFlags adds those of every command that drills.
func addJudgementFlags(flags *pflag.FlagSet, nodeDeleted, strict *bool) {
	flags.BoolVar(strict, "strict", false, "survive a drill only if every replica comes back and nobody is interrupted")
	flags.BoolVar(nodeDeleted, nodeDeletedFlag, false,
		"remove the Node of a dead machine, which a cloud does anyway; =false keeps it there too")
}

// keepsDeadNodes reports whether the command was given --node-deleted=false.
func keepsDeadNodes(cmd *cobra.Command) bool {
	flag := cmd.Flags().Lookup(nodeDeletedFlag)
	return flag != nil && flag.Changed && flag.Value.String() == "false"
}

func isPressure(scenario string) bool {
	kind, _, _ := strings.Cut(scenario, "/")
	return strings.EqualFold(kind, string(result.DrillPressure))
}

// checkDrill refuses a wrong command before any input is read.
func checkDrill(cmd *cobra.Command, options drill.Options) error {
	// In the options 0 means the default, so a 0 that was typed is made a value that Check refuses.
	if options.Lose == 0 {
		options.Lose = -1
	}
	if cmd.Flags().Changed("usage-factor") && options.UsageFactor == 0 {
		options.UsageFactor = -1
	}
	for _, name := range options.Scenarios {
		_, err := os.Stat(name)
		alone := drill.Options{Scenarios: []string{name}}
		if err == nil && alone.Check() != nil {
			return fmt.Errorf("%q is not a scenario: name each file or folder with -f, as in\n%s", name, drillExample)
		}
	}
	return options.Check()
}
