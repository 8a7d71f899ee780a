package fix

import (
	"slices"

	"stowage/internal/kube/object"
	"stowage/internal/text/words"
)

// ObjectChange is a change to one object. Its text is Before, the object's name and After,
// so that the same change to several objects can be worded as one.
type ObjectChange struct {
	Before, After string
	Cost          Cost
	Object        object.Ref
	// Workload is the one that the change is meant to help.
	Workload object.Ref
	Do       func(*Recorder) error
}

// Batch merges the changes that differ only in their object, and keeps their order.
func Batch(changes []ObjectChange, name func(object.Ref) string) []Change {
	var batches [][]ObjectChange
	type member struct {
		batch  int
		object object.Ref
	}
	has := map[member]bool{}
	for _, c := range changes {
		at := slices.IndexFunc(batches, func(b []ObjectChange) bool {
			return b[0].Before == c.Before && b[0].After == c.After && b[0].Cost == c.Cost
		})
		if at < 0 {
			at, batches = len(batches), append(batches, nil)
		}
		if m := (member{at, c.Object}); !has[m] {
			has[m], batches[at] = true, append(batches[at], c)
		}
	}
	merged := make([]Change, len(batches))
	for i, batch := range batches {
		merged[i] = merge(batch, name)
	}
	return merged
}

func merge(batch []ObjectChange, name func(object.Ref) string) Change {
	names := words.Some(batch, func(c ObjectChange) string { return name(c.Object) })
	text := batch[0].Before + names + batch[0].After
	merged := Change{Text: text, Cost: batch[0].Cost, Batch: batch, Do: func(r *Recorder) error {
		for _, c := range batch {
			if err := c.Do(r); err != nil {
				return err
			}
		}
		return nil
	}}
	for _, c := range batch {
		merged.Workloads = append(merged.Workloads, c.Workload)
	}
	return merged
}
