package checkout

import (
	"context"
	"os"
	"sync"

	"aether/internal/repo/tree"
)

// Holder has the checkouts of one operation, at most one of each kind. It is safe for concurrent use.
type Holder struct {
	pool  Pool
	dir   string
	slots map[Kind]*slot
}

// slot is a holder's place for the checkout of one kind.
type slot struct {
	mutex     sync.Mutex // held throughout an early audit
	checkout  *Checkout
	stopAudit context.CancelFunc // nil unless there has been an early audit
}

// NewHolder returns a holder that takes checkouts from a pool into dir.
// The caller must Close it before it returns them to the pool.
func NewHolder(pool Pool, dir string) *Holder {
	return &Holder{pool: pool, dir: dir, slots: map[Kind]*slot{Writable: {}, Sealed: {}}}
}

// PrepareEarly takes a checkout and audits it in the background, so that its Sync need not.
// Wanted is as for Take, and may be zero. If the pool has no checkout, fill writes a new one; it may be nil.
func (h *Holder) PrepareEarly(ctx context.Context, kind Kind, wanted tree.ID, fill func(context.Context, *Checkout)) {
	s := h.slots[kind]
	if !s.mutex.TryLock() { // it is being audited, or taken
		return
	}
	if s.checkout != nil {
		s.mutex.Unlock()
		return
	}
	if s.stopAudit != nil { // that one found no checkout
		s.stopAudit()
	}
	ctx, s.stopAudit = context.WithCancel(ctx)
	go func() {
		defer s.mutex.Unlock()
		taken, err := h.get(kind, wanted)
		if err != nil {
			return // Get tries again, and reports it
		}
		// If the pool had none, the folder is empty. Unused, it would join the pool and be taken for a full one.
		if os.Remove(taken.dir) != nil {
			_ = taken.refreshAudit(ctx) // Sync tries again, and reports it
		} else if fill != nil && os.Mkdir(taken.dir, 0o700) == nil {
			fill(ctx, taken)
		} else {
			s.checkout = nil
		}
	}()
}

// Get returns the holder's checkout of a kind, and takes one if it has none. It waits for an early audit.
func (h *Holder) Get(kind Kind, wanted tree.ID) (*Checkout, error) {
	h.slots[kind].mutex.Lock()
	defer h.slots[kind].mutex.Unlock()
	return h.get(kind, wanted)
}

func (h *Holder) get(kind Kind, wanted tree.ID) (_ *Checkout, err error) {
	s := h.slots[kind]
	checkout := In(h.dir, kind)
	if !checkout.Exists() {
		if checkout, err = h.pool.Take(kind, h.dir, wanted); err != nil {
			return nil, err
		}
	} else if s.checkout != nil {
		return s.checkout, nil
	}
	s.checkout = checkout
	return checkout, nil
}

// Close ends the early audits. No other call may be under way.
func (h *Holder) Close() {
	for _, s := range h.slots {
		if s.stopAudit != nil {
			s.stopAudit()
		}
		s.mutex.Lock()
		s.checkout = nil
		s.mutex.Unlock()
	}
}
