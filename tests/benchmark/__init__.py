"""Measure stock Heat and the package side by side, on the embedded cloud."""
