"""The parts of `iterate`."""
