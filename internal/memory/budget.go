// Package memory divides one budget among the parts of a process, and among its tables.
//
// Nothing waits for bytes that another table holds. Batches and indexes ask how large they may be, and are
// committed or saved sooner when that is little. Work with a fixed cost passes a Gate, which bounds how much of
// it runs at once.
package memory

import "sync/atomic"

const (
	mebibyte = 1 << 20
	// Usual is the budget where no cgroup has a limit, and the one that the buffers' full sizes suit.
	Usual = 512 * mebibyte
	// Least is the smallest budget that is kept to.
	Least = 128 * mebibyte
	// fixedBytes is for the program's code and data, and for Go's runtime.
	fixedBytes = 80 * mebibyte
	// tableBytes is what a table takes whatever it does: its goroutines, its state, a consumer and Pebble.
	tableBytes = mebibyte / 2
)

// LeastFor returns the smallest budget for a number of tables.
func LeastFor(tables int) int64 { return max(Least, int64(tables)*(2*tableBytes+tableBytes/2)) }

// Budget is a process's memory.
type Budget struct {
	// Work is shared by batches, rewrites and readers, and Keys by the indexes.
	Work *Pool
	Keys *Shares
	// FetchBytes is for records that have been fetched and not decoded.
	FetchBytes int
	// ReaderBytes is the most that readers may take of Work.
	ReaderBytes int64
	// StateBytes is the most that one table's state is counted as in Work, so that it cannot crowd batches out.
	StateBytes int
	// Commits, the Files that they write, and Cleanings are only counted.
	Commits, Files, Cleanings *Gate
	// Rewrites are compactions and replacements, and CatchUps the reading of files for an index or for partial rows. Both draw on Work.
	Rewrites, CatchUps *Gate
	// Folds draw on Work too. They must not queue behind rewrites, which take far longer.
	Folds *Gate
	// WarmUps are catch-ups for shards that another replica still writes. Those of shards that are paused must not queue behind them.
	WarmUps *Gate
}

// New divides total bytes.
func New(total int64, tables int) *Budget {
	// A quarter of what is left is room for garbage, without which the collector would never rest.
	live := (total - fixedBytes - int64(tables)*tableBytes) * 3 / 4
	work := NewPool(live * 50 / 100)
	if tables == 1 && total >= Usual { // a smaller budget needs the slack
		work.freeTimes = freeTimesAlone
	}
	count := func(each int64, least, most int) int { return min(max(int(total/each), least), most) }
	return &Budget{
		Work: work, Keys: NewShares(live*35/100, tables), FetchBytes: int(live * 11 / 100), // Pebble's cache has the rest
		ReaderBytes: work.size * 6 / 10, StateBytes: int(work.size) / 3 / max(tables, 1),
		Commits:   NewGate(count(32*mebibyte, 4, 64)),
		Files:     NewGate(count(32*mebibyte, 4, 128)),
		Cleanings: NewGate(count(Usual, 1, 8)),
		Rewrites:  work.Gate(count(Usual, 1, 8), scale(56*mebibyte, total)),
		CatchUps:  work.Gate(count(Usual/2, 1, 8), scale(20*mebibyte, total)),
		Folds:     work.Gate(count(Usual, 1, 8), scale(32*mebibyte, total)),
		WarmUps:   work.Gate(count(Usual/2, 1, 8), scale(20*mebibyte, total)),
	}
}

var enforced atomic.Int64

// Buffer returns the size for a buffer that has full bytes under the Usual budget or a greater one.
func Buffer(full int) int {
	if total := enforced.Load(); total > 0 {
		return int(scale(int64(full), total))
	}
	return full
}

// scale follows the part of a budget that is not fixed.
func scale(full, total int64) int64 {
	return full * (min(total, Usual) - fixedBytes) / (Usual - fixedBytes)
}
