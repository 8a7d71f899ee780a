package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// TestRecycledClustersAreAsNew builds clusters from some of the same objects, one from the remains of another.
func TestRecycledClustersAreAsNew(t *testing.T) {
	for seed := range uint64(*histories) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			h := history{dice: dice{rand.New(rand.NewPCG(seed, 1))}, t: t}
			objects, recycler := h.read("input", h.input()), new(Recycler)
			for range 4 {
				options := defaults()
				options.Seed, options.Shuffle, options.MayBeEmpty = h.Uint64N(3), h.chance(30), true
				some := slices.Concat(objects, h.read("more", []doc{h.node("n2"), h.object()}[:h.IntN(3)]))
				if h.chance(50) {
					// The first two are nodes, which live pods need.
					at := 2 + h.IntN(len(some)-2)
					some = slices.Delete(some, at, at+1)
				}
				nodeless := h.chance(10)
				if nodeless {
					some = some[2:]
				}
				build := func(r *Recycler) scenario {
					options.Recycler = r
					c, err := New(t.Context(), some, options)
					if err != nil {
						t.Fatal(err)
					}
					return scenario{c, t}
				}
				fresh, recycled := build(nil), build(recycler)
				for range 2 {
					h.same("the pods", fresh.describePods(), recycled.describePods())
					do := h.step("then", fresh)
					h.same("the outcomes", do(t.Context(), fresh), do(t.Context(), recycled))
				}
				if !nodeless {
					h.rehearse(t.Context(), recycled)
				}
				recycled.Discard()
			}
		})
	}
}

func (s scenario) describePods() (text string) {
	for p := range s.Pods() {
		requests, _ := p.Template.Totals()
		text += fmt.Sprintln(p.Name, p.Subject(), p.Status, p.NodeName, requests.Cpu(), p.Template.Class.Priority, s.Message(p))
	}
	return text
}
