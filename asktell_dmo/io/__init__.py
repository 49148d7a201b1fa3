"""Reading and writing of text, numbers, dates, CSV and files."""
