package admission

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

// bill is what a Usage adds to the quotas that there are. Replicas come and go by the thousand, so it is worked out once.
type bill struct {
	// era is the Server's noBill when the bill was made. It holds for as long as that stands.
	era   *bill
	items []billItem
	// specified means that no quota misses a request or a limit.
	specified bool
}

type billItem struct {
	entry  *quotaEntry
	amount resource.Quantity
}

func (i billItem) exceeds() bool {
	after := i.amount.DeepCopy()
	if used := &i.entry.used.sum; used.Sign() > 0 {
		after.Add(*used)
	}
	return after.Cmp(i.entry.hard) > 0
}

func (b *bill) add(sign int) {
	for _, item := range b.items {
		item.entry.used.add(item.amount, sign)
	}
}

func (s *Server) billOf(u *Usage) *bill {
	if u.bill != nil && u.bill.era == s.noBill {
		return u.bill
	}
	quotas := s.quotasOf(u.namespace)
	if len(quotas) == 0 {
		u.bill = s.noBill
		return u.bill
	}
	u.bill = &bill{era: s.noBill, specified: true}
	for _, quota := range quotas {
		if !quota.matches(u) {
			continue
		}
		u.bill.specified = u.bill.specified && quota.checkSpecified(u) == nil
		u.bill.items = slices.Grow(u.bill.items, len(quota.entries))
		for i := range quota.entries {
			if amount := u.amount(&quota.entries[i]); !amount.IsZero() {
				u.bill.items = append(u.bill.items, billItem{&quota.entries[i], amount})
			}
		}
	}
	return u.bill
}

// changeQuotas drops what is cached of them, now and when the change is undone.
func (s *Server) changeQuotas(undo func()) func() {
	s.outdateQuotas()
	return func() {
		undo()
		s.outdateQuotas()
	}
}

func (s *Server) outdateQuotas() {
	clear(s.selecting)
	s.noBill = &bill{specified: true}
	s.noBill.era = s.noBill
}
