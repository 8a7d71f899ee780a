package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"stowage/internal/analysis/loaded"
	"stowage/internal/input/snapshot"
	"stowage/internal/report"
)

const snapshotExample = "  stowage snapshot --live prod.json.gz"

func newSnapshot() *cobra.Command {
	var (
		in     input
		opts   loaded.SnapshotOptions
		output string
	)
	cmd := &cobra.Command{
		Use:   "snapshot [FILE]",
		Short: "Save a live cluster or a dump to one file, without secrets",
		Long: `Save a live cluster, or a dump, as one v1 List that gives the same answers. It
keeps only the fields that affect placement: no Secrets, environment, commands or
free-form annotations, and of ConfigMaps only cluster-autoscaler's bounds.

FILE is JSON, or YAML if it ends in .yaml or .yml, and gzipped if .gz follows.
Without FILE, or with -, the snapshot goes to standard output. A FILE that
exists is replaced only if it is a snapshot.`,
		Example: "  # Save it now, and plan against it anywhere.\n" + snapshotExample + `
  stowage plan prod.json.gz manifests/

  # Make a dump fit for a bug report.
  stowage snapshot -f must-gather/ --anonymize report.json.gz`,
		RunE: func(cmd *cobra.Command, files []string) error {
			switch output {
			case "", "json", "yaml":
				opts.YAML = output == "yaml"
			case "table", "wide":
				return fmt.Errorf("a snapshot has no %s form: give -o json, -o yaml or a file", output)
			default:
				files = append(files, output)
			}
			switch {
			case len(files) > 1:
				return errors.New("name one file to write, and each file or folder to read with -f")
			case in.empty():
				return errors.New("no input: give --live for the current cluster, or -f for a dump, as in\n" + snapshotExample)
			case len(files) == 0:
				files = []string{"-"}
			}
			return writeSnapshot(cmd, &in, files[0], opts)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	in.live.addFlags(cmd)
	in.addFilenameFlag(cmd)
	flags.StringVarP(&in.namespace, "namespace", "n", "", "read from `NAME` the kinds that may not be listed in all namespaces")
	in.addKubeVersionFlag(cmd)
	flags.BoolVar(&opts.Anonymize, "anonymize", false, "replace names consistently, for a bug report")
	flags.StringVarP(&output, "output", "o", "", "json, yaml, or the `FILE` to write")
	return cmd
}

// checkTarget refuses a wrong file before a cluster is read.
func checkTarget(in *input, file string) error {
	if file == "-" {
		return nil
	}
	if target, err := os.Stat(file); err == nil {
		for _, path := range append([]string{in.live.kubeconfig}, in.paths...) {
			read, err := os.Stat(path)
			if err == nil && os.SameFile(read, target) {
				return fmt.Errorf("%s is also an input, which the snapshot would replace: name another file", file)
			}
		}
	}
	return snapshot.CheckTarget(file)
}

func writeSnapshot(cmd *cobra.Command, in *input, file string, opts loaded.SnapshotOptions) error {
	if err := checkTarget(in, file); err != nil {
		return err
	}
	taken, err := withInputMeter(cmd, func(m *meter) (*loaded.Snapshot, error) {
		return loaded.TakeSnapshot(cmd.Context(), in.options(cmd, m))
	})
	if err != nil {
		return err
	}
	for _, f := range taken.Findings() {
		message := f.Message
		if f.Object != "" {
			message = f.Object + ": " + message
		}
		printNotes(cmd, string(f.Severity)+": "+message)
	}
	if file == "-" {
		if err := taken.Write(cmd.OutOrStdout(), opts); err != nil {
			return fmt.Errorf("cannot write the snapshot: %w", err)
		}
		return nil
	}
	if err := withCleanup(cmd, func(ctx context.Context) error { return taken.Save(ctx, file, opts) }); err != nil {
		return err
	}
	cmd.PrintErrf("Saved %s (nodes: %d, pods: %d).\n", report.Printable(file), taken.Count("Node"), taken.Count("Pod"))
	return nil
}
