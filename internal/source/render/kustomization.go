package render

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"stowage/internal/object"
)

// kustomizationFiles are the names that make a folder a kustomization.
var kustomizationFiles = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// KustomizationFile gives the file that makes a folder a kustomization, or "".
func KustomizationFile(folder string) string {
	for _, name := range kustomizationFiles {
		file := filepath.Join(folder, name)
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		// Flux has a custom resource of this kind, often saved under this name.
		text, _ := os.ReadFile(file) // rendering reports the fault
		if roots, _ := parseYAML(text); len(roots) == 0 || !strings.HasPrefix(field(roots[0], "apiVersion").Value, "kustomize.toolkit.fluxcd.io/") {
			return file
		}
	}
	return ""
}

// Kustomization is a kustomization and all that it builds on.
type Kustomization struct {
	// Folder and File are its place, as the user would write it.
	Folder, File string
	// Component is set if it only adds to the kustomizations that list it.
	Component bool
	// Bases has the real paths of the kustomizations below it, at any depth.
	Bases map[string]bool
	// resources gives the written path of each file of objects by its real path.
	resources map[string]string
	// fault is the first reason why it cannot be built. It may not be asked to.
	fault error
}

// ReadKustomization follows the references of the kustomization in a folder.
func ReadKustomization(folder string) *Kustomization {
	k := &Kustomization{Folder: folder, File: KustomizationFile(folder), Bases: map[string]bool{}, resources: map[string]string{}}
	k.Component = field(k.follow(k.File), "kind").Value == "Component"
	// A cycle must not make it pass for a base of something else.
	delete(k.Bases, RealPath(folder))
	return k
}

func (k *Kustomization) fail(err error) {
	if k.fault == nil {
		k.fault = err
	}
}

// follow notes what one kustomization file refers to, and returns its content.
func (k *Kustomization) follow(file string) *yaml.Node {
	text, err := os.ReadFile(file)
	if err != nil {
		k.fail(fmt.Errorf("%s: %w", file, withoutCall(err)))
	}
	roots, fault := parseYAML(text)
	if fault != nil {
		k.fail(fault.in(file))
	}
	if len(roots) == 0 {
		return new(yaml.Node)
	}
	root := roots[0]
	k.fail(checkLocal(text, file))
	for _, key := range []string{"helmCharts", "helmChartInflationGenerator"} {
		if charts := field(root, key); len(charts.Content) > 0 {
			k.fail(object.Origin{File: file, Line: charts.Line}.Errorf(
				"%s needs the helm program, which stowage does not run; pipe in the output of kustomize build --enable-helm %s, or name the chart itself", key, k.Folder))
		}
	}
	for _, key := range []string{"resources", "bases", "components"} {
		for _, entry := range field(root, key).Content {
			if entry.Kind == yaml.ScalarNode && entry.Value != "" && !remote.MatchString(entry.Value) {
				k.followEntry(entry.Value, object.Origin{File: file, Line: entry.Line})
			}
		}
	}
	// A folder of plugins' configurations is no application either.
	for _, key := range pluginKeys {
		for _, entry := range field(root, key).Content {
			if entry.Value != "" && KustomizationFile(filepath.Join(filepath.Dir(file), entry.Value)) != "" {
				k.followEntry(entry.Value, object.Origin{File: file, Line: entry.Line})
			}
		}
	}
	return root
}

func (k *Kustomization) followEntry(entry string, at object.Origin) {
	folder := filepath.Dir(at.File)
	// ".." leaves the real folder, not the link by which it was reached.
	written, target := filepath.Join(folder, entry), RealPath(filepath.Join(RealPath(folder), entry))
	if filepath.IsAbs(entry) {
		target = RealPath(entry)
	}
	if RealPath(written) != target {
		written = target
	}
	info, err := os.Stat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		k.fail(at.Errorf("%s does not exist; correct the path, or remove the entry", written))
	case err != nil:
		k.fail(at.Errorf("%s: %w", written, withoutCall(err)))
	case !info.IsDir():
		k.resources[target] = written
	case KustomizationFile(written) == "":
		k.fail(at.Errorf("%s has no kustomization.yaml; add one, or list its files", written))
	case !k.Bases[target]:
		k.Bases[target] = true
		k.follow(KustomizationFile(written))
	}
}

var (
	// remote matches what kustomize would download or hand to git.
	remote = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|github\.com[/:]|[a-z][a-z0-9-]*@.*[/:])`)
	// pluginKeys list configurations of plugins, by path or written out.
	pluginKeys = []string{"generators", "transformers", "validators"}
	// pathKeys are the fields of kustomizations and built-in plugins that name something to load.
	pathKeys = []string{
		"bases", "components", "configurations", "crds", "env", "envs", "files", "generators", "patches",
		"patchesstrategicmerge", "path", "paths", "resources", "targetfilepath", "transformers", "validators",
	}
)

// checkLocal refuses a kustomization or a plugin's configuration that refers to anything remote.
func checkLocal(text []byte, file string) error {
	var check func(n *yaml.Node, key string, line int) error
	check = func(n *yaml.Node, key string, line int) error {
		if line == 0 && n.Kind == yaml.ScalarNode {
			line = n.Line
		}
		children := n.Content
		if n.Alias != nil && n.Alias.Kind == yaml.ScalarNode {
			children = []*yaml.Node{n.Alias}
		} else if n.Kind == yaml.ScalarNode && slices.Contains(pathKeys, key) {
			// A generator's file may be written KEY=PATH.
			if _, path, _ := strings.Cut(n.Value, "="); remote.MatchString(n.Value) || key == "files" && remote.MatchString(path) {
				return object.Origin{File: file, Line: line}.Errorf(
					"%s is remote, and stowage fetches nothing; copy it in with kustomize localize, or pipe in the output of kustomize build", n.Value)
			}
			// A plugin's configuration may be written in place of its path.
			if slices.Contains(pluginKeys, key) {
				children, _ = parseYAML([]byte(n.Value))
				key = ""
			}
		}
		for i, child := range children {
			if n.Kind == yaml.MappingNode && i%2 == 0 {
				key = strings.ToLower(child.Value)
			} else if err := check(child, key, line); err != nil {
				return err
			}
		}
		return nil
	}
	roots, _ := parseYAML(text) // whoever loads the file reports that
	return check(&yaml.Node{Content: roots}, "", 0)
}
