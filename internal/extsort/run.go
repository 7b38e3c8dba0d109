package extsort

import (
	"iter"
	"slices"
)

// A run is a cursor on the items that some slots stand for, or on those that lie end to end in a span.
type run struct {
	item   Item
	sorter *Sorter
	slots  []slot

	left      Span
	ahead     []byte // the start of left, as far as it has been read
	room      []byte
	readBytes int
}

func (r *run) Next() (key []byte, ok bool, err error) {
	var item []byte
	start := r.left.Start
	switch {
	case len(r.slots) > 0:
		item, key = firstItem(r.sorter.buffer[r.slots[0].start:])
		start, r.slots = r.sorter.spilled()+int64(r.slots[0].start), r.slots[1:]
	case start == r.left.End:
		return nil, false, nil
	default:
		for len(r.ahead) < headerBytes || len(r.ahead) < itemBytes(r.ahead) {
			if err := r.read(); err != nil {
				return nil, false, err
			}
		}
		item, key = firstItem(r.ahead)
		r.ahead, r.left.Start = r.ahead[len(item):], start+int64(len(item))
	}
	r.item.Key, r.item.Value, r.item.Span = key, item[headerBytes+len(key):], Span{start, start + int64(len(item))}
	return key, true, nil
}

// read goes back to the start of the next item, and reads at least all of it if its header is known.
func (r *run) read() error {
	spilled := r.sorter.spilled()
	if r.left.Start >= spilled {
		r.ahead = r.sorter.buffer[r.left.Start-spilled:]
		return nil
	}
	size := int(min(int64(r.readBytes), min(r.left.End, spilled)-r.left.Start))
	if len(r.ahead) >= headerBytes {
		size = max(size, itemBytes(r.ahead))
	}
	r.room = slices.Grow(r.room[:0], size)[:size]
	r.ahead = r.room
	_, err := r.sorter.spill.ReadAt(r.room, r.left.Start)
	return err
}

// Rereader reads items again by their spans. Several may work at once, and beside Sorted, but not after an Add.
type Rereader struct{ run run }

// Rereader returns one with a buffer of its own.
func (s *Sorter) Rereader() *Rereader { return &Rereader{run{sorter: s, readBytes: streamBytes}} }

// Items yields those that lie end to end in a span, each valid until the next.
func (r *Rereader) Items(span Span) iter.Seq2[*Item, error] {
	return func(yield func(*Item, error) bool) {
		for r.run.left, r.run.ahead = span, nil; ; {
			_, ok, err := r.run.Next()
			if err != nil {
				yield(nil, err)
			}
			if !ok || !yield(&r.run.item, nil) {
				return
			}
		}
	}
}
