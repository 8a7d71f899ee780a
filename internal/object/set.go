package object

import (
	"strings"

	schedulerv1 "k8s.io/kube-scheduler/config/v1"
)

// Set is everything read from the input, in input order.
type Set struct {
	Objects          []Object
	Clusters         []Cluster
	SchedulerConfigs []SchedulerConfig
	Customs          []Custom
	RuleFiles        []RuleFile
	// Listed means that an API server was asked for every kind, now or for a
	// snapshot. What is absent then does not exist, unless a finding says so.
	Listed bool
}

// SchedulerConfig is a KubeSchedulerConfiguration, as written. The args of
// kube-scheduler's own plugins are decoded into their Object.
type SchedulerConfig struct {
	Config *schedulerv1.KubeSchedulerConfiguration
	Origin Origin
	// Fields has the place of each field, by a path such as "profiles[0].plugins".
	Fields map[string]Origin
}

// At gives the place of a field, or of the nearest one around it that is written.
func (c SchedulerConfig) At(path string) Origin {
	for ; path != ""; path = path[:max(0, strings.LastIndexAny(path, ".["))] {
		if at, ok := c.Fields[path]; ok {
			return at
		}
	}
	return c.Origin
}
