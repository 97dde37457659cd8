"""A regular package, so that a dependency that installs its own `tests` cannot stand in for it."""
