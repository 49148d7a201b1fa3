"""One parser for each layout in which a program prints its outputs."""
