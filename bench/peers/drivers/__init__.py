"""Programs that each run one peer, in that peer's own environment. They import little else."""
