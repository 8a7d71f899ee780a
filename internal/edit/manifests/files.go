package manifests

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"

	"stowage/internal/edit/filechange"
	"stowage/internal/edit/resourcefield"
	"stowage/internal/edit/yamledit"
	"stowage/internal/input/source"
	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
)

// fileEditor edits the input's files. It reads each at most once.
type fileEditor struct {
	input
	// files has nil for a path that must not be edited.
	files map[string]*manifest
}

// manifest is a file that can be edited.
type manifest struct {
	text    []byte
	objects []object.Object
	// segments has one for each of the objects.
	segments []segment
	// indexes has the positions in objects of each definition of an object.
	indexes map[object.Ref][]int
}

// snapshotKind recognizes a snapshot. One that was taken of manifests has no uids, and so looks like a manifest.
var snapshotKind = regexp.MustCompile(`(?m)"apiVersion": ?"stowage/v1",\s*"kind": ?"Snapshot"|^  kind: Snapshot\r?$`)

func (f *fileEditor) editable(o object.Object) bool {
	if o.Live() {
		return false
	}
	path := o.Origin.File
	if _, known := f.files[path]; !known {
		f.files[path] = f.open(path)
	}
	return f.files[path] != nil
}

func (f *fileEditor) open(path string) *manifest {
	if filechange.CheckSource(path, f.paths) != nil {
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil || bytes.Contains(text, []byte("Snapshot")) && snapshotKind.Match(text) {
		return nil
	}
	// This rules out a compressed file.
	if _, err := yamledit.Parse(text); err != nil {
		return nil
	}
	// A file that fails to parse this time has no objects, so each edit reports that it has changed.
	objects, _ := f.objectsIn(text)
	if slices.ContainsFunc(objects, object.Object.Live) {
		return nil
	}
	file := &manifest{text: text, objects: objects, segments: segmentsOf(text, objects), indexes: map[object.Ref][]int{}}
	for i, o := range objects {
		file.indexes[o.Ref()] = append(file.indexes[o.Ref()], i)
	}
	return file
}

func (f *fileEditor) objectsIn(text []byte) ([]object.Object, error) {
	set, _, err := source.Read(context.Background(), []string{"-"}, source.Options{Stdin: bytes.NewReader(text), Namespace: f.namespace})
	if err != nil {
		return nil, err
	}
	return set.Objects, nil
}

// indexOf finds an object among those of its file, or gives -1 if it is not there as it was read.
func (file *manifest) indexOf(o object.Object) int {
	for _, i := range slices.Backward(file.indexes[o.Ref()]) {
		now := file.objects[i]
		if now.Origin.Line == o.Origin.Line && resourcefield.Of(now.Value).Equal(resourcefield.Of(o.Value)) {
			return i
		}
	}
	return -1
}

// rewrite makes the edits that it can. A group that fails may leave a draft half edited, so the others then start again.
func (f *fileEditor) rewrite(groups []editGroup) ([]filechange.Change, []finding.Finding) {
	var findings []finding.Finding
	// allPass drops each group that has an edit which fails.
	allPass := func(try func(objectEdit) error) bool {
		before := len(groups)
		groups = slices.DeleteFunc(groups, func(g editGroup) bool {
			for _, e := range g {
				if err := try(e); err != nil {
					findings = append(findings, g.byHand(fmt.Errorf("%s: %w", e.Origin, err)))
					return true
				}
			}
			return false
		})
		return len(groups) == before
	}
	for {
		drafts := map[string]*draft{}
		edit := func(e objectEdit) error {
			path := e.Origin.File
			if drafts[path] == nil {
				drafts[path] = newDraft(f.files[path])
			}
			return drafts[path].edit(e)
		}
		if !allPass(edit) {
			continue
		}
		var changes []filechange.Change
		for _, path := range slices.Sorted(maps.Keys(drafts)) {
			d := drafts[path]
			change := filechange.Change{Path: path, Before: d.text, After: d.bytes()}
			d.readBack(f.objectsIn(change.After))
			changes = append(changes, change)
		}
		if allPass(func(e objectEdit) error { return drafts[e.Origin.File].check(e) }) {
			return changes, findings
		}
	}
}
