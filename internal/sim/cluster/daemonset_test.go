package cluster

import (
	"testing"

	"stowage/internal/kube/object"
)

func TestDeadNodeHoldsUpADaemonRollout(t *testing.T) {
	s := start(t, node("a", "east", 2), node("b", "east", 2), node("c", "west", 2), agent(asks("1")))
	s.then("fail node/c")
	s.apply(agent(asks("3")))
	s.has("agent", "a b")
	s.then("delete node c")
	s.has("agent", "Pending b")
}

func TestDaemonRolloutCanSpareADeadNode(t *testing.T) {
	s := start(t, node("a", "east", 2), node("b", "east", 2), node("c", "west", 2), agent(asks("1")))
	s.then("fail node/c")
	s.apply(agent(asks("3")).spec("updateStrategy: {rollingUpdate: {maxUnavailable: 2}}"))
	s.has("agent", "Pending b")
}

func TestWatchedDaemonsGetClaimsOfTheirOwn(t *testing.T) {
	scratch := "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {" + smallClaim + "}}}}]"
	c, err := New(t.Context(), read(t, []doc{node("n0", "east", 2), node("n1", "west", 2), agent(asks("100m", scratch))}), defaults())
	if err != nil {
		t.Fatal(err)
	}
	impact, err := c.Watch(func() error {
		c.Restart(object.Ref{Kind: "DaemonSet", Namespace: "default", Name: "agent"})
		return c.Settle(t.Context())
	})
	if err != nil || len(impact.Created) != 2 || !impact.Created[0].Ready() || !impact.Created[1].Ready() {
		t.Errorf("got %v\n%s", err, scenario{c, t}.describe())
	}
}
