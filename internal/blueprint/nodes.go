// Package blueprint turns the definition of a cluster into the Nodes it gives.
package blueprint

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stowage/internal/object"
)

// defaultMaxPods is the kubelet's default.
const defaultMaxPods = 110

// Nodes returns the nodes of a Cluster, pool by pool. The nodes of a pool
// share their resource lists and taints. An error names the file and line.
func Nodes(c object.Cluster) ([]object.Object, error) {
	if err := checkCluster(&c); err != nil {
		return nil, err
	}
	var nodes []object.Object
	for i := range c.Spec.Pools {
		pool := &c.Spec.Pools[i]
		model, zones := genericNode(pool), poolZones(&c, pool)
		for n := range startCount(pool) {
			node := model
			node.Name = nodeName(pool, n)
			node.Labels = maps.Clone(model.Labels)
			node.Labels[corev1.LabelHostname] = node.Name
			if len(zones) > 0 {
				node.Labels[corev1.LabelTopologyZone] = zones[n%len(zones)]
			}
			nodes = append(nodes, object.Object{Value: &node, Origin: pool.Origin})
		}
	}
	return nodes, nil
}

// genericNode is what a pool's nodes have in common on the generic platform,
// which reserves nothing.
func genericNode(pool *object.Pool) corev1.Node {
	labels := map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", PoolLabel: pool.Name}
	maps.Copy(labels, pool.Labels)

	capacity := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(defaultMaxPods, resource.DecimalSI)}
	maps.Copy(capacity, pool.Capacity)

	return corev1.Node{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec:       corev1.NodeSpec{Taints: slices.Clip(pool.Taints)},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: capacity,
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

func nodeName(pool *object.Pool, index int) string { return pool.Name + "-" + strconv.Itoa(index+1) }

// startCount needs a pool that has a count or a min.
func startCount(pool *object.Pool) int {
	if pool.Count != nil {
		return int(*pool.Count)
	}
	return int(*pool.Min)
}

func poolZones(c *object.Cluster, pool *object.Pool) []string {
	if len(pool.Zones) > 0 {
		return pool.Zones
	}
	if zone, ok := pool.Labels[corev1.LabelTopologyZone]; ok {
		return []string{zone}
	}
	return c.Spec.Zones
}
