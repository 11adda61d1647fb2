"""Every speed target in one table, with the floors and the peers."""
