package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"stowage/internal/analysis/explain"
	"stowage/internal/kube/object"
	"stowage/internal/report"
	"stowage/internal/result"
)

const explainExample = "  stowage explain deploy/web -f cluster.yaml -f manifests/"

func newExplain() *cobra.Command {
	var (
		in     = input{example: explainExample}
		format report.Format
	)
	cmd := &cobra.Command{
		Use:   "explain KIND/NAME -f PATH",
		Short: "Show every node's verdict on one pod, and the smallest fixes",
		Long: `Show why a pod landed where it did, or why it did not: every blocker on every
node, the scores of the nodes that could take it, and the smallest changes that
were seen to make it run. The cluster is shown as it was when the pod's turn came.

Name a pod or a workload as KIND/NAME, KIND NAME or just NAME. -n also says where
to look for it; NAMESPACE/KIND/NAME says so without moving any object.

Name a node, as node/NAME, to see why its autoscaler does not remove it, and what
was seen to let it go. The exit status is then 1 if it stays.

` + stepHelp + "\n\n" + exitHelp,
		Example: "  # Why is it Pending?\n" + explainExample + `

  # Where would it go if this node had the label?
  stowage explain pod/db-0 -f dump.json --then 'label node node-1 disktype=ssd'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			target, namespace, err := parseTarget(args, in.namespace, explainExample)
			if err != nil {
				return err
			}
			if typed, name, hasKind := strings.Cut(target, "/"); hasKind {
				if kind, _ := object.KindNamed(typed); kind.Name == "Node" {
					return explainNode(cmd, in, name, format)
				}
			}
			cluster, err := in.load(cmd)
			if err != nil {
				return err
			}
			explanation, err := withMeter(cmd, func(*meter) (*result.Explanation, error) {
				return explain.Ask(cmd.Context(), cluster, target, namespace)
			})
			if err != nil {
				return err
			}
			return answer(cmd, format, "explanation", explanation, report.Explanation)
		},
	}
	in.addFlags(cmd)
	in.addLeftOutFlags(cmd)
	addFormatFlag(cmd, &format)
	return cmd
}

// parseTarget gives NAME or KIND/NAME, and the namespace to look in.
func parseTarget(args []string, defaultNamespace, example string) (target, namespace string, err error) {
	parts := args
	if len(args) == 1 {
		parts = strings.Split(args[0], "/")
	}
	malformed := slices.ContainsFunc(parts, func(part string) bool { return part == "" || strings.Contains(part, "/") })
	switch {
	case len(args) == 0 || len(args) > 2 || len(parts) > 3 || malformed:
		return "", "", errors.New("name one pod or workload, and each file or folder with -f, as in\n" + example)
	case len(parts) == 3:
		return parts[1] + "/" + parts[2], parts[0], nil
	default:
		return strings.Join(parts, "/"), defaultNamespace, nil
	}
}
