"""Everything that is written to a run folder."""
