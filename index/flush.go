package index

import (
	"cmp"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ingestd/ingestd/internal/fault"
)

// Unsaved returns how many versions of keys a restart would have to read again.
func (x *Index) Unsaved() int { return x.unsaved }

// Flush saves what has changed, so that a restart has less to catch up on.
func (x *Index) Flush() error { return x.flushBeside(func() {}) }

// flushBeside has another core do a job meanwhile, which may read the cache.
func (x *Index) flushBeside(job func()) error {
	if !x.changed {
		job()
		return nil
	}
	var beside errgroup.Group
	beside.Go(func() (err error) {
		defer fault.Recover(&err)
		job()
		return nil
	})
	changed := x.dirtySlots()
	scopes := slices.SortedFunc(maps.Keys(changed), func(a, b *Scope) int { return cmp.Compare(a.ID, b.ID) })
	err := x.disk.save(x.meta, x.retired, func(add visitor) error {
		for _, scope := range scopes {
			for _, i := range *changed[scope] {
				s := &x.cache.slots[i]
				if err := add(Key{s.high, s.low, scope}, s.group, s.flags&tombstone, x.cache.value(s)); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err := cmp.Or(x.disk.fail(beside.Wait()), err); err != nil {
		return err
	}
	for scope, slots := range changed {
		for _, i := range *slots {
			x.cache.slots[i].flags &^= dirty
		}
		if scope.added += len(*slots); scope.added > scope.saved {
			scope.saved, scope.added = 0, 0
		}
	}
	x.retired, x.changed, x.unsaved = nil, false, 0
	return nil
}

// dirtySlots returns those of each scope in the order of their hashes. They are nearly so already.
func (x *Index) dirtySlots() map[*Scope]*[]uint32 {
	byScope, byGroup := map[*Scope]*[]uint32{}, make([]*[]uint32, len(x.groups))
	for i, s := range x.cache.roughlyInOrder {
		scope := x.groups[s.group].scope
		if s.flags&dirty == 0 || scope == nil {
			continue
		}
		if byGroup[s.group] == nil {
			if byScope[scope] == nil {
				byScope[scope] = new(make([]uint32, 0, min(x.unsaved, x.cache.count)/len(x.meta.Scopes)))
			}
			byGroup[s.group] = byScope[scope]
		}
		list := append(*byGroup[s.group], 0)
		at := len(list) - 1
		for ; at > 0 && s.before(&x.cache.slots[list[at-1]]); at-- {
			list[at] = list[at-1]
		}
		list[at], *byGroup[s.group] = uint32(i), list
	}
	return byScope
}
