package cluster

import (
	"cmp"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/sim/kueue"
	"stowage/internal/sim/workload"
)

// This file holds pods back until Kueue admits them. Where Kueue suspends a job, its pods stand for what it will make.

// queues is what the cluster knows of Kueue.
type queues struct {
	// known means that the input has a ClusterQueue. Without one, a job that names a queue is a gap.
	known   bool
	objects []*entry
	// pods are all that ever had a ticket.
	pods []*Pod
	// admitted has the jobs that hold quota.
	admitted map[object.Ref]*struct{}
	// unseen is the quota that live queues have given to pods which the input does not show as theirs.
	unseen map[string]kueue.Amounts
}

// ticket is a template's place in a queue.
type ticket struct {
	queue, priorityClass string
	// job is what its pods are admitted with. It is zero if each is admitted alone.
	job    object.Ref
	podSet string
	// clusterQueue and flavors are set once they are admitted.
	clusterQueue string
	flavors      kueue.Flavors
}

// admissionGate holds a live pod that Kueue has not admitted.
const admissionGate = object.KueueGroup + "/admission"

func hasQueues(objects []object.Object) bool {
	return slices.ContainsFunc(objects, func(o object.Object) bool { return as[*object.ClusterQueue](o.Value) != nil })
}

// queueLabels gives the labels by which a workload speaks to Kueue.
func queueLabels(v object.Value) map[string]string {
	if cron, ok := v.(*batchv1.CronJob); ok {
		return cron.Spec.JobTemplate.Labels
	}
	return v.GetLabels()
}

// queueOf gives the LocalQueue of a workload or a pod, which is the namespace's "default" if it is new and names none.
func (c *Cluster) queueOf(v object.Value) string {
	const fallback = "default"
	if name := queueLabels(v)[object.QueueLabel]; name != "" || v.GetUID() != "" || !c.queues.known {
		return name
	}
	_, hasFallback := c.Object(object.Ref{Kind: "LocalQueue", Namespace: v.GetNamespace(), Name: fallback})
	if !hasFallback || v.GetNamespace() == "kube-system" {
		return ""
	}
	return fallback
}

// ticketFor gives nil for a pod that Kueue does not manage. ctl makes the pod, or is nil.
func (c *Cluster) ticketFor(pod *corev1.Pod, ctl *controller) *ticket {
	if !c.queues.known || ctl != nil && ctl.ref.Kind == "DaemonSet" {
		return nil
	}
	t := &ticket{queue: c.queueOf(pod), priorityClass: pod.Labels[object.QueuePriorityLabel], podSet: "main"}
	if group := pod.Labels[object.QueueGroupLabel]; group != "" {
		t.job = object.Ref{Kind: "pod group", Namespace: pod.Namespace, Name: group}
	}
	if ctl != nil && ctl.entry != nil {
		v := ctl.entry.Value
		t.queue = cmp.Or(pod.Labels[object.QueueLabel], c.queueOf(v))
		t.priorityClass = cmp.Or(t.priorityClass, queueLabels(v)[object.QueuePriorityLabel])
		switch {
		case t.job != object.Ref{}:
		case ctl.annotation(object.PodSetAnnotation) != "":
			t.job, t.podSet = *c.outermost(ctl), ctl.annotation(object.PodSetAnnotation)
		case ctl.ref.Kind == "Job" || ctl.ref.Kind == "CronJob" || ctl.ref.Kind == "StatefulSet":
			t.job = ctl.ref
		}
		if group, ok := workload.LeaderWorkerGroupOf(pod.Namespace, pod.Labels); ok {
			t.job = group
		}
	}
	if t.queue == "" {
		return nil
	}
	return t
}

func (p *Pod) job() object.Ref { return cmp.Or(p.Template.ticket.job, p.Ref()) }

// waitsInQueue reports whether Kueue holds the pod back.
func (s Status) waitsInQueue() bool { return s == Queued || s == Inadmissible }

// wantedReplicas is what a workload asks for. Kueue ends the suspension of a job that it manages.
func (c *Cluster) wantedReplicas(ctl *controller) int32 {
	if ctl.workload.Suspended > 0 && c.queues.known && c.queueOf(ctl.entry.Value) != "" {
		return ctl.workload.Suspended
	}
	return ctl.workload.Replicas
}

func (c *Cluster) setQueueObject(e *entry, old, now object.Value) {
	if old == nil {
		push(c, &c.queues.objects, e)
	}
	if as[*object.ClusterQueue](e.Value) != nil {
		set(c, &c.queues.known, true)
	}
	c.changePolicies(now)
	c.work.queuesChanged = true
}

