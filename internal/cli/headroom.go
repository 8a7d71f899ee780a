package cli

import (
	"github.com/spf13/cobra"

	"stowage/internal/analysis/headroom"
	"stowage/internal/analysis/loaded"
	"stowage/internal/report"
	"stowage/internal/result"
)

const headroomExample = "  stowage headroom deploy/web -f cluster.yaml -f manifests/"

func newHeadroom() *cobra.Command {
	var (
		in     = input{example: headroomExample}
		format report.Format
	)
	cmd := &cobra.Command{
		Use:   "headroom [KIND/NAME] -f PATH",
		Short: "Count how many more replicas fit, and show what stops the next",
		Long: `Count the further replicas of a workload, or copies of a pod, that would run
under quota and every placement rule, and show what stops the next. No pod is
preempted for them and no node is added. Name the target as for explain.

With no target, list every workload, least headroom first, and the capacity that
is stranded on full nodes. Each figure is for that workload growing alone.

` + stepHelp + `

Exit status:
  0  at least one more fits, or there is no target
  1  none does, or a finding is an error
  2  no answer: a wrong command, unreadable input, no nodes, or a DaemonSet
` + incompleteHelp,
		Example: "  # How far can it scale?\n" + headroomExample + `

  # What is closest to its limit once a zone has gone?
  stowage headroom -f dump.json --then 'fail zone/a'`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var target, namespace string
			if len(args) > 0 {
				target, namespace, err = parseTarget(args, in.namespace, headroomExample)
				if err != nil {
					return err
				}
			}
			cluster, err := in.load(cmd)
			if err != nil {
				return err
			}
			if target == "" {
				return listHeadroom(cmd, cluster, format)
			}
			room, err := withMeter(cmd, func(*meter) (*result.Headroom, error) {
				return headroom.Ask(cmd.Context(), cluster, target, namespace)
			})
			if err != nil {
				return err
			}
			return answer(cmd, format, "headroom", room, report.Headroom)
		},
	}
	in.addFlags(cmd)
	in.addLeftOutFlags(cmd)
	addFormatFlag(cmd, &format)
	return cmd
}

func listHeadroom(cmd *cobra.Command, cluster *loaded.Cluster, format report.Format) error {
	list, err := withMeter(cmd, func(m *meter) (*result.HeadroomList, error) {
		return headroom.AskAll(cmd.Context(), cluster, func(done, total int) { m.showf(done, total, "Counted %d of %d workloads", done, total) })
	})
	if err != nil {
		return err
	}
	return answer(cmd, format, "headroom", list, report.HeadroomList)
}
