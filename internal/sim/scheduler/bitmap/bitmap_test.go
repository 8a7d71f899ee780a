package bitmap_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"stowage/internal/sim/scheduler/bitmap"
)

// sample is one random case. Plain sets in it are sorted slices.
type sample struct {
	*testing.T
	*rand.Rand
	seed uint64
	size int
}

func forSamples(t *testing.T, check func(sample)) {
	t.Helper()
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		check(sample{t, random, seed, []int{1, 7, 63, 64, 65, 128, 200}[seed%7]})
	}
}

func (s sample) where(in func(int) bool) []int {
	var members []int
	for i := range s.size {
		if in(i) {
			members = append(members, i)
		}
	}
	return members
}

func (s sample) members() []int {
	percent := []int{0, 2, 50, 50, 98, 100}[s.IntN(6)]
	return s.where(func(int) bool { return s.IntN(100) < percent })
}

func (s sample) set(members []int) bitmap.Set {
	set := make(bitmap.Set, bitmap.Words(s.size))
	for _, i := range members {
		set.Add(i)
	}
	return set
}

func sparse(members []int) (p bitmap.Sparse) {
	for _, i := range members {
		p = p.With(i)
	}
	return p
}

func (s sample) expand(p bitmap.Sparse) bitmap.Set {
	set := s.set(nil)
	p.AddTo(set)
	return set
}

func (s sample) holds(what string, got bitmap.Set, want []int) {
	s.Helper()
	if got := slices.Collect(got.All()); !slices.Equal(got, want) {
		s.Fatalf("seed %d: %s gives %v, want %v", s.seed, what, got, want)
	}
}

func equal[T comparable](s sample, what string, got, want T) {
	s.Helper()
	if got != want {
		s.Fatalf("seed %d: %s gives %v, want %v", s.seed, what, got, want)
	}
}

func TestSet(t *testing.T) {
	forSamples(t, func(s sample) {
		a, b, one, in := s.members(), s.members(), s.IntN(s.size), s.IntN(2) == 0
		check := func(what string, do func(bitmap.Set), keeps func(i int, inA, inB bool) bool) {
			set := s.set(a)
			do(set)
			s.holds(what, set, s.where(func(i int) bool { return keeps(i, slices.Contains(a, i), slices.Contains(b, i)) }))
		}
		check("Keep", func(set bitmap.Set) { set.Keep(s.set(b)) }, func(_ int, a, b bool) bool { return a && b })
		check("Drop", func(set bitmap.Set) { set.Drop(s.set(b)) }, func(_ int, a, b bool) bool { return a && !b })
		check("Join", func(set bitmap.Set) { set.Join(s.set(b)) }, func(_ int, a, b bool) bool { return a || b })
		check("Invert", func(set bitmap.Set) { set.Invert(s.set(b)) }, func(_ int, a, b bool) bool { return b && !a })
		check("Put", func(set bitmap.Set) { set.Put(one, in) }, func(i int, a, _ bool) bool { return i == one && in || i != one && a })

		shared := s.where(func(i int) bool { return slices.Contains(a, i) && slices.Contains(b, i) })
		equal(s, "Has", s.set(a).Has(one), slices.Contains(a, one))
		equal(s, "Count", s.set(a).Count(), len(a))
		equal(s, "Shared", s.set(a).Shared(s.set(b)), len(shared))
		equal(s, "Meets", sparse(a).Meets(s.set(b)), len(shared) > 0)
		s.holds("Append", s.expand(sparse(a)), a)
		if at, _ := slices.BinarySearch(a, one); len(a) > 0 {
			equal(s, "First", sparse(a).First(), a[0])
			equal(s, "From", sparse(a).From(one), a[at%len(a)])
		}
	})
}

func TestArenaHandsOutSeparateCleanSets(t *testing.T) {
	var arena bitmap.Arena
	forSamples(t, func(s sample) {
		for range 2 {
			arena.Reset(bitmap.Words(s.size))
			members := s.members()
			empty, copied := arena.Empty(), arena.Copy(s.set(members))
			s.holds("Empty", empty, nil)
			empty.Add(s.size - 1)
			s.holds("Copy", copied, members)
		}
	})
}

// column gives a column after random changes, and the numbers that it should hold.
func (s sample) column() (*bitmap.Column, []int64) {
	column, plain := bitmap.NewColumn(bitmap.Words(s.size)), make([]int64, s.size)
	for range s.IntN(12) {
		members, amount := s.members(), s.Int64N([]int64{2, 8, 1 << 40}[s.seed%3])
		switch s.IntN(4) {
		case 0:
			for _, i := range members {
				column.Put(i, amount)
				plain[i] = 0
			}
		case 1:
			column.Add(s.set(members), amount)
		default:
			if len(members) > 0 {
				shared := plain[members[0]]
				members, amount = slices.DeleteFunc(members, func(i int) bool { return plain[i] != shared }), max(-shared, amount-4)
				column.Shift(sparse(members), amount)
			}
		}
		for _, i := range members {
			plain[i] += amount
		}
	}
	return &column, plain
}

func TestColumn(t *testing.T) {
	forSamples(t, func(s sample) {
		column, plain := s.column()
		for i, want := range plain {
			equal(s, "Get", column.Get(i), want)
		}
		members, limit := s.members(), max(0, plain[s.IntN(s.size)]+s.Int64N(3)-1)
		above := s.set(members)
		column.Above(limit, above)
		s.holds("Above", above, s.where(func(i int) bool { return plain[i] > limit || slices.Contains(members, i) }))
		if len(members) == 0 {
			return
		}

		least, greatest := plain[members[0]], int64(0)
		for _, i := range members {
			least, greatest = min(least, plain[i]), max(greatest, plain[i])
		}
		having := func(value int64) []int {
			return s.where(func(i int) bool { return plain[i] == value && slices.Contains(members, i) })
		}
		lowest := s.set(members)
		equal(s, "Least", column.Least(lowest), least)
		s.holds("Least", lowest, having(least))
		for _, floor := range []int64{-1, 0, greatest} {
			value, highest := column.Greatest(sparse(members), floor)
			equal(s, "Greatest", value, greatest)
			s.holds("Greatest", s.expand(highest), having(greatest))
		}
		_, none := column.Greatest(sparse(members), greatest+1)
		s.holds("Greatest under its floor", s.expand(none), nil)
	})
}

func TestPartition(t *testing.T) {
	var partition bitmap.Partition
	forSamples(t, func(s sample) {
		members, cut := s.members(), s.set(s.members())
		column, plain := s.column()
		partition.Reset(s.set(members))
		partition.Split(cut)
		partition.SplitBy(column)
		total := 0
		for _, part := range partition.Parts {
			first := part.First()
			alike := s.where(func(i int) bool {
				return slices.Contains(members, i) && cut.Has(i) == cut.Has(first) && plain[i] == plain[first]
			})
			s.holds("a part", s.expand(part), alike)
			equal(s, "First", first, alike[0])
			total += len(alike)
		}
		equal(s, "the size of all parts", total, len(members))
	})
}
