package columnar

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A pager encodes and compresses the pages of one file, as version 1 pages, which every Spark reads.
type pager struct {
	page page
	// sorted is the last page of the sorted column. A table's key column repeats it, and it is the dearest to compress.
	sorted  page
	texts   textCompressor
	scratch []byte
	header  bytes.Buffer
	headers *thrift.Encoder
}

type page struct {
	plain, compressed []byte
	growth            int // as in textCompressor
	nulls             int
	least, greatest   parquet.Value
}

// endPage moves a column's open page to its chunk.
func (p *pager) endPage(c *column) (err error) {
	made := &p.page
	if c.chunk.sorted {
		made = &p.sorted
	}
	if err := p.encode(made, c); err != nil {
		return err
	}
	switch {
	case !c.chunk.sorted && bytes.Equal(made.plain, p.sorted.plain):
		made.compressed, made.growth = append(made.compressed[:0], p.sorted.compressed...), p.sorted.growth
	case c.chunk.stored.Kind() == parquet.ByteArray && !c.indexed:
		err = p.texts.compress(made, &c.trial)
	default:
		made.compressed, err = compress(made.compressed[:0], made.plain)
		made.growth = 0
	}
	if err != nil {
		return err
	}
	p.texts.total, p.texts.growth = p.texts.total+len(made.compressed), p.texts.growth+made.growth
	values := format.Plain
	if c.indexed {
		values = format.RLEDictionary
	}
	header, err := p.headerOf(made.plain, made.compressed, format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(c.count), Encoding: values, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: int64(made.nulls)}, // the page index has the bounds
	})})
	if err == nil {
		err = c.chunk.add(c, header, made, values)
	}
	c.clearPage()
	return err
}

// encode fills in all of a page but its compressed form.
func (p *pager) encode(made *page, c *column) (err error) {
	if len(c.definitions) > 0 {
		c.fillDefinitions()
		made.nulls = c.count - bytes.Count(c.definitions, []byte{c.definitionMax})
	} else {
		made.nulls = 0
	}
	made.least, made.greatest = c.bounds(c.count - made.nulls)
	if made.plain = made.plain[:0]; c.repetitionMax > 0 {
		if made.plain, err = p.appendLevels(made.plain, c.repetitions, c.repetitionMax, c.count); err != nil {
			return err
		}
	}
	if made.plain, err = p.appendLevels(made.plain, c.definitions, c.definitionMax, c.count); err != nil {
		return err
	}
	switch {
	case c.indexed:
		p.scratch, err = parquet.RLEDictionary.EncodeInt32(p.scratch, c.indexes)
		made.plain = append(made.plain, p.scratch...)
	case c.chunk.stored.Kind() == parquet.Boolean:
		made.plain = appendBits(made.plain, c.values)
	default:
		made.plain = append(made.plain, c.values...)
	}
	return err
}

// appendLevels takes no levels for a run of the greatest.
func (p *pager) appendLevels(dst, levels []byte, greatest byte, count int) (_ []byte, err error) {
	if len(levels) == 0 {
		p.scratch = append(binary.AppendUvarint(p.scratch[:0], uint64(count)<<1), greatest)
	} else {
		p.scratch, err = (&rle.Encoding{BitWidth: bits.Len8(greatest)}).EncodeLevels(p.scratch, levels)
	}
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(p.scratch))), p.scratch...), err
}

func appendBits(dst, booleans []byte) []byte {
	for ; len(booleans) > 0; booleans = booleans[min(8, len(booleans)):] {
		var packed byte
		for i, value := range booleans[:min(8, len(booleans))] {
			packed |= value << i
		}
		dst = append(dst, packed)
	}
	return dst
}

// headerOf completes and encodes a header, which is valid until the next.
func (p *pager) headerOf(plain, compressed []byte, header format.PageHeader) ([]byte, error) {
	if max(len(plain), len(compressed)) > math.MaxInt32 {
		return nil, fmt.Errorf("a page has %d bytes, which is more than Parquet allows", len(plain))
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(plain)), int32(len(compressed))
	header.CRC = int32(crc32.ChecksumIEEE(compressed))
	if p.header.Reset(); p.headers == nil {
		p.headers = newThriftEncoder(&p.header)
	}
	err := p.headers.Encode(&header)
	return p.header.Bytes(), err
}

// bounds returns the least and the greatest of the open page's values, of which so many are not null.
func (c *column) bounds(count int) (least, greatest parquet.Value) {
	var values encoding.Values
	switch stored := c.chunk.stored; {
	case count == 0:
		return least, greatest
	case c.indexed:
		return c.dictionary.bounds(c.indexes).values()
	case stored.Kind() == parquet.ByteArray:
		return boundsOfTexts(c.values).values()
	case stored.Kind() == parquet.Boolean:
		return parquet.BooleanValue(bytes.IndexByte(c.values, 0) < 0), parquet.BooleanValue(bytes.IndexByte(c.values, 1) >= 0)
	default:
		values = stored.NewValues(c.values, nil)
	}
	least, greatest, _ = c.chunk.stored.NewPage(0, count, values).Bounds()
	return least, greatest
}

type textBounds struct{ least, greatest []byte }

func boundsOfTexts(values []byte) textBounds {
	first := firstText(values)[lengthBytes:]
	bounds := textBounds{first, first}
	for len(values) > 0 {
		text := firstText(values)
		bounds.widen(text[lengthBytes:])
		values = values[len(text):]
	}
	return bounds
}

func (b *textBounds) widen(text []byte) {
	if bytes.Compare(text, b.greatest) > 0 {
		b.greatest = text
	} else if bytes.Compare(text, b.least) < 0 {
		b.least = text
	}
}

func (b textBounds) values() (least, greatest parquet.Value) {
	return parquet.ByteArrayValue(b.least), parquet.ByteArrayValue(b.greatest)
}
