package columnar

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/huff0"
)

const (
	// growthShare is the part of a file's size that it may gain by pages that were not searched for repeats.
	growthShare = 24
	// unsearchedPagesMax follow a page that was searched, and are judged by what that gained.
	unsearchedPagesMax = 15
	// literalsBytesMax leaves a block room for its headers within zstd's 128 KiB.
	literalsBytesMax = 127 << 10
)

// A textCompressor compresses a file's pages of text. Random keys such as UUIDs repeat little, and zstd's search for
// repeats in them costs as much as all other columns together. Huffman codes alone take a sixth of the time, for an
// eighth more bytes, so they are used while the file as a whole stays nearly as small.
type textCompressor struct {
	huffman *huff0.Scratch
	// total is the size of all the file's pages, and growth is how much of that a search would have saved.
	total, growth int
}

// A trial is the last of a column's pages that was searched.
type trial struct {
	ratio      float64
	unsearched int // pages that may yet follow it
}

func (t *textCompressor) compress(made *page, last *trial) (err error) {
	if expected := int(last.ratio * float64(len(made.plain))); last.unsearched > 0 && t.growth < t.total/growthShare {
		if t.huffman == nil {
			t.huffman = &huff0.Scratch{Reuse: huff0.ReusePolicyNone}
		}
		made.compressed = appendUnsearched(made.compressed[:0], made.plain, t.huffman)
		if made.growth = len(made.compressed) - expected; made.growth < expected/5 {
			last.unsearched--
			return nil
		}
	}
	made.compressed, err = compress(made.compressed[:0], made.plain)
	made.growth, *last = 0, trial{ratio: float64(len(made.compressed)) / float64(len(made.plain))}
	if last.ratio > 1.0/3 { // text that shrinks more does so by its repeats
		last.unsearched = unsearchedPagesMax
	}
	return err
}

// appendUnsearched appends a zstd frame (RFC 8878) whose blocks have literals and no sequences, which no zstd
// encoder offers. The content must not be empty.
func appendUnsearched(dst, content []byte, huffman *huff0.Scratch) []byte {
	const (
		frameMagic                = 0xfd2fb528
		singleSegment, sizeIs4    = 1 << 5, 2 << 6
		rawBlock, compressedBlock = 0 << 1, 2 << 1
		huffmanIn4Streams         = 2 | 3<<2 // with 18 bits for each size
		literalsHeaderBytes       = 5
		noSequences               = 0
	)
	dst = append(binary.LittleEndian.AppendUint32(dst, frameMagic), singleSegment|sizeIs4)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(content)))
	left := len(content)
	for literals := range slices.Chunk(content, literalsBytesMax) {
		last := 0
		if left -= len(literals); left == 0 {
			last = 1
		}
		// An error says only that the codes would gain nothing.
		coded, _, err := huff0.Compress4X(literals, huffman)
		if size := literalsHeaderBytes + len(coded) + 1; err == nil && size < len(literals) {
			dst = appendLittle(dst, uint64(last|compressedBlock|size<<3), 3)
			dst = appendLittle(dst, huffmanIn4Streams|uint64(len(literals))<<4|uint64(len(coded))<<22, literalsHeaderBytes)
			dst = append(append(dst, coded...), noSequences)
		} else {
			dst = append(appendLittle(dst, uint64(last|rawBlock|len(literals)<<3), 3), literals...)
		}
	}
	return dst
}

func appendLittle(dst []byte, value uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, value)[:len(dst)+size]
}
