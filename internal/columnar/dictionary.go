package columnar

import (
	"bytes"
	"hash/maphash"
)

var dictionarySeed = maphash.MakeSeed()

// A dictionary numbers distinct texts. It holds them as its page does, so a new one allocates nothing.
type dictionary struct {
	entries []byte   // in the PLAIN encoding
	starts  []uint32 // of each entry
	slots   []int32  // a hash table, at most half full, of each entry's number plus one
}

func (d *dictionary) entry(index int32) []byte { return firstText(d.entries[d.starts[index]:]) }

// appendIndexes appends the number of each of some texts in the PLAIN encoding.
func (d *dictionary) appendIndexes(indexes []int32, values []byte) []int32 {
	if len(values) == 0 {
		return indexes
	}
	// Several of Hudi's columns have one value throughout, which one comparison shows.
	if first := firstText(values); len(values)%len(first) == 0 && bytes.Equal(values[len(first):], values[:len(values)-len(first)]) {
		index := d.indexOf(first)
		for range len(values) / len(first) {
			indexes = append(indexes, index)
		}
		return indexes
	}
	for len(values) > 0 {
		text := firstText(values)
		indexes, values = append(indexes, d.indexOf(text)), values[len(text):]
	}
	return indexes
}

func (d *dictionary) indexOf(text []byte) int32 {
	if 2*len(d.starts) >= len(d.slots) {
		d.slots = make([]int32, max(2*len(d.slots), 16))
		for index := range int32(len(d.starts)) {
			*d.slotOf(d.entry(index)) = index + 1
		}
	}
	slot := d.slotOf(text)
	if *slot == 0 {
		d.starts, d.entries = append(d.starts, uint32(len(d.entries))), append(d.entries, text...)
		*slot = int32(len(d.starts))
	}
	return *slot - 1
}

func (d *dictionary) slotOf(text []byte) *int32 {
	for at := maphash.Bytes(dictionarySeed, text); ; at++ {
		if slot := &d.slots[at&uint64(len(d.slots)-1)]; *slot == 0 || bytes.Equal(d.entry(*slot-1), text) {
			return slot
		}
	}
}

// bounds returns the least and the greatest of the texts that some indexes name. There must be one.
func (d *dictionary) bounds(indexes []int32) textBounds {
	first := d.entry(indexes[0])[lengthBytes:]
	bounds := textBounds{first, first}
	if len(d.starts) == 1 {
		return bounds
	}
	seen := make([]bool, len(d.starts))
	for _, index := range indexes {
		if !seen[index] {
			seen[index] = true
			bounds.widen(d.entry(index)[lengthBytes:])
		}
	}
	return bounds
}
