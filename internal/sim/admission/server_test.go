package admission_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"

	"stowage/internal/sim/admission"
)

func podWith(resources ...string) string {
	var containers []string
	for i, r := range resources {
		containers = append(containers, fmt.Sprintf("{name: c%d, image: i, resources: %s}", i, r))
	}
	return "{kind: Pod, metadata: {name: p}, spec: {containers: [" + strings.Join(containers, ", ") + "]}}"
}

func usageOf(t testing.TB, memory string) *admission.Usage {
	return new(admission.ObjectUsage(decode(t, podWith("{requests: {memory: "+memory+"}}"))))
}

// usedMemory reads the ledger off the refusal of a pod that can never fit.
func usedMemory(t testing.TB, s *admission.Server) string {
	refusal := s.Charge(usageOf(t, "1Pi"))
	if refusal == nil {
		t.Fatal("no quota limits memory")
	}
	_, used, _ := strings.Cut(refusal.For("p"), "used: memory=")
	used, _, _ = strings.Cut(used, ",")
	return used
}

func TestWhereAQuotaStarts(t *testing.T) {
	const (
		live     = `{kind: ResourceQuota, metadata: {name: q, uid: u}, spec: {hard: {memory: 8Gi}}, status: {used: {memory: 5Gi}}}`
		noStatus = `{kind: ResourceQuota, metadata: {name: q, uid: u}, spec: {hard: {memory: 8Gi}}}`
		applied  = `{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {memory: 9Gi}}, status: {used: {memory: 7Gi}}}`
		podsOnly = `{kind: ResourceQuota, metadata: {name: q, uid: u}, spec: {hard: {pods: 9}}, status: {used: {pods: 1}}}`
	)
	elsewhere := decode(t, podWith("{requests: {memory: 1Gi}}"))
	elsewhere.SetNamespace("other")
	finished := decode(t, podWith("{requests: {memory: 1Gi}}")).(*corev1.Pod)
	finished.Status.Phase = corev1.PodSucceeded
	existing := []admission.Usage{
		*usageOf(t, "1Gi"), *usageOf(t, "1Gi"), admission.ObjectUsage(elsewhere), admission.PodUsage(finished),
	}

	for _, test := range []struct {
		name   string
		quotas []string
		want   string
	}{
		{"live status is given", []string{live}, "5Gi"},
		{"live without status counts", []string{noStatus}, "2Gi"},
		{"applied status is ignored", []string{applied}, "2Gi"},
		{"applied over live keeps its figure", []string{live, applied}, "5Gi"},
		{"a new resource counts", []string{podsOnly, applied}, "2Gi"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := admission.New(34)
			for _, quota := range test.quotas {
				s.PutQuota(decode(t, quota).(*corev1.ResourceQuota), slices.Values(existing))
			}
			if got := usedMemory(t, s); got != test.want {
				t.Errorf("used %s, want %s", got, test.want)
			}
		})
	}
}

func TestARefusedChargeTouchesNoQuota(t *testing.T) {
	s := admission.New(34)
	mustCreate(t, s, `{kind: ResourceQuota, metadata: {name: a}, spec: {hard: {memory: 8Gi}}}`)
	mustCreate(t, s, `{kind: ResourceQuota, metadata: {name: b}, spec: {hard: {pods: 1}}}`)
	if s.Charge(usageOf(t, "1Gi")) != nil || s.Charge(usageOf(t, "1Gi")) == nil {
		t.Fatal("want the first pod admitted and the second refused")
	}
	if got := usedMemory(t, s); got != "1Gi" {
		t.Errorf("used %s, want 1Gi", got)
	}
}

func TestUndoLeavesNoTrace(t *testing.T) {
	policies := []string{
		`{kind: ResourceQuota, metadata: {name: a}, spec: {hard: {memory: 4Gi}}}`,
		`{kind: ResourceQuota, metadata: {name: a, uid: u}, spec: {hard: {memory: 5Gi}}, status: {used: {memory: 1G}}}`,
		`{kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, max: {memory: 2Pi}}]}}`,
		`{kind: LimitRange, metadata: {name: b}, spec: {limits: [{type: Container, default: {memory: 3Pi}}]}}`,
		`{kind: PriorityClass, metadata: {name: a}, value: 1, globalDefault: true}`,
		`{kind: PriorityClass, metadata: {name: b}, value: 2, globalDefault: true}`,
	}
	usages := []*admission.Usage{usageOf(t, "1Gi"), usageOf(t, "1073741824"), usageOf(t, "0.5Gi"), usageOf(t, "1G")}
	probe, huge := decode(t, podWith("{}")).(*corev1.Pod), usageOf(t, "1Pi")
	observe := func(s *admission.Server) string {
		pod := *probe
		seen := fmt.Sprint(s.Pod(&pod), s.PriorityOf(&pod), pod.Spec.Containers[0].Resources.Limits.Memory())
		if refusal := s.Charge(huge); refusal != nil {
			return seen + refusal.For("p")
		}
		s.Release(huge)
		return seen
	}

	rapid.Check(t, func(r *rapid.T) {
		s := admission.New(34)
		var before []string
		var undos []func()
		for range rapid.IntRange(1, 20).Draw(r, "steps") {
			before = append(before, observe(s))
			policy, u := decode(t, rapid.SampledFrom(policies).Draw(r, "policy")), usages[rapid.IntRange(0, len(usages)-1).Draw(r, "usage")]
			undo := func() {}
			switch rapid.SampledFrom([]string{"put", "remove", "charge", "release"}).Draw(r, "step") {
			case "put":
				undo = s.Put(policy)
			case "remove":
				undo = s.Remove(policy)
			case "charge":
				if s.Charge(u) == nil {
					undo = func() { s.Release(u) }
				}
			case "release":
				s.Release(u)
				undo = func() { s.Count(u) }
			}
			undos = append(undos, undo)
		}
		for i, undo := range slices.Backward(undos) {
			undo()
			if got := observe(s); got != before[i] {
				r.Fatalf("after undoing step %d: %s\nbefore it: %s", i, got, before[i])
			}
		}
	})
}

