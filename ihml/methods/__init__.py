"""Each method, written once against the engine."""
