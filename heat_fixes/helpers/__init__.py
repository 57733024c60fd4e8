"""What the fixes, the dry run and `scan` need to know about templates and stored stacks."""
