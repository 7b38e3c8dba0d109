package extsort

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSortIsStableAtAnyMemoryLimit(t *testing.T) {
	for _, limit := range []int{1, 500, MemoryBytes} {
		random, sorter := rand.New(rand.NewPCG(1, 1)), NewSorter(limit)
		var want [][2]string
		for i := range 1000 {
			item := [2]string{strings.Repeat("k", random.IntN(3)) + fmt.Sprint(random.IntN(50)), fmt.Sprint(i)}
			if err := sorter.Add([]byte(item[0]), []byte(item[1])); err != nil {
				t.Fatal(err)
			}
			want = append(want, item)
		}
		slices.SortStableFunc(want, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
		for pass := range 2 {
			var got [][2]string
			for item, err := range sorter.Sorted() {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, [2]string{string(item.Key), string(item.Value)})
			}
			if !slices.Equal(got, want) {
				t.Errorf("limit %d, pass %d: the order is wrong", limit, pass)
			}
		}
		if spilled := sorter.spill != nil; spilled != (limit < MemoryBytes) {
			t.Errorf("limit %d: spilled is %v", limit, spilled)
		}
		sorter.Close()
	}
}

// Keys rise, but start again now and then, so that there are runs of every length.
func TestItemsInOrderMakeOneRunAndCanBeReadAgainBySpan(t *testing.T) {
	for seed := range uint64(12) {
		random, sorter := rand.New(rand.NewPCG(seed, 1)), NewSorter([]int{3000, 400_000, MemoryBytes}[seed%3])
		var want [][2]string
		for i, key := 0, 0; i < 8000; i++ {
			if key += random.IntN(2); seed >= 3 && random.IntN(1<<seed) == 0 {
				key = random.IntN(key + 1)
			}
			item := [2]string{fmt.Sprintf("a long start %05d", key), fmt.Sprint(i, strings.Repeat("v", 100+random.IntN(2000)/1999*300_000))}
			if err := sorter.Add([]byte(item[0]), []byte(item[1])); err != nil {
				t.Fatal(err)
			}
			want = append(want, item)
		}
		slices.SortStableFunc(want, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
		var spans []Span
		for item, err := range sorter.Sorted() {
			if err != nil {
				t.Fatal(err)
			} else if last := len(spans) - 1; last >= 0 && spans[last].End == item.Span.Start {
				spans[last].End = item.Span.End
			} else {
				spans = append(spans, item.Span)
			}
		}
		var got [][2]string
		again := sorter.Rereader()
		for _, span := range spans {
			for item, err := range again.Items(span) {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, [2]string{string(item.Key), string(item.Value)})
			}
		}
		if !slices.Equal(got, want) || (seed < 3 && (len(spans) > 1 || len(sorter.runs) > 1)) {
			t.Errorf("seed %d: %d items in %d spans and %d runs, or their order is wrong", seed, len(got), len(spans), len(sorter.runs))
		}
		sorter.Close()
	}
}
