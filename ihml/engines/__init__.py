"""Engines answer questions about hybrid rows. They differ in speed, never in meaning."""
