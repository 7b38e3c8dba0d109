package memory

import (
	"slices"
	"testing"
)

// fill grows each batch in turn, in steps, until none may.
func fill(p *Pool, batches []int) {
	for grown := true; grown; {
		grown = false
		for i := range batches {
			step := min(p.Room(batches[i]), 16<<10)
			p.Add(step)
			batches[i], grown = batches[i]+step, grown || step > 0
		}
	}
}

func TestBatchesShareAPool(t *testing.T) {
	const size = 100 * mebibyte
	for _, count := range []int{1, 2, 10, 400} {
		p, batches := NewPool(size), make([]int, count)
		fill(p, batches)
		if used := p.Used(); used > size || (count > 1 && used < size*4/5) || (count == 1 && used != size/2) {
			t.Errorf("%d batches have %d bytes of %d", count, used, size)
		}
		if slices.Min(batches) < slices.Max(batches)*9/10 {
			t.Errorf("%d batches range from %d bytes to %d", count, slices.Min(batches), slices.Max(batches))
		}
	}
}

func TestOtherWorkShrinksBatchesButNeverStopsThem(t *testing.T) {
	p := NewPool(100 * mebibyte)
	alone := p.Room(0)
	leave, err := p.Gate(1, 60*mebibyte).Enter(t.Context())
	if err != nil || p.Room(0) != 20*mebibyte {
		t.Errorf("beside a rewrite a batch has %d bytes (%v)", p.Room(0), err)
	}
	release := p.Reserve(t.Context(), 40*mebibyte)
	if p.Room(0) != batchBytesMin {
		t.Errorf("in a full pool a batch has %d bytes", p.Room(0))
	}
	for range 2 {
		leave()
		release()
	}
	if p.Room(0) != alone || p.Used() != 0 {
		t.Errorf("afterwards %d bytes are used", p.Used())
	}
}

func TestAHotCacheHasWhatOthersDoNotWant(t *testing.T) {
	shares := NewShares(8000, 3)
	hot, small, late := shares.Join(), shares.Join(), shares.Join()
	grow := func(s *Share, wanted, want int) {
		t.Helper()
		s.Grow(wanted, func(most int) int {
			if min(most, wanted) != want {
				t.Errorf("a cache that wants %d may have %d, want %d", wanted, most, want)
			}
			return want
		})
	}
	grow(small, 100, 100)
	grow(hot, 1e6, 6900)
	if hot.Excessive() {
		t.Error("a cache has too much though nobody wants it")
	}
	grow(late, 1e6, 1000)
	if !hot.Excessive() || small.Excessive() {
		t.Error("the hot cache alone should give way")
	}
	hot.Drop()
	grow(hot, 1e6, 3450)
	grow(late, 1e6, 3450)
}

func TestTheBudgetUnderACgroup(t *testing.T) {
	for limit, want := range map[int64]int64{0: 512, 100: 100, 140: 128, 512: 435, 4096: 3481} {
		if got := Within(limit * mebibyte); got != want*mebibyte {
			t.Errorf("under %d MiB the budget is %d, want %d", limit, got/mebibyte, want)
		}
	}
}
