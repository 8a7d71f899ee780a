package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"stowage/internal/analysis/loaded"
	"stowage/internal/input/git"
)

const upgradeExample = "  stowage diff --to-version 1.36 --live manifests/"

// loadUpgrade gives the input under its own release and under another, each after the steps of --then.
func loadUpgrade(cmd *cobra.Command, in *input, toVersion string) (*loaded.Upgrade, error) {
	if err := in.require(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(in.paths, func(path string) bool { return strings.HasPrefix(path, git.Prefix) }) {
		return nil, errors.New("--to-version compares one input under two releases, and takes no git: side; name the files themselves")
	}
	u, err := withInputMeter(cmd, func(m *meter) (*loaded.Upgrade, error) {
		return loaded.LoadUpgrade(cmd.Context(), in.options(cmd, m), toVersion)
	})
	if err != nil {
		return nil, err
	}
	for _, step := range in.steps {
		rewind, err := bufferStdin(cmd, strings.Fields(strings.ReplaceAll(step, "=", " ")))
		if err != nil {
			return nil, err
		}
		for _, side := range []*loaded.Cluster{u.Before, u.After} {
			rewind()
			side.Input.Stdin = cmd.InOrStdin()
			if err := side.Then(cmd.Context(), step); err != nil {
				return nil, fmt.Errorf("under Kubernetes %s: %w", side.Options.Release, err)
			}
		}
	}
	return u, nil
}
