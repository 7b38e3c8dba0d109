package compactor

import (
	"context"
	"errors"

	"github.com/ingestd/ingestd/filegroup"
	"github.com/ingestd/ingestd/internal/rewrite"
	"github.com/ingestd/ingestd/internal/stage"
	"github.com/ingestd/ingestd/timeline"
)

var errOvertaken = errors.New("someone else has finished the compaction")

// finish rewrites a compaction's groups one at a time, which leaves the other cores to ingest.
func (c *Compactor) finish(ctx context.Context, plan *timeline.Compaction, total *Result) error {
	// A base file without its published plan would hide committed logs from Spark.
	state, err := c.journal.Recover(ctx)
	if err != nil {
		return err
	}
	job := rewrite.Job{Files: filegroup.New(c.journal.Store(), state.Spec, plan.Schema).Unordered(), Instant: plan.Instant, Cutoff: plan.Cutoff}
	job.Check = func(ctx context.Context) error {
		state, err := c.journal.Recent(ctx)
		if err == nil && state.Compaction(plan.Instant) == nil {
			return errOvertaken
		}
		return err
	}
	var stages stage.Sequence
	defer stages.End()
	stages.Next(ctx, stage.Rewrite)
	outputs := make([]timeline.Output, len(plan.Inputs))
	for i, input := range plan.Inputs {
		slice := input.Slice
		if outputs[i], err = job.Group(ctx, slice.Group, thenCheck(ctx, job, job.Files.Merge(ctx, slice.Group, slice.FilesAfter("")))); err != nil {
			// Whoever finished it may have cleaned its inputs too.
			if state, again := c.journal.Refresh(ctx); again != nil || state.Compaction(plan.Instant) == nil {
				return again
			}
			return err
		}
		base := outputs[i][0].File
		*total = Result{total.Groups + 1, total.Logs + len(slice.Logs), total.Rows + base.Rows, total.Bytes + base.Size}
	}
	stages.Next(ctx, stage.Complete)
	return c.journal.Complete(ctx, plan.Instant, outputs)
}

// thenCheck fails a file at its end if the job is over by then: an erasure or a drop may have removed that name already.
func thenCheck(ctx context.Context, job rewrite.Job, entries filegroup.Entries) filegroup.Entries {
	return func(yield func(*filegroup.Entry, error) bool) {
		for entry, err := range entries {
			if !yield(entry, err) || err != nil {
				return
			}
		}
		if err := job.Check(ctx); err != nil {
			yield(nil, err)
		}
	}
}
