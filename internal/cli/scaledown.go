package cli

import (
	"github.com/spf13/cobra"

	"stowage/internal/analysis/shrink"
	"stowage/internal/report"
	"stowage/internal/result"
)

func newScaleDown() *cobra.Command {
	var (
		in     = input{example: "  stowage scale-down cluster.yaml manifests/", keepNodes: true}
		format report.Format
	)
	cmd := &cobra.Command{
		Use:   "scale-down [PATH...]",
		Short: "Show which nodes the autoscaler would remove, and why the others stay",
		Long: `Rehearse cluster-autoscaler's scale-down and Karpenter's consolidation under
their own rules, until neither would remove another node. Show what goes or is
replaced, what that saves, and what keeps each other node. Their waits are taken
to have passed. For one node and its cure, run stowage explain node/NAME.

` + stepHelp + `

Exit status:
  0  there is an answer, whether or not a node goes
  1  a finding is an error
  2  no answer: a wrong command, unreadable input, or no nodes
` + incompleteHelp,
		Example: `  # What would go, and why not more?
  stowage scale-down --live

  # And at night, with cluster-autoscaler as it is configured here?
  stowage scale-down dump.json cluster.yaml --then 'scale deploy/web --replicas=2' \
    --autoscaler-flag scale-down-utilization-threshold=0.7`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			in.addPaths(paths)
			cluster, err := in.load(cmd)
			if err != nil {
				return err
			}
			scaleDown, err := withMeter(cmd, func(*meter) (*result.ScaleDown, error) { return shrink.Ask(cmd.Context(), cluster) })
			if err != nil {
				return err
			}
			return answer(cmd, format, "scale-down", scaleDown, report.ScaleDown)
		},
	}
	in.addFlags(cmd)
	in.addLeftOutFlags(cmd)
	addFormatFlag(cmd, &format)
	return cmd
}

// explainNode is explain for a node. Like scale-down, it starts from all the nodes that the steps leave.
func explainNode(cmd *cobra.Command, in input, name string, format report.Format) error {
	in.keepNodes = true
	cluster, err := in.load(cmd)
	if err != nil {
		return err
	}
	explanation, err := shrink.Explain(cmd.Context(), cluster, name)
	if err != nil {
		return err
	}
	return answer(cmd, format, "explanation", explanation, report.NodeExplanation)
}
