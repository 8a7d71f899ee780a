package render

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"stowage/internal/object"
)

// originKey is an annotation that carries an object's place through a build.
const originKey = "stowage.internal/origin"

// Build is what a kustomization gave.
type Build struct {
	Documents []Document
	// Read has the real path of every file that went into it.
	Read map[string]bool
	// Workloads has the places of the source objects that hold a pod template.
	Workloads []object.Origin
}

// Build renders the kustomization with built-in plugins only. Unlike kustomize
// by default, and like Flux, it may read files outside its folder.
func (k *Kustomization) Build() (built Build, err error) {
	defer survive(k.File, &err)
	if k.fault != nil {
		return built, k.fault
	}
	disk := &watchedDisk{FileSystem: filesys.MakeFsOnDisk(), resources: k.resources, read: map[string]bool{}}
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	// Absolute, so that a folder such as github.com/org/repo is not taken for a URL.
	resources, err := krusty.MakeKustomizer(options).Run(disk, RealPath(k.Folder))
	if disk.fault != nil || err != nil {
		return built, cmp.Or(disk.fault, k.describe(err))
	}
	built.Read = disk.read
	for _, r := range resources.Resources() {
		at := object.Origin{File: k.File}
		annotations := r.GetAnnotations()
		if i, err := strconv.Atoi(annotations[originKey]); err == nil && 0 <= i && i < len(disk.origins) {
			at = disk.origins[i]
			if spec := r.Field("spec"); spec != nil && spec.Value.Field("template") != nil {
				built.Workloads = append(built.Workloads, object.Origin{File: RealPath(at.File), Line: at.Line})
			}
		}
		delete(annotations, originKey)
		if err := r.SetAnnotations(annotations); err != nil {
			return built, at.Errorf("%w", err)
		}
		text, err := r.MarshalJSON()
		if err != nil {
			return built, at.Errorf("%w", err)
		}
		built.Documents = append(built.Documents, Document{text, at})
	}
	return built, nil
}

func (k *Kustomization) describe(err error) error {
	if err == nil {
		return nil
	}
	if strings.Contains(err.Error(), "external plugins disabled") {
		return fmt.Errorf("%s: it needs a plugin, which stowage does not run; pipe in the output of kustomize build --enable-alpha-plugins %s", k.File, k.Folder)
	}
	return fmt.Errorf("%s: kustomize cannot build it: %s", k.File, strings.ReplaceAll(err.Error(), RealPath(".")+string(filepath.Separator), ""))
}

// watchedDisk sees each file on its way to kustomize.
type watchedDisk struct {
	filesys.FileSystem
	resources map[string]string
	read      map[string]bool
	// origins are the places that the values of originKey stand for.
	origins []object.Origin
	// fault is kept here because kustomize buries or drops an error of reading.
	fault error
}

func (d *watchedDisk) ReadFile(path string) ([]byte, error) {
	text, err := d.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key := RealPath(path)
	d.read[key] = true
	written, isResource := d.resources[key]
	roots, fault := parseYAML(text)
	isPlugin := func(root *yaml.Node) bool { return field(root, "apiVersion").Value == "builtin" }
	switch {
	case slices.Contains(kustomizationFiles, filepath.Base(path)) || slices.ContainsFunc(roots, isPlugin):
		err = checkLocal(text, path)
	case isResource && fault != nil:
		err = fault.in(written)
	case isResource:
		text, err = d.annotated(roots, written)
	}
	if err != nil {
		d.fault = cmp.Or(d.fault, err)
		return nil, err
	}
	return text, nil
}

func (d *watchedDisk) annotated(roots []*yaml.Node, file string) ([]byte, error) {
	docs := make([][]byte, len(roots))
	for i, root := range roots {
		d.annotate(root, file)
		// kustomize takes text that opens with a brace for a single JSON value.
		root.Style &^= yaml.FlowStyle
		var err error
		if docs[i], err = yaml.Marshal(root); err != nil {
			return nil, object.Origin{File: file, Line: root.Line}.Errorf("%w", err)
		}
	}
	return bytes.Join(docs, []byte("---\n")), nil
}

func (d *watchedDisk) annotate(root *yaml.Node, file string) {
	if strings.HasSuffix(field(root, "kind").Value, "List") {
		for _, item := range field(root, "items").Content {
			d.annotate(item, file)
		}
	}
	metadata := field(root, "metadata")
	annotations := field(metadata, "annotations")
	switch {
	// What has an anchor may be a part of something else too.
	case metadata.Kind != yaml.MappingNode || metadata.Anchor != "" || annotations.Anchor != "" || !field(metadata, "<<").IsZero():
		return
	case annotations.IsZero():
		metadata.Content = append(metadata.Content, quotedNode("annotations"), annotations)
	case annotations.Kind != yaml.MappingNode && annotations.ShortTag() != "!!null":
		return
	}
	*annotations = yaml.Node{Kind: yaml.MappingNode, Content: append(annotations.Content, quotedNode(originKey), quotedNode(strconv.Itoa(len(d.origins))))}
	d.origins = append(d.origins, object.Origin{File: file, Line: root.Line})
}

func quotedNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
}
