package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"stowage/internal/analysis/loaded"
	"stowage/internal/input/project"
	"stowage/internal/result"
)

const stepHelp = `A --then step is a kubectl command without the word kubectl: apply -f, delete,
label, taint, cordon, uncordon, drain, scale or rollout restart. There are also
fail node/NAME and fail zone/NAME. The cluster settles after each step.`

// input holds the flags that say which cluster to rehearse.
type input struct {
	// example is a whole command line, for the error that there is no input.
	example string
	// takesPaths means that the command's arguments are paths too.
	takesPaths bool

	paths, exclude         []string
	env                    string
	fetch                  bool
	live                   liveFlags
	namespace              string
	seed                   uint64
	shuffle                bool
	values, set, setString []string
	release                string
	apiVersions            []string
	steps                  []string
	catalogs, discounts    []string
	kubeVersion            string
	openShiftVersion       string
	terraformCluster       string
	noAutoscale            bool
	autoscalerFlags        []string
	check                  result.CheckPolicy
	// keepNodes is for the commands that judge the nodes of today, or rehearse a scale-down of their own.
	keepNodes bool
	// platform and unsized are for size alone.
	platform string
	unsized  bool
	// mayBeEmpty is for a side of diff that has been deleted.
	mayBeEmpty bool
	// priorState is for the earlier side of a Terraform plan.
	priorState bool
}

func (in *input) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	in.addFilenameFlag(cmd)
	flags.StringVar(&in.env, "env", "", "answer for the environment `NAME` alone")
	flags.StringArrayVar(&in.exclude, "exclude", nil, "leave out what matches `PATTERN`, as in .gitignore (repeatable)")
	flags.BoolVar(&in.fetch, "fetch", false, "bring remote charts and bases into the cache")
	in.live.addFlags(cmd)
	flags.StringVarP(&in.namespace, "namespace", "n", "", "put objects that name no namespace in `NAME`")
	flags.StringArrayVar(&in.values, "values", nil, "render Helm charts with the values in `FILE` (repeatable)")
	flags.StringArrayVar(&in.set, "set", nil, "set a chart's value, as `KEY=VALUE` (repeatable)")
	flags.StringArrayVar(&in.setString, "set-string", nil, "set a chart's value to a string, as `KEY=VALUE` (repeatable)")
	flags.StringVar(&in.release, "release", "", "render Helm charts as the release `NAME`")
	flags.StringSliceVar(&in.apiVersions, "api-versions", nil, "take `GROUP/VERSION` as served, for charts (repeatable, or with commas)")
	in.addPriceFlags(cmd)
	in.addKubeVersionFlag(cmd)
	flags.StringVar(&in.openShiftVersion, "openshift-version", "", "check OpenShift definitions against release `X.Y`")
	flags.StringVar(&in.terraformCluster, "terraform-cluster", "", "read the cluster `NAME`, where Terraform has several")
	flags.BoolVar(&in.noAutoscale, "no-autoscale", false, "add no nodes to elastic pools")
	flags.StringArrayVar(&in.autoscalerFlags, "autoscaler-flag", nil, "scale down as with the flag `NAME=VALUE` (repeatable)")
	flags.StringArrayVar(&in.steps, "then", nil, "change the settled cluster by `STEP` (repeatable)")
	flags.Uint64Var(&in.seed, "seed", 0, "break ties between equally good nodes with seed `N`")
	flags.BoolVar(&in.shuffle, "shuffle", false, "let the seed decide the order in which workloads arrive")
}

// addFilenameFlag makes an array, not a slice, since a path may hold commas.
func (in *input) addFilenameFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&in.paths, "filename", "f", nil, "read `PATH`: a file, a folder, or - for stdin (repeatable)")
}

func (in *input) addKubeVersionFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&in.kubeVersion, "kube-version", "", "simulate Kubernetes `X.Y`, not the release that the input tells")
}

func (in *input) addPriceFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&in.catalogs, "catalog", nil, "take instance types and prices from `FILE` (repeatable)")
	cmd.Flags().StringSliceVar(&in.discounts, "discount", nil, "take `[FAMILY=]PERCENT` off the price of nodes that are not spot (repeatable)")
}

// addPaths takes the arguments of a command whose usage has [PATH...].
func (in *input) addPaths(paths []string) {
	in.takesPaths = true
	in.paths = append(in.paths, paths...)
}

func (in *input) empty() bool { return len(in.paths) == 0 && !in.live.given() }

// require says how to give input, if there is none. A stowage.yaml makes the working directory the input.
func (in *input) require() error {
	if settings, err := project.Read("."); in.empty() && (settings != nil || err != nil) {
		in.paths = []string{"."}
	}
	switch {
	case !in.empty():
		return nil
	case in.takesPaths:
		return errors.New("no input: name files or folders, - for standard input, or --live, as in\n" + in.example)
	}
	return errors.New("no input: give --live, or name each file or folder with -f, as in\n" + in.example)
}

