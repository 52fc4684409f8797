"""Files and archives to a Snapshot: the engine's only I/O."""
