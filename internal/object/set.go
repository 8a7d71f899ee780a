package object

import schedulerv1 "k8s.io/kube-scheduler/config/v1"

// Set is everything read from the input, in input order.
type Set struct {
	Objects          []Object
	Clusters         []Cluster
	SchedulerConfigs []SchedulerConfig
}

// SchedulerConfig is a KubeSchedulerConfiguration, as written.
type SchedulerConfig struct {
	Config *schedulerv1.KubeSchedulerConfiguration
	Origin Origin
}
