package stowage_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"stowage"
	"stowage/internal/result"
)

// Large clusters are sized, fixed and compared in other ways than small ones.

// twoPools are of 32 cores a node.
func twoPools(x, y int) manifest {
	pool := "{name: %s, count: %d, labels: {kind: %[1]s}, capacity: {cpu: 32, memory: 64Gi, pods: 110}, hourlyPrice: 1}"
	return clusterOf(fmt.Sprintf(pool, "left", x), fmt.Sprintf(pool, "right", y))
}

// manyDeployments have 100 pods of one core each. Two in three are for the pool left.
func manyDeployments(count int, spec string) (text manifest) {
	for i := range count {
		name, pool := fmt.Sprint("w", i), []string{"left", "left", "right"}[i%3]
		text += deploymentOf(name, 100, 1, "nodeSelector: {kind: "+pool+"}, "+strings.ReplaceAll(spec, "app: web", "app: "+name))
	}
	return text
}

func TestEachPoolOfALargeClusterIsSized(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	// The large pods need gaps, which no sum of requests tells.
	workloads := deploymentOf("large", 12, 6, "nodeSelector: {kind: right},") + manyDeployments(18, "")
	options := stowage.SizeOptions{Survive: []stowage.DrillKind{result.DrillNode}, Orders: 1}
	var answers []string
	for cores, today := range []manifest{twoPools(3, 90), twoPools(90, 3)} {
		runtime.GOMAXPROCS(cores + 1)
		s := sizeOf(t, today+workloads, options)
		answers = append(answers, layoutOf(s))
		left, right := s.Pools[0].Count, s.Pools[1].Count
		survives := func(left, right int) bool {
			c, err := loadInOrder(twoPools(left, right)+workloads, result.Order{}, nil)
			card := succeeded(succeeded(c, err)(t).Drill(t.Context(), stowage.DrillOptions{Scenarios: []string{"node"}, NoFixes: true}))(t)
			return c.Plan().Summary.Pending == 0 && card.Survived()
		}
		if !survives(left, right) || survives(left-1, right) || survives(left, right-1) {
			t.Errorf("%d and %d nodes are not just enough", left, right)
		}
	}
	if answers[0] != answers[1] {
		t.Errorf("the answer depends on today's counts or on the cores: %q", answers)
	}
}

func TestALargeZoneGetsOneFixForAllItsProblems(t *testing.T) {
	text := twoPools(150, 75) + manyDeployments(63, zoneSpread) + zonalSet(1, 1, "nodeSelector: {kind: left},")
	cure := drillOf(t, text, stowage.DrillOptions{Scenarios: []string{"zone"}}).Cures[0]
	for _, part := range []string{"`nodeTaintsPolicy: Honor`", "3 replicas of default/StatefulSet/web", "to pool left", "to right"} {
		if !strings.Contains(cure.Fix, part) {
			t.Errorf("the fix lacks %q: %s", part, cure.Fix)
		}
	}
	// Two zones must hold 6,300 cores, which takes 296 nodes in all at the least.
	if cure.Lost != 3 || cure.Mends != 3 || cure.Purchase.Nodes < 296-225 || cure.Purchase.Nodes > 100 {
		t.Errorf("%d of %d zones are mended, with %+v: %s", cure.Mends, cure.Lost, cure.Purchase, cure.Fix)
	}
}

func TestNodesForALargeClusterHoldAsWritten(t *testing.T) {
	for name, test := range map[string]struct {
		nodes     int
		workloads manifest
		// fewest and most bound the nodes to add.
		fewest, most int
	}{
		// Small pods spread over every new node, so it takes many to leave a gap.
		"gaps":   {170, deploymentOf("large", 120, 12, "") + deploymentOf("small", 3500, 1, ""), 10, 70},
		"halves": {150, deploymentOf("half", 300, 16, "") + deploymentOf("idle", 5000, 0, ""), 1, 2},
	} {
		options := stowage.DrillOptions{Scenarios: []string{"node", "drain"}}
		card := drillOf(t, twoPools(test.nodes, 0)+test.workloads, options)
		cure := card.Cures[0]
		unfixed := slices.ContainsFunc(card.Scenarios, func(s result.Scenario) bool { return !s.Survived && s.Fix == "" })
		if added := cure.Purchase.Nodes; cure.Lost < 200 || cure.Mends != cure.Lost || unfixed || added < test.fewest || added > test.most {
			t.Errorf("%s: the cure is %+v, with %+v", name, cure, cure.Purchase)
		}
		if after := drillOf(t, twoPools(test.nodes+cure.Purchase.Nodes, 0)+test.workloads, options); !after.Survived() {
			t.Errorf("%s: %d more nodes are too few", name, cure.Purchase.Nodes)
		}
	}
}

func TestReplicasThatVolumesHoldInOneZoneAreMoved(t *testing.T) {
	prefersA := "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: " +
		"{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}}]}},"
	card := drillOf(t, poolOf(9, "")+zonalSet(3, 1, prefersA), stowage.DrillOptions{Scenarios: []string{"zone/a"}})
	const want = "Spread default/StatefulSet/web over zones, and rebuild on a new volume each replica that has to move."
	if got := card.Cures[0]; got.Fix != want || got.Mends != 1 {
		t.Errorf("the cure is %+v", got)
	}
}

func TestAChangeOfImagesAloneIsNotDrilledTwice(t *testing.T) {
	retag := func(text manifest) manifest { return strings.Replace(text, "image: i,", "image: j,", 1) }
	small, large := poolOf(3, "")+deploymentOf("web", 3, 3, ""), twoPools(120, 60)+manyDeployments(51, "")
	type sides struct {
		Plays                 int
		LostBefore, LostAfter int
		Told                  bool
	}
	for name, test := range map[string]struct {
		before, after manifest
		want          sides
	}{
		"small":                 {small, retag(small), sides{Plays: 1, LostBefore: 3, LostAfter: 3}},
		"small, with a request": {small, strings.Replace(retag(small), "cpu: 3", "cpu: 1", 1), sides{Plays: 2, LostBefore: 3}},
		"small, with a bound":   {small, retag(strings.Replace(small, "count: 3,", "count: 3, min: 3, max: 6,", 1)), sides{Plays: 2, LostBefore: 3}},
		"large":                 {large, retag(large), sides{Told: true}},
	} {
		var got sides
		options := stowage.DiffOptions{Drills: []stowage.DrillKind{result.DrillNode}, Progress: func(stage string, done, total int) {
			if stage == "Rehearsed" && done == total {
				got.Plays++
			}
		}}
		d := succeeded(stowage.Compare(t.Context(), loadDocuments(t, test.before), loadDocuments(t, test.after), options))(t)
		got.LostBefore, got.LostAfter = d.Before.DrillsLost, d.After.DrillsLost
		got.Told = slices.ContainsFunc(d.Findings, func(f result.Finding) bool { return strings.HasPrefix(f.Message, "no drill was played") })
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
