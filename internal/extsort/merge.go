package extsort

import (
	"bytes"
	"encoding/binary"
	"math"
)

// Cursor walks items in the order of their keys.
type Cursor interface {
	// Next moves to the next item, and returns its key. The key is valid until the next call.
	Next() (key []byte, ok bool, err error)
}

// Merger walks several cursors in key order. Equal keys come in the order of their cursors.
//
// It is a tournament. Cursor i enters at node (len(cursors)+i)/2, node n leads to node n/2, each node keeps the
// loser of its match, and node 0 has the winner. So the winner's next item plays only one match at each level.
type Merger[C Cursor] struct {
	cursors []C
	keys    [][]byte
	ended   []bool
	nodes   []player // nil before the first item
}

// A player is a cursor with the start of its key, which decides most matches.
type player struct {
	prefix uint64
	cursor int
}

func prefixOf(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:])
}

// NewMerger returns a Merger that is before the first item.
func NewMerger[C Cursor](cursors []C) *Merger[C] {
	return &Merger[C]{cursors: cursors, keys: make([][]byte, len(cursors)), ended: make([]bool, len(cursors))}
}

// Next returns the cursor that is on the next item. It must not be called after the end, or an error.
func (m *Merger[C]) Next() (cursor C, ok bool, err error) {
	if len(m.cursors) == 0 {
		return cursor, false, nil
	}
	if m.nodes == nil {
		m.nodes = make([]player, len(m.cursors))
		m.nodes[0], err = m.start(1)
	} else {
		err = m.replay()
	}
	winner := m.nodes[0].cursor
	return m.cursors[winner], err == nil && !m.ended[winner], err
}

// start plays all the matches that lead to a node, and returns their winner.
func (m *Merger[C]) start(node int) (player, error) {
	if node >= len(m.cursors) {
		return m.advance(node - len(m.cursors))
	}
	winner, err := m.start(2 * node)
	if err != nil {
		return winner, err
	}
	loser, err := m.start(2*node + 1)
	if m.before(loser.cursor, winner.cursor) {
		winner, loser = loser, winner
	}
	m.nodes[node] = loser
	return winner, err
}

func (m *Merger[C]) advance(cursor int) (player, error) {
	key, ok, err := m.cursors[cursor].Next()
	if m.keys[cursor] = key; !ok {
		m.ended[cursor] = true
		return player{math.MaxUint64, cursor}, err
	}
	return player{prefixOf(key), cursor}, err
}

func (m *Merger[C]) replay() error {
	winner, err := m.advance(m.nodes[0].cursor)
	for node := (len(m.nodes) + winner.cursor) / 2; node > 0; node /= 2 {
		rival := m.nodes[node]
		loses := rival.prefix < winner.prefix
		if rival.prefix == winner.prefix {
			loses = m.before(rival.cursor, winner.cursor)
		}
		// They swap by a mask, since with random keys the processor would guess a branch wrongly half the time.
		var mask uint64
		if loses {
			mask = math.MaxUint64
		}
		prefix, cursor := (rival.prefix^winner.prefix)&mask, (rival.cursor^winner.cursor)&int(mask)
		m.nodes[node], winner = player{rival.prefix ^ prefix, rival.cursor ^ cursor}, player{winner.prefix ^ prefix, winner.cursor ^ cursor}
	}
	m.nodes[0] = winner
	return err
}

func (m *Merger[C]) before(a, b int) bool {
	if m.ended[a] || m.ended[b] {
		return !m.ended[a]
	}
	order := bytes.Compare(m.keys[a], m.keys[b])
	return order < 0 || (order == 0 && a < b)
}

// Tied reports whether another cursor is on the current key. The runner-up can have lost only to the winner.
func (m *Merger[C]) Tied() bool {
	winner := m.nodes[0]
	for node := (len(m.nodes) + winner.cursor) / 2; node > 0; node /= 2 {
		if rival := m.nodes[node]; rival.prefix == winner.prefix && !m.ended[rival.cursor] && bytes.Equal(m.keys[rival.cursor], m.keys[winner.cursor]) {
			return true
		}
	}
	return false
}
