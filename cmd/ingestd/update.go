package main

import "github.com/spf13/cobra"

func newUpdate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update TABLE --set 'COLUMN = SQL' --where SQL",
		Short: "Change the rows that match, in one commit",
		Long: `Change the rows that match, in one commit. Each --set sees the row as it was. A value that does not fit
its column is refused, never rounded, and then nothing is changed. A running daemon waits meanwhile.`,
		Example: "  ingestd update ./readings --set 'temp = (temp - 32) / 1.8' --set \"unit = 'C'\" --where \"unit = 'F'\"",
		Args:    oneTable,
	}
	sets := cmd.Flags().StringArray("set", nil, "a new value, as `'COLUMN = SQL'`; may be repeated")
	_ = cmd.MarkFlagRequired("set") // the flag exists
	editFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return runEdit(cmd, args[0], *sets) }
	return cmd
}
