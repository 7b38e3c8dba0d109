package avrobin

import (
	"encoding/binary"
	"math/bits"
)

// Long is binary.Varint, but takes the first eight bytes at once. Times fill that many.
func Long(buf []byte) (value int64, length int) {
	if len(buf) < 8 {
		return binary.Varint(buf)
	}
	word := binary.LittleEndian.Uint64(buf)
	length = bits.TrailingZeros64(^word&0x8080808080808080)/8 + 1
	var top uint64
	switch {
	case length <= 8:
		word &= 1<<(8*length-1) - 1
	case len(buf) > 8 && buf[8] < 0x80:
		top = uint64(buf[8]) << 56
	default:
		return binary.Varint(buf)
	}
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	word = word&0x000000000fffffff | word&0x0fffffff00000000>>4 | top
	return int64(word>>1) ^ -int64(word&1), length
}
