"""Study files and their tables of changes."""
