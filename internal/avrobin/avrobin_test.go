package avrobin

import (
	"encoding/binary"
	"math/rand/v2"
	"reflect"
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

func TestNullableBytesAgreesWithPresentAndBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 20_000 {
		buf := append([]byte{byte(random.IntN(4)), byte(random.Uint32()), byte(random.IntN(3))}, make([]byte, 150)...)[:random.IntN(150)]
		quick, plain := NewReader(buf), NewReader(buf)
		var want []byte
		if plain.Present() {
			want = plain.Bytes()
		}
		if got := quick.NullableBytes(); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(quick, plain) {
			t.Fatalf("%x gives %x; want %x", buf, got, want)
		}
	}
}
