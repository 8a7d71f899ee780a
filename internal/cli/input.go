package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"stowage"
)

const stepHelp = `A --then step is a kubectl command without the word kubectl: apply -f, delete,
label, taint, cordon, uncordon or scale. The cluster settles after each step.`

// input holds the flags that say which cluster to rehearse.
type input struct {
	paths     []string
	namespace string
	seed      uint64
	shuffle   bool
	steps     []string
}

func (in *input) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	// Arrays, not slices: paths and steps may hold commas.
	flags.StringArrayVarP(&in.paths, "filename", "f", nil, "read `PATH`: a file, a folder, or - for stdin (repeatable)")
	flags.StringVarP(&in.namespace, "namespace", "n", "", "put objects that name no namespace in `NAME`")
	flags.StringArrayVar(&in.steps, "then", nil, "change the settled cluster by `STEP` (repeatable)")
	flags.Uint64Var(&in.seed, "seed", 0, "break ties between equally good nodes with seed `N`")
	flags.BoolVar(&in.shuffle, "shuffle", false, "let the seed decide the order in which workloads arrive")
}

// load reads the input and takes the steps.
func (in *input) load(cmd *cobra.Command) (*stowage.Cluster, error) {
	cluster, err := stowage.Load(cmd.Context(), stowage.Input{
		Paths:     in.paths,
		Namespace: in.namespace,
		Stdin:     cmd.InOrStdin(),
		Seed:      in.seed,
		Shuffle:   in.shuffle,
	})
	if err != nil {
		return nil, err
	}
	for _, step := range in.steps {
		if err := cluster.Then(cmd.Context(), step); err != nil {
			return nil, err
		}
	}
	return cluster, nil
}

// flags gives the arguments that make another command see the same cluster.
func (in *input) flags() []string {
	var args []string
	for _, path := range in.paths {
		args = append(args, "-f", path)
	}
	if in.namespace != "" {
		args = append(args, "-n", in.namespace)
	}
	if in.shuffle {
		args = append(args, "--shuffle")
	}
	if in.seed != 0 {
		args = append(args, "--seed", strconv.FormatUint(in.seed, 10))
	}
	for _, step := range in.steps {
		args = append(args, "--then", step)
	}
	return args
}
