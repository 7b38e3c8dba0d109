package extsort

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

type listCursor struct {
	number int
	keys   []string
	key    string
}

func (c *listCursor) Next() ([]byte, bool, error) {
	if len(c.keys) == 0 {
		return nil, false, nil
	}
	c.key, c.keys = c.keys[0], c.keys[1:]
	return []byte(c.key), true, nil
}

func TestAMergerGivesWhatAStableSortDoesAndKnowsItsTies(t *testing.T) {
	type step struct {
		key    string
		cursor int
		tied   bool
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var cursors []*listCursor
		var got, want []step
		for number := range int(seed % 20) {
			c := &listCursor{number: number}
			for range random.IntN(12) { // these bytes are also what pads a prefix, and what marks an end
				c.keys = append(c.keys, strings.Repeat("\xff", random.IntN(3)*4)+strings.Repeat("\x00", random.IntN(3))+"ab"[:random.IntN(3)])
			}
			slices.Sort(c.keys)
			c.keys, cursors = slices.Compact(c.keys), append(cursors, c)
			for _, key := range c.keys {
				want = append(want, step{key: key, cursor: number})
			}
		}
		slices.SortStableFunc(want, func(a, b step) int { return strings.Compare(a.key, b.key) })
		for i := 1; i < len(want); i++ {
			want[i-1].tied = want[i-1].key == want[i].key
		}
		merger := NewMerger(cursors)
		for c, ok, _ := merger.Next(); ok; c, ok, _ = merger.Next() {
			got = append(got, step{c.key, c.number, merger.Tied()})
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %#v; want %#v", seed, got, want)
		}
	}
}