// buildQueues gives the queues with nothing used.
func (c *Cluster) buildQueues() *kueue.Queues {
	var objects []object.Value
	for _, e := range c.queues.objects {
		if !e.deleted {
			objects = append(objects, e.Value)
		}
	}
	return kueue.New(objects)
}

func podSetOf(t *Template, count int) kueue.PodSet {
	requests, _ := t.Totals()
	return kueue.PodSet{Name: t.ticket.podSet, Count: int64(count), Requests: requests, Class: t.Class}
}

// loadAdmissions works out which quota the live pods hold, and takes the rest from the queues' status.
func (c *Cluster) loadAdmissions() {
	all := c.buildQueues()
	c.queues.unseen = map[string]kueue.Amounts{}
	for _, e := range c.queues.objects {
		if q := as[*object.ClusterQueue](e.Value); q != nil {
			c.queues.unseen[q.Name] = kueue.Reserved(q)
		}
	}
	for _, p := range c.queues.pods {
		t := p.Template.ticket
		q := all.ClusterQueueOf(p.Namespace(), t.queue)
		if q == nil || !p.Status.active() || p.Status.waitsInQueue() {
			continue
		}
		t.clusterQueue, t.flavors = q.Name, all.FlavorsOf(q.Name, podSetOf(p.Template, 1))
		c.queues.admitted[p.job()] = &struct{}{}
		for fr, amount := range t.flavors.Amounts(podSetOf(p.Template, 1)) {
			c.queues.unseen[q.Name][fr] = max(0, c.queues.unseen[q.Name][fr]-amount)
		}
	}
}

// waitingJob is a job, and its waiting pods by pod set.
type waitingJob struct {
	kueue.Job
	pods [][]*Pod
}

// runQueues admits the jobs for which there is quota, and says of the others why not.
func (c *Cluster) runQueues() {
	c.drainQueues()
	c.work.queuesChanged = false
	var waiting []*Pod
	holding := map[*Template]int{}
	alive := map[object.Ref]bool{}
	for _, p := range c.queues.pods {
		switch {
		case p.Status.waitsInQueue():
			waiting = append(waiting, p)
		case p.Status.active() && !p.Template.terminating:
			holding[p.Template]++
		default:
			continue
		}
		alive[p.job()] = true
	}
	for job := range c.queues.admitted {
		if !alive[job] {
			put(c, c.queues.admitted, job, nil)
		}
	}
	if len(waiting) == 0 {
		return
	}
	all := c.buildQueues()
	for name, amounts := range c.queues.unseen {
		all.Use(name, amounts)
	}
	for t, count := range holding {
		all.Use(t.ticket.clusterQueue, t.ticket.flavors.Amounts(podSetOf(t, count)))
	}
	jobs := c.jobsOf(waiting)
	asked := make([]*kueue.Job, len(jobs))
	for i, job := range jobs {
		asked[i] = &job.Job
	}
	all.Admit(asked)
	for _, job := range jobs {
		if job.Admission != nil {
			c.start(job)
		}
	}
	waitsForItself := map[*controller]bool{}
	for _, job := range jobs {
		if job.Admission != nil {
			continue
		}
		if p := job.pods[0][0]; job.Why.Kind == cause.NoFlavor && !job.Why.Never && p.servesAlone() {
			if _, known := waitsForItself[p.controller]; !known {
				waitsForItself[p.controller] = !c.admitsBesideSiblings(job)
			}
			job.Why.Never = waitsForItself[p.controller]
		}
		c.holdBack(job)
	}
}

// servesAlone reports whether the pod is a replica that never finishes, and is admitted by itself.
func (p *Pod) servesAlone() bool {
	return p.controller != nil && p.Template.ticket.job == object.Ref{} && p.controller.ref.Kind == "Deployment"
}

// admitsBesideSiblings reports whether all the replicas of a waiting pod's workload would be admitted if no other held quota.
func (c *Cluster) admitsBesideSiblings(job *waitingJob) bool {
	var replicas []*kueue.Job
	for range job.pods[0][0].controller.replicas {
		replica := job.Job
		replica.Why, replicas = nil, append(replicas, &replica)
	}
	c.buildQueues().Admit(replicas)
	return !slices.ContainsFunc(replicas, func(j *kueue.Job) bool { return j.Admission == nil })
}

