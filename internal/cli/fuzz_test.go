package cli_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"stowage/internal/cli"
)

// largeCount keeps the fuzzer off clusters that are legal but slow to build.
var largeCount = regexp.MustCompile(`(replicas|count|min|parallelism|Replicas)"?: *\d{4,7}\b`)

// FuzzPlan takes any input all the way to the screen.
func FuzzPlan(f *testing.F) {
	for _, example := range []string{"shop", "crowded"} {
		paths, _ := filepath.Glob("../../examples/" + example + "/*.yaml")
		var all []byte
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				f.Fatal(err)
			}
			all = append(append(all, text...), "\n---\n"...)
		}
		f.Add(all)
	}
	f.Add([]byte(strings.ReplaceAll(`
- {apiVersion: v1, kind: Node, metadata: {name: "n@", uid: a, labels: {topology.kubernetes.io/zone: "@"}},
   spec: {taints: [{key: "@", effect: NoSchedule}]}, status: {allocatable: {cpu: 1, pods: 9, "a/@": 1}}}
- {apiVersion: v1, kind: Pod, metadata: {name: "p@", namespace: "@", uid: b}, spec: {schedulerName: "@", containers: [{name: "@"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: q, uid: c, ownerReferences: [{kind: Job, name: "@", controller: true}]},
   spec: {nodeName: "@", volumes: [{persistentVolumeClaim: {claimName: "@"}}]}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: "${@}"}, "@": 1}
- {apiVersion: "a.b/@", kind: "@"}`, "@", `\e[2J\x9b\r`)))
	f.Fuzz(func(t *testing.T, text []byte) {
		if largeCount.Match(text) {
			t.Skip()
		}
		for _, format := range []string{"wide", "json"} {
			var screen strings.Builder
			cli.Main(t.Context(), []string{"plan", "-", "-o", format}, bytes.NewReader(text), &screen, &screen)
			if screen.Len() == 0 || strings.ContainsFunc(screen.String(), func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
				t.Fatalf("-o %s is unfit for a terminal: %q", format, screen.String())
			}
		}
	})
}
