"""Benchmarks, and which of their samples arrive when (docs/benchmarks.md)."""

from oddl.streams.stream import VALIDATION_SHARE, Samples, Stream, build_stream, check_stream

__all__ = ["VALIDATION_SHARE", "Samples", "Stream", "build_stream", "check_stream"]
