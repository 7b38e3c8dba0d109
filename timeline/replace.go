package timeline

import (
	"errors"
	"maps"
	"slices"

	"github.com/ingestd/ingestd/filegroup"
	"github.com/ingestd/ingestd/record"
)

// Operation says why groups are replaced.
type Operation string

// The operations.
const (
	// Regroup splits or merges groups, and changes no row.
	Regroup Operation = "regroup"
	// Expire drops groups with their rows.
	Expire Operation = "expire"
	// Restore replaces all groups of a shard, and sets the schema, offsets and watermark rather than advancing them.
	Restore Operation = "restore"
	// Overwrite replaces all groups of a shard by the rows of a load. The schema grows as in any write.
	Overwrite Operation = "overwrite"
	// Erase replaces the groups that have rows which are to leave the table's past too.
	Erase Operation = "erase"
	// AddColumn and DropColumn give the table the schema of State.Altered.
	AddColumn  Operation = "add-column"
	DropColumn Operation = "drop-column"
)

// Replacement makes a write one that takes groups out of the table. Its files can only be new groups'.
type Replacement struct {
	Operation Operation `json:"operation"`
	// Groups lists IDs. A Restore or an Overwrite lists none.
	Groups []string `json:"groups,omitempty"`
	// To is the cursor that a Restore brings back.
	To string `json:"to,omitempty"`
	// Column is the path of a column that is added or dropped, and Type that of an added one.
	Column string `json:"column,omitempty"`
	Type   string `json:"type,omitempty"`
	// Followed says that a chain drops the column because its upstream did, and would take it again.
	Followed bool `json:"followed,omitempty"`
}

// ErrCompacting means that groups cannot be replaced until their pending compaction is finished.
var ErrCompacting = errors.New("a compaction is pending")

// Differences is the group, outside the table's partitions, whose logs say what replacements changed.
var Differences = filegroup.Group{Partition: ownFolder + "/changes", ID: "differences"}

// Replaced returns the slices that a replacement takes out of a shard. One that is gone is nil.
func (s *Shard) Replaced(r *Replacement) (replaced []*Slice) {
	if r.Operation == Restore || r.Operation == Overwrite {
		return sortSlices(slices.Collect(maps.Values(s.Slices)))
	}
	for _, id := range r.Groups {
		replaced = append(replaced, s.Slices[id])
	}
	return replaced
}

func (s *State) checkReplacement(shard *Shard, r *Replacement) error {
	for _, slice := range shard.Replaced(r) {
		if slice == nil {
			return ErrStale
		} else if s.Compacting(slice.ID) {
			return ErrCompacting
		}
	}
	return nil
}

// replace takes the groups out, before the commit adds its own.
func (s *State) replace(shard *Shard, r *Replacement, write *Write) error {
	if r.Alters() {
		if err := s.alter(r); err != nil {
			return err
		}
	}
	replaced := shard.Replaced(r)
	shard.Basis, shard.Slices = s.Mark, maps.Clone(shard.Slices)
	for _, slice := range replaced {
		delete(shard.Slices, slice.ID)
		shard.Departed = max(shard.Departed, slice.Written)
		if r.Operation != Expire || !s.Spec.KeyFixesPartition() {
			shard.Forgot = max(shard.Forgot, slice.Forgot)
		}
		s.supersede(slice.Stored())
	}
	s.Upkeep.Replacements = slices.Concat(s.Upkeep.Replacements, []string{s.Mark.Time})
	if slices.ContainsFunc(write.Files, func(w Written) bool { return shard.Slices[w.Group.ID] != nil }) {
		return errors.New("a replacement writes only new groups")
	}
	switch r.Operation {
	case Erase:
		shard.Erased = s.Mark.Time
	case Overwrite:
		return s.takeSchema(write.Schema)
	case Restore:
		s.restore(shard, write)
	}
	return nil
}

func (s *State) restore(shard *Shard, write *Write) {
	if write.Schema != nil && !write.Schema.Struct().SameShape(s.Schema.Struct()) {
		s.Shape, s.Resets = s.Shape+1, slices.Concat(s.Resets, []string{s.Mark.Time})
	}
	if write.Schema != nil {
		s.Schema = write.Schema
	}
	shard.Offsets, s.Watermark, s.Revisions = record.Offsets{}, write.Watermark, s.Revisions+1
}