// drainQueues ends the pods that have quota from a queue whose stopPolicy is HoldAndDrain. Their controllers queue new ones.
func (c *Cluster) drainQueues() {
	draining := map[object.Ref]bool{}
	for _, e := range c.queues.objects {
		if !e.deleted && kueue.Drains(e.Value) {
			draining[e.ref] = true
		}
	}
	if len(draining) == 0 {
		return
	}
	for _, p := range c.queues.pods {
		t := p.Template.ticket
		local := object.Ref{Kind: "LocalQueue", Namespace: p.Namespace(), Name: t.queue}
		if p.Status.active() && !p.Status.waitsInQueue() &&
			(draining[local] || draining[object.Ref{Kind: "ClusterQueue", Name: t.clusterQueue}]) {
			c.evict(p, "its queue is drained")
		}
	}
	c.runControllers()
}

// jobsOf groups waiting pods, in their order of arrival.
func (c *Cluster) jobsOf(waiting []*Pod) []*waitingJob {
	slices.SortStableFunc(waiting, func(a, b *Pod) int { return cmp.Compare(a.rank, b.rank) })
	var jobs []*waitingJob
	byRef := map[object.Ref]*waitingJob{}
	for _, p := range waiting {
		t, job := p.Template, byRef[p.job()]
		if job == nil {
			job = &waitingJob{Job: kueue.Job{
				Ref: p.job(), Queue: t.ticket.queue, PriorityClass: t.ticket.priorityClass, Priority: t.Class.Priority,
				NamespaceLabels: c.namespaceLabels(p.Namespace()), Resumed: c.queues.admitted[p.job()] != nil,
			}}
			byRef[job.Ref], jobs = job, append(jobs, job)
		}
		at := slices.IndexFunc(job.PodSets, func(s kueue.PodSet) bool { return s.Name == t.ticket.podSet && s.Class.AsksAlike(t.Class) })
		if at < 0 {
			at = len(job.pods)
			job.PodSets, job.pods = append(job.PodSets, podSetOf(t, 0)), append(job.pods, nil)
		}
		job.pods[at] = append(job.pods[at], p)
		// An ordered StatefulSet has made only its first pod.
		job.PodSets[at].Count += 1 + int64(p.HeldBack())
		// What is left of a job that was admitted in part may follow pod by pod.
		if least, _ := strconv.ParseInt(p.controller.annotation(object.MinParallelism), 10, 32); least > 0 && job.Resumed {
			job.PodSets[at].MinCount = 1
		} else {
			job.PodSets[at].MinCount = max(0, least)
		}
	}
	return jobs
}

func (c *Cluster) namespaceLabels(name string) map[string]string {
	labels := map[string]string{corev1.LabelMetadataName: name}
	if o, found := c.Object(object.Ref{Kind: "Namespace", Name: name}); found {
		return mergedLabels(o.Value.GetLabels(), labels)
	}
	return labels
}

// start gives an admitted job's pods their flavors' labels and tolerations, and lets them be created.
func (c *Cluster) start(job *waitingJob) {
	put(c, c.queues.admitted, job.Ref, &struct{}{})
	for i, pods := range job.pods {
		flavors := job.Admission.Flavors[i]
		nodeLabels, tolerations := flavors.Placement()
		var from, to *Template
		admitted := min(len(pods), int(job.Admission.Counts[i]))
		c.work.queuesChanged = c.work.queuesChanged || admitted < len(pods)
		for _, p := range pods[:admitted] {
			if p.Template != from {
				from, to = p.Template, new(*p.Template)
				to.Class, to.pdbs, to.failedAt, to.diagnosis = c.sched.Constrain(from.Class, nodeLabels, tolerations), nil, -1, cause.Message{}
				to.ticket = new(*from.ticket)
				to.ticket.clusterQueue, to.ticket.flavors = job.Admission.ClusterQueue, flavors
			}
			c.changeState(p, state{Template: to})
			c.submit(p)
			if p.Status == Rejected && p.controller != nil && !endsWith(c.rejected, p.controller) {
				push(c, &c.rejected, p.controller)
			}
		}
	}
}

func (c *Cluster) holdBack(job *waitingJob) {
	status := Queued
	if job.Why.Never {
		status = Inadmissible
	}
	for _, p := range slices.Concat(job.pods...) {
		if p.unadmitted == nil || p.Status != status || p.unadmitted.String() != job.Why.String() {
			c.transition(p, state{Template: p.Template, Status: status, unadmitted: job.Why})
		}
	}
}

// ClusterQueueOf gives the queue that has admitted a pod, or "".
func (p *Pod) ClusterQueueOf() string {
	if p.Template.ticket == nil {
		return ""
	}
	return p.Template.ticket.clusterQueue
}
