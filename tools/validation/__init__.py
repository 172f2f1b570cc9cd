"""The program behind tools/validate."""
