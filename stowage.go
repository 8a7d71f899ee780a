// Package stowage rehearses a Kubernetes cluster in memory, and tells what
// lands where and why.
//
// [Load] reads a cluster and lets it settle, [Cluster.Then] changes it, and
// [Cluster.Plan] and [Cluster.Explain] ask about it. The answers are those of
// Kubernetes 1.34, and the same input always gives the same ones.
package stowage

import (
	"context"
	"errors"
	"fmt"
	"io"

	"stowage/internal/blueprint"
	"stowage/internal/cluster"
	"stowage/internal/finding"
	"stowage/internal/object"
	"stowage/internal/schedconfig"
	"stowage/internal/source"
)

// Input says what to read.
type Input struct {
	// Paths are files and folders. "-" is Stdin.
	Paths []string
	Stdin io.Reader
	// Namespace is for objects that name none. Empty means "default".
	Namespace string
	// Seed breaks ties between equally good nodes. With 0 the first in the input wins.
	Seed uint64
	// Shuffle lets Seed decide the order in which workloads and bare pods arrive, too.
	Shuffle bool
}

// Cluster is a settled cluster. It is not safe for concurrent use.
type Cluster struct {
	input Input
	state *cluster.Cluster
	// objects, options and steps are all that it takes to build state again.
	objects []object.Object
	options cluster.Options
	steps   []takenStep
	// notes are the findings of reading.
	notes []finding.Finding
	// schedulers are the configurations that the profiles come from.
	schedulers []object.SchedulerConfig
}

// Load reads the input, applies it and lets the cluster settle. Objects that
// Kubernetes would refuse are part of the answer; an error means that there is none.
func Load(ctx context.Context, in Input) (*Cluster, error) {
	set, notes, err := source.Read(ctx, in.Paths, source.Options{Namespace: in.Namespace, Stdin: in.Stdin})
	if err != nil {
		return nil, err
	}
	profiles, doubts, err := schedconfig.Profiles(set.SchedulerConfigs)
	if err != nil {
		return nil, err
	}
	c := &Cluster{input: in, notes: append(notes, doubts...), schedulers: set.SchedulerConfigs}
	c.options = cluster.Options{Profiles: profiles, Seed: in.Seed, Shuffle: in.Shuffle}
	if c.objects, err = objectsOf(set); err != nil {
		return nil, err
	}
	if c.state, err = cluster.New(ctx, c.objects, c.options); errors.Is(err, cluster.ErrNoNodes) {
		return nil, fmt.Errorf("%w\nAdd the output of `kubectl get nodes -o yaml`, or a file that describes the cluster:\n%s", err, sampleCluster)
	} else if err != nil {
		return nil, err
	}
	return c, nil
}

const sampleCluster = `
  apiVersion: stowage/v1
  kind: Cluster
  metadata: {name: mine}
  spec:
    zones: [a, b, c]
    pools:
    - {name: general, count: 3, capacity: {cpu: 4, memory: 16Gi}}`

// objectsOf gives a set's objects, after the nodes that its definitions make.
func objectsOf(set *object.Set) ([]object.Object, error) {
	var nodes []object.Object
	for _, definition := range set.Clusters {
		made, err := blueprint.Nodes(definition)
		if err != nil {
			return nil, err
		}
		if nodes = append(nodes, made...); len(nodes) > object.MaxNodes {
			return nil, definition.Origin.Errorf("the Clusters come to more than %d nodes, which is the limit", object.MaxNodes)
		}
	}
	if nodes == nil {
		return set.Objects, nil
	}
	return append(nodes, set.Objects...), nil
}

// replay builds the cluster again under other options.
func (c *Cluster) replay(ctx context.Context, options cluster.Options) (*cluster.Cluster, error) {
	state, err := cluster.New(ctx, c.objects, options)
	if err != nil {
		return nil, err
	}
	for _, s := range c.steps {
		if _, err := state.Do(ctx, s.step, s.files, c.input.Namespace); err != nil {
			return nil, fmt.Errorf("step %q: %w", s.change.Step, err)
		}
	}
	return state, nil
}
