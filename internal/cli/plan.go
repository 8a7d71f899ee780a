package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"stowage/internal/analysis/loaded"
	"stowage/internal/analysis/plan"
	"stowage/internal/report"
	"stowage/internal/result"
	"stowage/internal/web"
)

func newPlan() *cobra.Command {
	var (
		in     = input{example: "  stowage plan cluster.yaml manifests/"}
		format report.Format
		orders orderCount
	)
	cmd := &cobra.Command{
		Use:   "plan [PATH...]",
		Short: "Show where every pod lands, and what will not run and why",
		Long: `Show where every pod lands, and what is pending, refused or preempted, and why.

The input is YAML or JSON: manifests, and either Nodes or what defines them: an
eksctl config, OpenShift or Karpenter definitions, or a Cluster file. An object
with a metadata.uid is live and stays as it is. Any other is applied on top, as
kubectl apply would. Elastic pools grow for the pods that need them.

` + environmentHelp + "\n\n" + stepHelp + "\n\n" + gateHelp + "\n\n" + exitHelp,
		Example: `  # Does it fit?
  stowage plan cluster.yaml manifests/

  # Does it still fit with more replicas and one node less?
  stowage plan cluster.yaml manifests/ \
    --then 'scale deploy/web --replicas=20' --then 'delete node general-1'

  # Does it fit only by luck?
  stowage plan cluster.yaml manifests/ --orders 100

  # Does each environment of this repository fit?
  stowage plan cluster.yaml . --fetch

  # Would a chart fit beside what runs today?
  stowage plan --live ./chart --values prod.yaml -n shop`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			in.addPaths(paths)
			return question[*result.Plan]{
				noun: "plan", format: format, several: report.PlanEnvironments,
				findings: func(p *result.Plan) []result.Finding { return slices.Concat(p.Failures, p.Findings) },
				ask: func(cluster *loaded.Cluster) (*result.Plan, error) {
					tried, err := orders.try(cmd, cluster)
					if err != nil {
						return nil, err
					}
					return plan.AskWithOrders(cluster, tried), nil
				},
				one: func(w io.Writer, cluster *loaded.Cluster, p *result.Plan, opts report.Options) error {
					if format == report.HTML {
						return writePage(cmd, w, cluster, web.Asked{})
					}
					opts.InputFlags = in.args()
					return report.Plan(w, p, opts)
				},
			}.run(cmd, &in)
		},
	}
	in.addFlags(cmd)
	cmd.Flags().Var(&orders, "orders", "try `N` orders of arrival, and say whether fitting depends on them")
	in.addCheckFlags(cmd)
	addFormatFlag(cmd, &format, report.SARIF, report.HTML)
	return cmd
}
