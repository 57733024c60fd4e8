"""One module for each fix, named like its switch. No fix imports another."""
