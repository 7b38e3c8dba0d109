package avrobin

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"
)

func TestLongAgreesWithTheStandardVarint(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 100_000 {
		buf, continued := make([]byte, random.IntN(14)), random.IntN(12)
		for i := range buf {
			if buf[i] = byte(random.Uint32()); i < continued {
				buf[i] |= 0x80
			}
		}
		want, wantLength := binary.Varint(buf)
		if got, length := Long(buf); got != want || length != wantLength {
			t.Fatalf("%x gives %d in %d bytes; want %d in %d", buf, got, length, want, wantLength)
		}
	}
}
