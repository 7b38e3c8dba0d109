package writer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/ingestd/ingestd/record"
)

// A sortedRow stands for a row of the batch. Most comparisons need only its prefix.
type sortedRow struct {
	prefix uint64 // the first eight bytes of the key that not all keys share
	row    int32
}

// sortKeys orders the rows by key and then by arrival, and finds the run of each key.
func (r *router) sortKeys(batch *record.Batch) {
	r.sorted, r.runs = make([]sortedRow, 0, batch.Len()), make([]int32, 0, batch.Len()+1)
	shared := sharedPrefixLength(batch)
	partitions := map[string]bool{}
	for i := range batch.Len() {
		row := batch.Row(i)
		var prefix [8]byte
		copy(prefix[:], row.Key[shared:])
		r.sorted = append(r.sorted, sortedRow{binary.BigEndian.Uint64(prefix[:]), int32(i)})
		if !partitions[string(row.Partition)] {
			partitions[string(row.Partition)] = true
		}
	}
	r.partitions = slices.Collect(maps.Keys(partitions))
	slices.SortFunc(r.sorted, func(a, b sortedRow) int {
		if a.prefix < b.prefix {
			return -1
		} else if a.prefix > b.prefix {
			return 1
		}
		return cmp.Or(bytes.Compare(batch.Key(int(a.row)), batch.Key(int(b.row))), cmp.Compare(a.row, b.row))
	})
	r.findRuns(batch)
}

// takeSorted is sortKeys for rows that are in that order already. It does not list their partitions.
func (r *router) takeSorted(batch *record.Batch) {
	r.sorted, r.runs = r.sorted[:0], r.runs[:0]
	for i := range batch.Len() {
		r.sorted = append(r.sorted, sortedRow{row: int32(i)})
	}
	r.findRuns(batch)
}

func (r *router) findRuns(batch *record.Batch) {
	for i, s := range r.sorted {
		if i == 0 || r.sorted[i-1].prefix != s.prefix || !bytes.Equal(batch.Key(int(r.sorted[i-1].row)), batch.Key(int(s.row))) {
			r.runs = append(r.runs, int32(i))
		}
	}
	r.runs = append(r.runs, int32(len(r.sorted)))
}

func sharedPrefixLength(batch *record.Batch) int {
	if batch.Len() == 0 {
		return 0
	}
	shared := batch.Key(0)
	for i := 1; i < batch.Len() && len(shared) > 0; i++ {
		for key := batch.Key(i); !bytes.HasPrefix(key, shared); {
			shared = shared[:len(shared)-1]
		}
	}
	return len(shared)
}
