"""What every pipeline shares: its options, the runner, the rounds of a run, and the summary."""
