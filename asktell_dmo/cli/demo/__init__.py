"""The `demo` command: economic emission dispatch on an AC network, over one day."""
