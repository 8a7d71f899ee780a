package validate

// The system PriorityClasses, which exist in every cluster.
const (
	ClusterCritical         = "system-cluster-critical"
	ClusterCriticalPriority = 2_000_000_000
	NodeCritical            = "system-node-critical"
	NodeCriticalPriority    = ClusterCriticalPriority + 1000
)