// options gives the flags as the Go API takes them.
func (in *input) options(cmd *cobra.Command, meter *meter) loaded.Input {
	return loaded.Input{
		Live:       in.live.current,
		Kubeconfig: in.live.kubeconfig,
		Context:    in.live.context,
		Paths:      in.paths,
		Env:        in.env,
		Exclude:    in.exclude,
		Fetch:      in.fetch,
		Namespace:  in.namespace,
		Stdin:      cmd.InOrStdin(),
		Values:     in.values,
		Set:        in.set,
		SetString:  in.setString,
		Release:    in.release,
		Progress:   meter.showReading,
		Seed:       in.seed,
		Shuffle:    in.shuffle,

		FetchProgress:    meter.showFetching,
		APIVersions:      in.apiVersions,
		Catalogs:         in.catalogs,
		Discounts:        in.discounts,
		KubeVersion:      in.kubeVersion,
		OpenShiftVersion: in.openShiftVersion,
		TerraformCluster: in.terraformCluster,
		PriorState:       in.priorState,
		NoAutoscale:      in.noAutoscale,
		AutoscalerFlags:  in.autoscalerFlags,
		KeepNodes:        in.keepNodes,
		KeepDeadNodes:    keepsDeadNodes(cmd),
		Platform:         in.platform,
		Unsized:          in.unsized,
		MayBeEmpty:       in.mayBeEmpty,
		Check:            in.check,
	}
}

// load gives the settled cluster, after the steps of --then.
func (in *input) load(cmd *cobra.Command) (*loaded.Cluster, error) {
	if err := in.require(); err != nil {
		return nil, err
	}
	return in.read(cmd)
}

// read is load for input that may be empty.
func (in *input) read(cmd *cobra.Command) (*loaded.Cluster, error) {
	return withInputMeter(cmd, func(m *meter) (*loaded.Cluster, error) {
		cluster, err := loaded.Load(cmd.Context(), in.options(cmd, m))
		if err != nil {
			return nil, err
		}
		return cluster, in.takeSteps(cmd, cluster)
	})
}

// settle is read for an environment of an open project.
func (in *input) settle(cmd *cobra.Command, e *loaded.Environment) (*loaded.Cluster, error) {
	cluster, err := e.Load(cmd.Context())
	if err != nil {
		return nil, err
	}
	cluster.Input.Stdin = cmd.InOrStdin()
	return cluster, in.takeSteps(cmd, cluster)
}

func (in *input) takeSteps(cmd *cobra.Command, cluster *loaded.Cluster) error {
	for _, step := range in.steps {
		if err := cluster.Then(cmd.Context(), step); err != nil {
			return err
		}
	}
	return nil
}

// stepWords gives the words of the steps, among which "-" means that one reads standard input.
func (in *input) stepWords() []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(in.steps, " "), "=", " "))
}

// bufferStdin reads all of standard input, if a path names it. Each call of rewind lets the command read it again.
func bufferStdin(cmd *cobra.Command, paths []string) (rewind func(), err error) {
	if !slices.Contains(paths, "-") {
		return func() {}, nil
	}
	stdin, err := io.ReadAll(cmd.InOrStdin())
	if err != nil {
		return nil, fmt.Errorf("cannot read standard input: %w", err)
	}
	return func() { cmd.SetIn(bytes.NewReader(stdin)) }, nil
}

// args gives the arguments that make another command see the same cluster.
func (in *input) args() []string {
	args := in.live.args()
	repeated := func(flag string, values []string) {
		for _, value := range values {
			args = append(args, flag, value)
		}
	}
	optional := func(flag, value string) {
		if value != "" {
			args = append(args, flag, value)
		}
	}
	repeated("-f", in.paths)
	optional("--env", in.env)
	repeated("--exclude", in.exclude)
	optional("-n", in.namespace)
	repeated("--values", in.values)
	repeated("--set", in.set)
	repeated("--set-string", in.setString)
	optional("--release", in.release)
	repeated("--api-versions", in.apiVersions)
	repeated("--catalog", in.catalogs)
	repeated("--discount", in.discounts)
	optional("--kube-version", in.kubeVersion)
	optional("--openshift-version", in.openShiftVersion)
	optional("--terraform-cluster", in.terraformCluster)
	if in.noAutoscale {
		args = append(args, "--no-autoscale")
	}
	if in.shuffle {
		args = append(args, "--shuffle")
	}
	if in.seed != 0 {
		args = append(args, "--seed", strconv.FormatUint(in.seed, 10))
	}
	repeated("--then", in.steps)
	return args
}
