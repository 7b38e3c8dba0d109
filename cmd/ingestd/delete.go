package main

import "github.com/spf13/cobra"

func newDelete() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete TABLE --where SQL",
		Short: "Delete the rows that match, in one commit",
		Long: `Delete the rows that match, in one commit. Pulls show them as deletes, and past versions still have them.
A running daemon waits meanwhile.`,
		Example: "  ingestd delete ./readings --where \"site = 'north' AND ts < '2026-01-01'\" --dry-run",
		Args:    oneTable,
	}
	editFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return runEdit(cmd, args[0], nil) }
	return cmd
}
