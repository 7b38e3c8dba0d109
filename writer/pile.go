package writer

import (
	"encoding/binary"
	"slices"

	"github.com/ingestd/ingestd/filegroup"
	"github.com/ingestd/ingestd/internal/avrobin"
	"github.com/ingestd/ingestd/timeline"
)

const (
	// layerBytes of entries go to the shelf at once.
	layerBytes = 256 << 10
	linkBytes  = 16
)

// A pile gathers the entries of one file on a shelf. Each layer starts with where the one beneath it is, so
// that a pile of any size takes no memory.
type pile struct {
	top   span
	stats timeline.Written
}

// add takes the next entries. It returns layer, its buffer, for the next call.
func (p *pile) add(s *shelf, layer []byte, next part) (_ []byte, err error) {
	layer = layer[:0]
	for entry, err := range next.entries {
		if err != nil {
			return layer, err
		}
		if len(layer) == 0 {
			layer = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(layer, uint64(p.top.start)), uint64(p.top.end))
		}
		layer = avrobin.AppendBytes(avrobin.AppendBytes(avrobin.AppendBytes(layer, entry.Key), entry.Seqno), entry.Data)
		if layer = avrobin.AppendBool(layer, entry.Deleted); len(layer) >= layerBytes {
			if p.top, err = s.add(layer); err != nil {
				return layer, err
			}
			layer = layer[:0]
		}
	}
	if len(layer) > 0 {
		p.top, err = s.add(layer)
	}
	sum, more := &p.stats, next.stats
	sum.Inserts, sum.Updates, sum.Deletes = sum.Inserts+more.Inserts, sum.Updates+more.Updates, sum.Deletes+more.Deletes
	sum.NewBytes, sum.Moves = sum.NewBytes+more.NewBytes, sum.Moves || more.Moves
	return layer, err
}

func (p *pile) empty() bool { return p.top.end == 0 }

// entries yields what was added, all of one instant, and tells progress of each layer's rows.
func (p *pile) entries(s *shelf, instant string, progress func(rows int)) filegroup.Entries {
	return func(yield func(*filegroup.Entry, error) bool) {
		var layers []span
		var layer []byte
		var err error
		for at := p.top; at.end > 0; {
			if layer, err = s.read(layer, span{at.start, at.start + linkBytes}); err != nil {
				yield(nil, err)
				return
			}
			layers = append(layers, span{at.start + linkBytes, at.end})
			at = span{int64(binary.LittleEndian.Uint64(layer)), int64(binary.LittleEndian.Uint64(layer[8:]))}
		}
		entry := filegroup.Entry{Instant: []byte(instant)}
		for _, at := range slices.Backward(layers) {
			if layer, err = s.read(layer, at); err != nil {
				yield(nil, err)
				return
			}
			rows := 0
			for r := avrobin.NewReader(layer); len(r.Rest()) > 0; rows++ {
				if entry.Key, entry.Seqno, entry.Data, entry.Deleted = r.Bytes(), r.Bytes(), r.Bytes(), r.Bool(); !yield(&entry, nil) {
					return
				}
			}
			progress(rows)
		}
	}
}
