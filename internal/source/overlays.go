package source

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"stowage/internal/finding"
	"stowage/internal/object"
	"stowage/internal/source/render"
)

// overlay is a kustomization that no other one in the input uses, and what it gave.
type overlay struct {
	*render.Kustomization
	built render.Build
	err   error
}

// buildOverlays renders the kustomizations in paths before anything is read,
// since a base or a file may come before the overlay that uses it.
func buildOverlays(paths []string) []overlay {
	var found []*render.Kustomization
	visited := map[string]bool{}
	var search func(folder string)
	search = func(folder string) {
		key := render.RealPath(folder)
		if visited[key] || render.IsChart(folder) {
			return
		}
		visited[key] = true
		if render.KustomizationFile(folder) == "" {
			for _, inner := range subfolders(folder) {
				search(inner)
			}
		} else if k := render.ReadKustomization(folder); !k.Component {
			found = append(found, k)
		}
	}
	for _, path := range paths {
		if path = renderedFolder(path); path != "-" && isFolder(path) {
			search(path)
		}
	}
	var overlays []overlay
	for _, k := range found {
		key := render.RealPath(k.Folder)
		// Two that use each other are both built, so that kustomize reports the cycle.
		uses := func(other *render.Kustomization) bool {
			return other.Bases[key] && !k.Bases[render.RealPath(other.Folder)]
		}
		if !slices.ContainsFunc(found, uses) {
			built, err := k.Build()
			overlays = append(overlays, overlay{k, built, err})
		}
	}
	return overlays
}

// subfolders passes over faults, which reading the folder will report.
func subfolders(folder string) []string {
	var folders []string
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); !entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") && isFolder(path) {
			folders = append(folders, path)
		}
	}
	return folders
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// rivalWarnings finds overlays that look like environments of one application:
// they share a workload, or stand side by side in a folder named for overlays.
func rivalWarnings(overlays []overlay) []finding.Finding {
	var warnings []finding.Finding
	for left := slices.Clone(overlays); len(left) > 0; {
		first, workloads := left[0], map[object.Origin]bool{}
		for _, at := range first.built.Workloads {
			workloads[at] = true
		}
		rivals := map[string]bool{first.Folder: true}
		for _, other := range left[1:] {
			parent := filepath.Dir(render.RealPath(other.Folder))
			if filepath.Base(parent) == "overlays" && parent == filepath.Dir(render.RealPath(first.Folder)) ||
				slices.ContainsFunc(other.built.Workloads, func(at object.Origin) bool { return workloads[at] }) {
				rivals[other.Folder] = true
			}
		}
		left = slices.DeleteFunc(left, func(o overlay) bool { return rivals[o.Folder] })
		if len(rivals) > 1 {
			warnings = append(warnings, finding.Finding{
				Rule: finding.SeveralOverlays, Severity: finding.Warning, Origin: object.Origin{File: first.File},
				Message: "these overlays are all counted, as if they went to one cluster: " + listFiles(slices.Sorted(maps.Keys(rivals))),
				Fix:     fmt.Sprintf("to plan one, name only its folder, such as %s", printable(first.Folder)),
			})
		}
	}
	return warnings
}
