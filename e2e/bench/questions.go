//go:build e2e

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	firstRelease = "66dbe10"
	realistic    = "../shared/bench/realistic.py"
	questionMiB  = 1536
)

// questions are asked in a folder with the files that writeRealistic makes. worked matches an answer for which the work was done.
var questions = []struct {
	name   string
	args   []string
	times  float64
	worked *regexp.Regexp
}{
	{"`drill`", []string{"drill", "-f", "before.json"}, 8, regexp.MustCompile(`(?s) node +[\d,]+ of .* zone +\d of 3.* fix: +[^N]`)},
	{"`diff`, one image tag", []string{"diff", "before.json", "image.json"}, 30, regexp.MustCompile(`Pods running +[\d,]+ +[\d,]+`)},
	{"`diff`, one request raised", []string{"diff", "before.json", "request.json"}, 10, regexp.MustCompile(`Scenarios lost +[\d,]+ +[\d,]+`)},
	{"`size`", []string{"size", "before.json"}, 8, regexp.MustCompile(`(?s)[\d,]+ nodes.* a month.*lose a node`)},
	{
		"`rightsize`", []string{"rightsize", "before.json", "--usage", "usage.csv"}, 10,
		regexp.MustCompile(`Change [\d,]+ of .* → [\d,]+ nodes`),
	},
}

func benchmarkQuestions(ctx context.Context, dir, binary string, cases []string, seed uint64) error {
	released, err := buildRelease(ctx, dir)
	if err != nil {
		return err
	}
	generator, err := filepath.Abs(realistic)
	if err == nil {
		err = os.Chdir(dir)
	}
	if err != nil {
		return err
	}
	if len(cases) == 0 {
		cases = []string{"manifests/1000", "dump/1000"}
	}
	fmt.Println("| Question | Case | " + firstRelease + " | Now | Times faster | Aim | Peak memory |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|")
	var missed []error
	for _, name := range cases {
		if err := writeRealistic(ctx, generator, name, seed); err != nil {
			return err
		}
		for _, q := range questions {
			then, err := runOnce(ctx, "then.txt", append([]string{released}, q.args...)...)
			if err != nil {
				return err
			}
			now, err := timeQuestion(ctx, q.worked, append([]string{binary}, q.args...))
			if err != nil {
				return fmt.Errorf("%s on %s: %w", q.name, name, err)
			}
			times := then.cpuSeconds / now.cpuSeconds
			fmt.Printf("| %s | `%s` | %.1f s | %.1f s | %.1f | %.0f | %d MiB |\n",
				q.name, name, then.cpuSeconds, now.cpuSeconds, times, q.times, now.peakMiB)
			if times < q.times || now.peakMiB >= questionMiB {
				missed = append(missed, fmt.Errorf("%s on %s: the target is %.0f times, in under %d MiB", q.name, name, q.times, questionMiB))
			}
		}
	}
	return errors.Join(missed...)
}

// timeQuestion times a command, and checks its answer and that one core gives the same.
func timeQuestion(ctx context.Context, worked *regexp.Regexp, command []string) (expense, error) {
	// A short run varies by a tenth, so it counts as the median of three.
	const shortSeconds = 15
	var all []expense
	for len(all) == 0 || len(all) < 3 && all[0].cpuSeconds < shortSeconds {
		spent, err := runOnce(ctx, "now.txt", command...)
		if err != nil {
			return spent, err
		}
		all = append(all, spent)
	}
	slices.SortFunc(all, func(a, b expense) int { return cmp.Compare(a.cpuSeconds, b.cpuSeconds) })
	spent := all[len(all)/2]
	if _, err := runOnce(ctx, "one.txt", append([]string{"env", "GOMAXPROCS=1"}, command...)...); err != nil {
		return spent, err
	}
	answer, err := os.ReadFile("now.txt")
	onOneCore, oneErr := os.ReadFile("one.txt")
	switch {
	case err != nil || oneErr != nil:
		return spent, errors.Join(err, oneErr)
	case !worked.Match(answer):
		return spent, fmt.Errorf("the answer lacks %s:\n%.2000s", worked, answer)
	case !bytes.Equal(answer, onOneCore):
		return spent, errors.New("one core gives another answer")
	}
	return spent, nil
}

func buildRelease(ctx context.Context, dir string) (binary string, err error) {
	archive, tree := filepath.Join(dir, "release.tar"), filepath.Join(dir, "release")
	binary = filepath.Join(dir, "stowage-"+firstRelease)
	for _, args := range [][]string{
		{"git", "archive", "--prefix", "release/", "-o", archive, firstRelease},
		{"tar", "-xf", archive, "-C", dir},
		{"go", "build", "-C", tree, "-o", binary, "./cmd/stowage"},
	} {
		if text, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", args[0], err, text)
		}
	}
	return binary, nil
}

// writeRealistic writes a cluster, its usage, and two changes to a Deployment.
func writeRealistic(ctx context.Context, generator, name string, seed uint64) error {
	form, nodes, _ := strings.Cut(name, "/")
	generate := func(form string) ([]byte, error) {
		cmd := exec.CommandContext(ctx, "python3", generator, "--form", form, "--nodes", nodes, "--seed", strconv.FormatUint(seed, 10))
		cmd.Stderr = os.Stderr
		return cmd.Output()
	}
	cluster, err := generate(form)
	use, useErr := generate("usage")
	if err := errors.Join(err, useErr); err != nil {
		return err
	}
	files := map[string][]byte{"before.json": cluster, "usage.csv": use}
	// Each puts a 1 in front of a number: a tag, and a CPU request that has no limit.
	for file, field := range map[string]string{
		"image.json":   `"image": "[^":]*:v?(\d)`,
		"request.json": `"requests": \{"cpu": "(\d{3})m"[^}]*\}, "limits": \{"memory"`,
	} {
		at := regexp.MustCompile(`"kind": "Deployment", "metadata".*?` + field).FindSubmatchIndex(cluster)
		if at == nil {
			return fmt.Errorf("%s has no Deployment to change", name)
		}
		files[file] = bytes.Join([][]byte{cluster[:at[2]], cluster[at[2]:]}, []byte("1"))
	}
	for file, text := range files {
		err = errors.Join(err, os.WriteFile(file, text, 0o600))
	}
	return err
}
