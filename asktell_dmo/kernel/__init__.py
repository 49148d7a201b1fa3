"""The state machine, and the interfaces that its components implement."""
