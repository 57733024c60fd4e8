"""Twin runs: one generated history on stock Heat and on the package, compared after each step."""
