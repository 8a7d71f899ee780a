//go:build e2e

// Command bench times stowage on seeded clusters, checks its plans, and times
// the real kube-scheduler on the same ones. Run it through scripts/bench.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"stowage/internal/input/source"
	"stowage/internal/kube/object"
)

const podsPerNode = 30

// raced are the cases that kube-scheduler gets too; it takes minutes over each.
var raced = []string{"mixed/1000", "mixed/5000", "unique/1000", "preempt/1000", "devices/1000"}

func main() {
	window := flag.Duration("window", 3*time.Minute, "how long kube-scheduler gets for each case; 0 leaves it out")
	seed := flag.Uint64("seed", 1, "seed of the clusters")
	quick := flag.Bool("quick", false, "time one plan of all the arguments, which may be any input, in milliseconds")
	drill := flag.Bool("drill", false, "time the loss of every node against one plan, for one case")
	size := flag.Bool("size", false, "hold sizing to known optima, to two baselines and to its speed")
	usage := flag.Bool("usage", false, "hold rightsize to its memory, on 14 days of 5,000 containers from a fake Prometheus")
	serve := flag.Bool("serve", false, "weigh the browser page's first view and time a what-if, for one case")
	bind := flag.Bool("bind", false, "have stowage schedule and kube-scheduler bind the same pods on one API server")
	watch := flag.Bool("watch", false, "hold watch to its memory while a cluster churns for -window")
	repository := flag.Bool("repository", false, "time 100 releases beside helm template, a diff of them, and a growing kustomization")
	fixes := flag.Bool("fixes", false, "count how often the nodes that drills advise hold on unseen seeds")
	questions := flag.Bool("questions", false, "time drill, diff, size and rightsize beside the first release")
	read := flag.String("read", "", "internal: only read this file")
	output := flag.String("run-to", "", "internal: run the arguments with their output in this file")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: scripts/bench [flags] [SHAPE/NODES | FILE.json]...\n       scripts/bench -quick PATH...\n       "+
			"scripts/bench {-drill | -serve} [SHAPE/NODES | FILE.json]")
		fmt.Fprintln(os.Stderr, "       scripts/bench -size [optimum | speed | baselines [apps/NAME | alibaba | SHAPE/NODES | FILE.json]...]")
		fmt.Fprintln(os.Stderr, "       scripts/bench -size luck [FOLDER]...")
		fmt.Fprintln(os.Stderr, "       scripts/bench {-usage | -repository | -fixes}")
		fmt.Fprintln(os.Stderr, "       scripts/bench -bind [SHAPE/NODES]\n       scripts/bench -watch [NODES]")
		fmt.Fprintln(os.Stderr, "       scripts/bench -questions [{manifests | dump}/NODES]...")
		flag.PrintDefaults()
	}
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	switch {
	case *read != "":
		_, _, err = source.Read(ctx, []string{*read}, source.Options{})
	case *fixes:
		err = benchmarkFixes(ctx, *seed)
	case *output != "":
		err = runTo(ctx, *output, flag.Args())
	default:
		err = withBinary(ctx, func(dir, binary string) error {
			switch {
			case *quick:
				return benchmarkQuick(ctx, binary, flag.Args())
			case *drill:
				return benchmarkDrill(ctx, dir, binary, cmp.Or(flag.Arg(0), "mixed/5000"), *seed)
			case *serve:
				return benchmarkServe(ctx, dir, binary, cmp.Or(flag.Arg(0), "mixed/5000"), *seed)
			case *bind:
				return benchmarkBind(ctx, dir, binary, cmp.Or(flag.Arg(0), "mixed/1000"), *seed)
			case *watch:
				return benchmarkWatch(ctx, dir, binary, cmp.Or(flag.Arg(0), "1000"), *seed, *window)
			case *repository:
				return benchmarkRepository(ctx, dir, binary, *seed)
			case *questions:
				return benchmarkQuestions(ctx, dir, binary, flag.Args(), *seed)
			case *usage:
				return benchmarkUsage(ctx, dir, binary, *seed)
			case *size:
				return benchmarkSize(ctx, dir, binary, flag.Args(), *seed)
			}
			return benchmark(ctx, dir, binary, flag.Args(), *seed, *window)
		})
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func benchmark(ctx context.Context, dir, binary string, cases []string, seed uint64, window time.Duration) error {
	toRace := cases
	if len(cases) == 0 {
		toRace = raced
		for _, shape := range []string{"mixed", "unique", "preempt", "devices", "mixed-crowded", "unique-crowded"} {
			cases = append(cases, shape+"/500", shape+"/1000", shape+"/5000")
		}
	}

	fmt.Println("| Case | Pods | Pending | Time | Pods/s | Peak | Floor | Time / floor | Against kube-scheduler |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|---|")
	for _, name := range cases {
		input, err := inputFor(dir, name, seed)
		if err != nil {
			return err
		}
		caseWindow := window
		if !slices.Contains(toRace, name) {
			caseWindow = 0
		}
		if err := printRow(ctx, name, binary, input, caseWindow); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// withBinary builds stowage in a folder that lasts as long as run does.
func withBinary(ctx context.Context, run func(dir, binary string) error) error {
	dir, err := os.MkdirTemp("", "stowage-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "stowage")
	if text, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "./cmd/stowage").CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, text)
	}
	return run(dir, binary)
}

// inputFor gives the file of a case, which it writes unless the case is one.
func inputFor(dir, name string, seed uint64) (string, error) {
	if filepath.Ext(name) != "" {
		return name, nil
	}
	path := filepath.Join(dir, "cluster.json")
	return path, writeCase(path, name, seed)
}

func writeCase(path, name string, seed uint64) error {
	shape, size, _ := strings.Cut(name, "/")
	nodes, err := strconv.Atoi(size)
	if shapes[shape] == nil || err != nil || nodes < 1 {
		return fmt.Errorf("%q is not a case: write one like mixed/1000", name)
	}
	return writeList(path, generate(shapes[shape], nodes, nodes*podsPerNode, seed))
}

func writeList(path string, items []object.Value) error {
	list := struct {
		APIVersion string         `json:"apiVersion"`
		Kind       string         `json:"kind"`
		Items      []object.Value `json:"items"`
	}{"v1", "List", items}
	text, err := json.Marshal(list, jsonv1.DefaultOptionsV1(), json.OmitZeroStructFields(true))
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

func printRow(ctx context.Context, name, binary, input string, window time.Duration) error {
	set, _, err := source.Read(ctx, []string{input}, source.Options{})
	if err != nil {
		return err
	}
	var flags []string
	if window > 0 {
		// Both score as the same release does.
		flags = []string{"--kube-version", cmp.Or(os.Getenv("KUBE_VERSION"), "1.34")}
	}
	m, err := measure(ctx, binary, input, set.Objects, flags...)
	if err != nil {
		return err
	}
	against := ""
	if window > 0 {
		if against, err = compare(ctx, set.Objects, m, window); err != nil {
			return err
		}
	}
	_, err = fmt.Printf("| %s | %d | %d | %.2f s | %.0f | %d MiB | %.2f s | %.1f | %s |\n", name, m.summary.Pods, m.summary.Pending,
		m.elapsed.Seconds(), float64(m.summary.Pods)/m.elapsed.Seconds(), m.peakMiB,
		m.floor.Seconds(), m.elapsed.Seconds()/m.floor.Seconds(), against)
	return err
}

func compare(ctx context.Context, objects []object.Object, m measurement, window time.Duration) (string, error) {
	preempting := m.summary.Preempted > 0
	r, err := race(ctx, objects, window, preempting)
	if err != nil {
		return "", err
	}
	theirs := r.spent.Seconds() / float64(r.decided)
	if !preempting {
		return fmt.Sprintf("**%.0f times** its %.0f pods/s (first %d pods)",
			theirs*float64(m.summary.Pods)/m.elapsed.Seconds(), 1/theirs, r.decided), nil
	}
	alone, err := timePreemptions(ctx, objects)
	if err != nil {
		return "", err
	}
	urgent := float64(m.summary.Nodes / 2)
	return fmt.Sprintf("**%.0f times**: %.0f µs a preemption against its %.1f ms (%.0f times with reading and writing)",
		theirs*urgent/alone.Seconds(), alone.Seconds()/urgent*1e6, theirs*1e3, theirs*urgent/m.elapsed.Seconds()), nil
}
