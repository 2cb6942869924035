"""The scheduler as a pure state machine: events in, decisions out, no clock and no I/O."""
