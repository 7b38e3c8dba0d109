package reader

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/ingestd/ingestd/internal/columnar"
	"github.com/ingestd/ingestd/record"
)

// CopyThenRows is Rows for ingestd's own columnar output. It gives a target the leading file groups that need
// no merge, a column at a time, and yields the rows of the rest.
func (s *Snapshot) CopyThenRows(ctx context.Context, to columnar.Target) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		rest, files := *s, s.filesOf(s.Schema)
		var copied int64 // of the first group that is left
		for flat := s.flat(); flat && len(rest.Slices) > 0; copied, rest.Slices = 0, rest.Slices[1:] {
			slice := rest.Slices[0]
			if slice.Base.Foreign || slice.Base.Name == "" || (len(slice.Unmerged()) > 0 && !s.options.ReadOptimized) {
				break
			}
			var err error
			if copied, err = files.CopyBase(ctx, slice.Group, slice.Base.File, to); err == nil {
				continue
			}
			if _, err := s.line.Renewed(ctx, err); err != nil {
				yield(Row{}, err)
				return
			}
			break // Rows finds where the cleaner has put it
		}
		for row, err := range rest.Rows(ctx) {
			if copied--; err == nil && copied == 0 {
				err = s.checkUnerased(ctx)
			}
			if ((err != nil || copied < 0) && !yield(row, err)) || err != nil {
				return
			}
		}
		if copied > 0 {
			yield(Row{}, errErasedMeanwhile)
		}
	}
}

var errErasedMeanwhile = errors.New("rows were erased from the table while this was reading them; run it again")

// checkUnerased makes sure that rows which were passed over by their count are those that had been copied.
func (s *Snapshot) checkUnerased(ctx context.Context) error {
	line, err := s.line.Renewed(ctx, errErasedMeanwhile)
	if err == nil && line.State.Past.Edition != s.line.State.Past.Edition {
		return errErasedMeanwhile
	}
	return err
}

func (s *Snapshot) flat() bool {
	return s.anchor == "" && !s.options.Meta && len(s.Schema.Fields) > 0 &&
		!slices.ContainsFunc(s.Schema.Fields, func(field record.Field) bool { return field.Type.Nested() })
}