func TestQuantitiesThatWouldWrapAreRefused(t *testing.T) {
	for _, test := range []struct {
		manifest string
		refused  bool
	}{
		{podWith(`{requests: {cpu: 9P, memory: 7Ei}}`), false},
		{podWith(`{requests: {cpu: 10P}}`), true},
		{podWith(`{limits: {memory: 8Ei}}`), true},
		{podWith(`{requests: {memory: 1}, limits: {memory: "1e999999999"}}`), true},
		{podWith(`{limits: {memory: 3Ei}}`, `{limits: {memory: 3Ei}}`), false},
		{podWith(`{requests: {memory: 5Ei}}`, `{requests: {memory: 5Ei}}`), true},
		{`{kind: Node, metadata: {name: a}, status: {capacity: {cpu: 10P}}}`, true},
		{`{kind: ResourceQuota, metadata: {name: a}, spec: {hard: {memory: "1e999999999"}}}`, true},
	} {
		_, err := create(admission.New(34), decode(t, test.manifest))
		if (err != nil) != test.refused || test.refused && !strings.Contains(text(err), "too large to count") {
			t.Errorf("%s: got %v, want refused = %t", test.manifest, err, test.refused)
		}
	}
}

func TestPriorityOfALivePod(t *testing.T) {
	s := admission.New(34)
	mustCreate(t, s, `{kind: PriorityClass, metadata: {name: patient}, value: 7, preemptionPolicy: Never, globalDefault: true}`)
	for spec, want := range map[string]string{
		`{}`:                           "0 PreemptLowerPriority",
		`{priorityClassName: gone}`:    "0 PreemptLowerPriority",
		`{priorityClassName: patient}`: "7 Never",
		`{priorityClassName: patient, priority: 3, preemptionPolicy: PreemptLowerPriority}`: "3 PreemptLowerPriority",
	} {
		pod := decode(t, "{kind: Pod, spec: "+spec+"}").(*corev1.Pod)
		if got := fmt.Sprint(s.PriorityOf(pod), " ", s.PreemptionPolicyOf(pod)); got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func TestDefaultStorageClassIsTheNewest(t *testing.T) {
	s := admission.New(34)
	for _, test := range []struct{ metadata, want string }{
		{`name: b, uid: u, creationTimestamp: "2025-01-01T00:00:00Z"`, "b"},
		{`name: c, uid: u, creationTimestamp: "2025-02-01T00:00:00Z"`, "c"},
		{`name: a, uid: u, creationTimestamp: "2024-01-01T00:00:00Z"`, "c"},
		{`name: applied`, "applied"},
	} {
		s.Put(decode(t,
			`{kind: StorageClass, metadata: {`+test.metadata+`, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`))
		claim := mustCreate(t, s,
			`{kind: PersistentVolumeClaim, metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
		if got := ptr.Deref(claim.(*corev1.PersistentVolumeClaim).Spec.StorageClassName, ""); got != test.want {
			t.Errorf("after {%s}: class %q, want %q", test.metadata, got, test.want)
		}
	}
}

func BenchmarkPod(b *testing.B) {
	for _, bench := range []struct{ name, policy string }{
		{"plain", `{kind: Namespace, metadata: {name: default}}`},
		{
			"quota", `{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 1T, requests.cpu: 1T, requests.memory: 1Ei, ` +
				`limits.memory: 1Ei}}}`,
		},
		{"limitrange", `{kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 1Mi}}]}}`},
	} {
		b.Run(bench.name, func(b *testing.B) {
			s := admission.New(34)
			mustCreate(b, s, bench.policy)
			input := decode(b, podWith(`{requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 512Mi}}`)).(*corev1.Pod)
			input.Labels = map[string]string{"app.kubernetes.io/name": "web", "tier": "front"}
			pod := new(corev1.Pod)
			b.ReportAllocs()
			for b.Loop() {
				*pod = *input
				if refusal := s.Pod(pod); refusal != nil {
					b.Fatal(refusal.For(pod.Name))
				}
				usage := admission.PodUsage(pod)
				if requests, _ := admission.Totals(pod); len(requests) != 2 || s.Charge(&usage) != nil {
					b.Fatal("the pod was not charged for CPU and memory")
				}
			}
		})
	}
}
