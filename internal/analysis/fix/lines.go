package fix

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"stowage/internal/kube/object"
	"stowage/internal/result"
)

// Edit is an object before and after a change. Before has no Value if the change makes the object.
type Edit struct {
	Before object.Object
	After  object.Value
}

// Lines words edits as the lines to change, which are a strategic merge patch. Several edits of one object become one.
func Lines(edits []Edit) []result.Edit {
	var order []object.Ref
	merged := map[object.Ref]Edit{}
	for _, e := range edits {
		ref := object.Object{Value: e.After}.Ref()
		if first, known := merged[ref]; known {
			e.Before = first.Before
		} else {
			order = append(order, ref)
		}
		merged[ref] = e
	}
	var all []result.Edit
	for _, ref := range order {
		e := merged[ref]
		// An operator would undo an edit to what it makes.
		if lines := e.lines(); lines != "" && !object.Made(e.After) {
			all = append(all, result.Edit{
				Object: ref.String(), Namespace: ref.Namespace, File: e.Before.Origin.File, Line: e.Before.Origin.Line, Lines: lines,
			})
		}
	}
	return all
}

func (e Edit) lines() string {
	before := map[string]any{}
	if e.Before.Value != nil {
		before = writtenFields(e.Before.Value)
	}
	patch, err := strategicpatch.CreateTwoWayMergeMapPatch(before, writtenFields(e.After), e.After)
	if err != nil || len(patch) == 0 {
		return ""
	}
	dropDirectives(map[string]any(patch))
	text, _ := yaml.Marshal(patch) // it came from JSON
	return string(text)
}

// writtenFields gives an object without what only a server sets.
func writtenFields(v object.Value) map[string]any {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(v) // every API type can be written
	delete(fields, "status")
	metadata, _ := fields["metadata"].(map[string]any)
	delete(metadata, "uid")
	return fields
}

// dropDirectives removes the keys that only tell kubectl how to order a list, or which keys to keep.
func dropDirectives(value any) {
	switch v := value.(type) {
	case map[string]any:
		maps.DeleteFunc(v, func(key string, _ any) bool {
			return strings.HasPrefix(key, "$setElementOrder") || key == "$retainKeys"
		})
		for _, inner := range v {
			dropDirectives(inner)
		}
	case []any:
		for _, inner := range v {
			dropDirectives(inner)
		}
	}
}
