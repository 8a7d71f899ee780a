package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"stowage/internal/analysis/inventory"
	"stowage/internal/analysis/loaded"
	"stowage/internal/edit/nodepools"
	"stowage/internal/kube/finding"
	"stowage/internal/report"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
	"stowage/internal/web"
)

func newSize() *cobra.Command {
	var (
		in     = input{example: "  stowage size cluster.yaml manifests/", unsized: true, keepNodes: true}
		format report.Format
		wanted sizeFlags
		write  bool
	)
	cmd := &cobra.Command{
		Use:   "size [PATH...]",
		Short: "Find the cheapest cluster that runs the workloads and survives the drills",
		Long: `Find the cheapest cluster that runs the workloads and survives the drills. Every
answer has been rehearsed, and comes with a bound that no cluster can beat.

Each pool keeps its machines and gets a new count, unless --instance-types lets
the catalog offer others. With no prices, the fewest nodes win. With no cluster
in the input, --platform designs one. For OpenShift, the topologies are compared.
For GKE Autopilot, which picks its own nodes, the answer is the bill.

Elastic pools stay elastic: the answer is their bounds, rehearsed with their
autoscaler. A cluster that passes as it is is never advised a dearer one.

--survive takes node, zone, pool, drain, upgrade, rollout and peak, or none.

Exit status:
  0  a cluster meets the requirements
  1  none does, or a finding is an error
  2  no answer: a wrong command, unreadable input, or no file for --write
  3  incomplete: something was left out, so every node stays and no file changes`,
		Example: `  # How many nodes does it take?
  stowage size cluster.yaml manifests/

  # Which types, if it must outlive a zone with room to spare?
  stowage size cluster.yaml manifests/ \
    --instance-types 'm7*,c7*,r7*' --survive node,zone --spare 15%

  # There is no cluster yet
  stowage size manifests/ --platform eks

  # What could the running cluster do without?
  stowage size --live`,
		PersistentPreRun: searchTuning.apply,
		RunE: func(cmd *cobra.Command, paths []string) error {
			in.addPaths(paths)
			options, err := wanted.parse(cmd.Flags())
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("platform") {
				in.platform, err = oneOf("--platform", in.platform, designedPlatforms...)
				if err != nil {
					return err
				}
			}
			c, err := in.load(cmd)
			if errors.Is(err, cluster.ErrNoNodes) && in.platform == "" {
				return fmt.Errorf("%w\n\nOr have one designed, with --platform eks, gke, gke-autopilot, aks or openshift", err)
			}
			if err != nil {
				return err
			}
			options.Brief = format == report.Table
			sizing, err := withMeter(cmd, func(m *meter) (*nodepools.Sizing, error) {
				options.Progress = func(done, total int) { m.showf(done, total, "Trying clusters") }
				return nodepools.Size(cmd.Context(), c, options)
			})
			if err != nil {
				return err
			}
			if write {
				err = writeSizing(cmd, c, sizing, format)
			} else {
				err = showSizing(cmd, c, &sizing.Sizing, format)
			}
			return cmp.Or(err, exit(sizing.Verdict()))
		},
	}
	in.addFlags(cmd)
	flags := cmd.Flags()
	wanted.addMachineFlags(flags)
	flags.StringVar(&in.platform, "platform", "", "with no cluster, design one on `NAME`: eks, gke, gke-autopilot, aks or openshift")
	wanted.addRequirementFlags(flags)
	flags.BoolVar(&write, "write", false, "update the files that define the cluster, in place of showing the diff")
	in.addLeftOutFlags(cmd)
	addFormatFlag(cmd, &format, report.HTML)
	return cmd
}

func showSizing(cmd *cobra.Command, c *loaded.Cluster, sizing *result.Sizing, format report.Format) error {
	return show(cmd, format, "sizing", sizing, func(w io.Writer, sizing *result.Sizing, opts report.Options) error {
		if format == report.HTML {
			return writePage(cmd, w, c, web.Asked{Sizing: sizing})
		}
		return report.Sizing(w, sizing, opts)
	})
}

// writeSizing updates the files and shows the answer. A table leaves out the diff only if the files were written.
func writeSizing(cmd *cobra.Command, c *loaded.Cluster, sizing *nodepools.Sizing, format report.Format) error {
	var (
		notes   []string
		failure error
		shown   = sizing.Sizing
		byHand  = slices.IndexFunc(sizing.Findings, func(f result.Finding) bool { return finding.Rule(f.Rule) == finding.NotWritten })
	)
	switch {
	case !sizing.Holds():
		notes = []string{"No file was changed, since the answer is " + string(sizing.Answer()) + "."}
	case len(sizing.Changes) > 0:
		written := false
		failure = withCleanup(cmd, func(context.Context) error {
			err := sizing.Write()
			written = err == nil
			return err
		})
		if !written {
			break
		}
		for _, change := range sizing.Changes {
			notes = append(notes, "Wrote "+change.Path)
		}
		if byHand >= 0 {
			notes = append(notes, "That is not all of the answer: the not-written findings say what to set by hand.")
		}
		if format.IsTable() {
			shown.Changes = nil
		}
	case byHand >= 0:
		failure = errors.New("no file can be updated: " + sizing.Findings[byHand].Message)
	case sizing.Unchanged || hasNodesOf(inventory.Ask(c), &sizing.Sizing):
		notes = []string{"No file was changed: the cluster has this size already."}
	default:
		failure = errors.New("no file states the size of these pools: add the eksctl config, " +
			"OpenShift definitions or Cluster file that makes them")
	}
	err := showSizing(cmd, c, &shown, format)
	printNotes(cmd, notes...)
	if failure != nil {
		return fmt.Errorf("--write: %w", failure)
	}
	return err
}

// hasNodesOf reports whether a cluster has a sizing's nodes before any autoscaler acts.
func hasNodesOf(inventory *result.Inventory, sizing *result.Sizing) bool {
	type kind struct{ pool, instanceType string }
	surplus := map[kind]int{}
	for _, pool := range inventory.Pools {
		for _, group := range pool.Groups {
			surplus[kind{pool.Name, group.InstanceType}] += len(group.Nodes) - group.Added
		}
	}
	for _, pool := range sizing.Pools {
		surplus[kind{pool.Name, pool.InstanceType}] -= pool.Start()
	}
	maps.DeleteFunc(surplus, func(_ kind, nodes int) bool { return nodes == 0 })
	return len(surplus) == 0
}
